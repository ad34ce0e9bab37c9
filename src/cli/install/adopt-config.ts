import { relative } from "node:path";
import { type AdoptedServer, adoptConfig } from "../../authoring/servers/adopt-config.js";
import { missingCommandWarning } from "../../authoring/servers/own-command.js";
import { openConfig } from "../../authoring/servers/plan.js";
import { SkillcellError, toFailure } from "../../contract/errors.js";
import { proposalInWords } from "../../install/consent.js";
import type { Invocation, Report } from "../command.js";
import { oneLine, say, sayFailure } from "../terminal.js";
import type { InstallFlags } from "./flags.js";
import { withInstaller } from "./session.js";

function serverInWords(server: AdoptedServer): string[] {
  const { entry, name, version, source, tools, notes } = server;
  const count = tools ? `, with ${tools.length} ${tools.length === 1 ? "tool" : "tools"}` : "";
  const heading = `Confined ${entry}${entry === name ? "" : ` as ${name}`}: ${source}${version === "0.0.0" ? "" : ` ${version}`}${count}`;
  return [oneLine(heading), ...[...proposalInWords(server), ...notes].map((line) => `  ${oneLine(line)}`)];
}

/** `adopt <file>`, for an agent's MCP configuration. */
export async function adoptConfigReport(invocation: Invocation<InstallFlags>, file: string): Promise<Report> {
  const config = openConfig(file, invocation.host.workspace);
  const { client, scope } = config;
  if (config.entries.length === 0)
    throw new SkillcellError("not_found", `\`${file}\` has no MCP servers under \`${client.table}\`.`);
  const outcome = await withInstaller(invocation, (installer) => adoptConfig(installer, config), scope);
  const { adopted, left, unchanged } = outcome;
  const shown = scope === "workspace" ? relative(process.cwd(), file) : file;
  const text = [
    ...adopted.flatMap(serverInWords),
    ...unchanged.map((entry) => oneLine(`${entry} starts Skillcell already`)),
    ...left.map(({ entry, reason }) => oneLine(`Left ${entry} as it is, with all of your rights. ${reason}`)),
    ...(adopted.length > 0
      ? [`Rewrote ${shown}. Restart ${client.title} to use it. \`skillcell guard --remove\` puts the entries back.`]
      : []),
  ];
  const [first] = left;
  const failure =
    first && adopted.length + unchanged.length === 0
      ? toFailure(new SkillcellError(first.code, `No server of \`${shown}\` could be confined.`))
      : undefined;
  const warning = scope === "workspace" && adopted.length > 0 && missingCommandWarning();
  if (warning) say(warning, "warning");
  return {
    data: { ok: !failure, file, agent: client.name, scope, ...outcome, error: failure },
    text: text.join("\n"),
    failure,
    remarks: () => failure && sayFailure(failure),
  };
}
