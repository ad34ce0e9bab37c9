import type { Body, CommandItem, JsonSchema } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { isRecord, tryParse } from "../../contract/json.js";
import { fieldsOf } from "../../contract/schema-fields.js";
import type { Probed } from "../../manifest/npm-package.js";
import type { ProgramRequest } from "../../sandbox/jail/request.js";
import { jailed, requestFor } from "../jail-request.js";
import { preparedBundle } from "../js/bundles.js";
import { nodeLaunch } from "../js/node-launch.js";
import { runProbe } from "../probe.js";
import { structuredError } from "../program-failure.js";
import type { Facilities, Preparation, Program, Subject } from "../runner.js";
import { clip } from "../thrown.js";
import { compileArguments } from "./arguments.js";
import { runOnce } from "./one-shot.js";

type Start = Pick<ProgramRequest, "command" | "programs" | "baseMounts">;
type PackageBody = Body & { kind: "process"; bin: string };

async function starterOf(
  subject: Subject,
  facilities: Facilities,
  preparation: Preparation,
): Promise<(words: string[]) => Start> {
  const bundle = await preparedBundle(subject, (subject.action.body as PackageBody).bin, facilities, preparation);
  const { node, file, programs, baseMounts } = nodeLaunch(subject, bundle, facilities);
  // A probe runs before any approval, so no grant could allow such an import.
  const [secret] = bundle.secrets;
  if (secret)
    throw new SkillcellError(
      "permission_denied",
      `The package may not import \`${secret}\`, which looks like a secret.`,
    );
  return (words) => ({ command: [...node, file(), ...words], programs, baseMounts });
}

/** The names under a help's `Commands:` heading, as commander, yargs and their like print it. */
function subcommandsIn(help: string): string[] {
  const section = /^(?:Available )?(?:Sub)?commands:?\s*\n((?:[ \t]+\S.*\n?)+)/im.exec(help)?.[1] ?? "";
  const lines = section.split("\n").filter(Boolean);
  const indent = Math.min(...lines.map((line) => line.search(/\S/)));
  const usages = lines
    .filter((line) => line.search(/\S/) === indent)
    .map((line) => line.trim().split(/\s{2,}/)[0] ?? "");
  const names = usages.map(
    (usage) =>
      usage
        .split(" ")
        .findLast((word) => /^\w/.test(word))
        ?.split("|")[0] ?? "",
  );
  return names.filter((name) => /^[\w-]+$/.test(name) && !["schema", "help"].includes(name));
}

function flagsFor(schema: JsonSchema, help: string): CommandItem[] {
  return fieldsOf(schema).flatMap(({ name, types }): CommandItem[] => {
    if (!/^[\p{L}\p{N}_.-]+$/u.test(name)) return [];
    const dashed = name.replace(/_|(?<=[a-z\d])(?=[A-Z])/g, "-").toLowerCase();
    const flag = !help.includes(`--${name}`) && help.includes(`--${dashed}`) ? `--${dashed}` : `--${name}`;
    const value = `{{ input[${JSON.stringify(name)}] }}`;
    return [types.includes("boolean") ? [flag, value] : `${flag}=${value}`];
  });
}

/** Asks a package's program for its contract, in a jail with no grant. */
export async function probePackage(
  subject: Subject,
  facilities: Facilities,
  preparation: Preparation,
): Promise<Probed> {
  const start = await starterOf(subject, facilities, preparation);
  const jail = await preparation.jail();
  async function ask(...words: string[]): Promise<{ stdout: string; stderr: string }> {
    const { baseMounts, ...program } = start(words);
    return runProbe({ jail, ...program, readable: baseMounts.readable }, subject, facilities, preparation.cancellation);
  }
  let said = "";
  for (const word of ["--schema", "schema"]) {
    const { stdout, stderr } = await ask(word);
    const printed = tryParse(stdout);
    said ||= stderr || stdout;
    const input = isRecord(printed) ? (printed.input ?? printed.input_schema ?? printed.inputSchema) : undefined;
    if (!isRecord(printed) || !isRecord(input)) continue;
    const [only, ...more] = subcommandsIn(Object.values(await ask("--help")).join("\n"));
    if (only === undefined || only === "execute" || more.length > 0)
      return { printed, arguments: ["execute", "--params", "{{ input | json }}"] };
    return { printed, arguments: [only, ...flagsFor(input, Object.values(await ask(only, "--help")).join("\n"))] };
  }
  throw new SkillcellError(
    "invalid_manifest",
    `The package in \`${subject.skill.path}\` has no manifest, and prints no contract for \`--schema\`.`,
    {
      hint: "Print JSON with `name`, `description` and `input_schema`, or add a `skill.yaml`.",
      details: { printed: clip(said, 1000) },
    },
  );
}

export async function preparePackage(
  subject: Subject,
  facilities: Facilities,
  preparation: Preparation,
): Promise<Program> {
  const start = await starterOf(subject, facilities, preparation);
  const render = await compileArguments((subject.action.body as PackageBody).command);
  return jailed(async (execution) => {
    const response = await runOnce(
      await requestFor(execution, start(render({ input: execution.input }))),
      { protocol: "json" },
      execution,
    );
    if (isRecord(response) && "result" in response && !response.error) return response.result;
    throw (
      (isRecord(response) && response.error ? structuredError(response) : undefined) ??
      new SkillcellError("invalid_output", "What the program printed is no JSON-RPC response.", {
        hint: 'Print `{"jsonrpc": "2.0", "id": 1, "result": …}`.',
      })
    );
  });
}
