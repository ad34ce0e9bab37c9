import { mkdirSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join, relative } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import type { Result } from "../contract/result.js";
import { shellWord } from "../contract/shell-word.js";
import { defaultHome } from "../disk/installation.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import type { Approval } from "../policy/approvals.js";
import type { Config } from "../policy/config.js";
import type { Attachment } from "../runners/exec/streams.js";
import { type CallOptions, type Host, runSkill } from "../runtime/index.js";
import type { FileRule } from "./agents/adapter.js";
import { guardPlaces, WRAPPER_NAME } from "./places.js";
import { itemsIn } from "./reading.js";
import { redeemTicket, type Ticket } from "./ticket.js";

/* The wrapper's side of a rerouted line. `ticket.ts` says why it trusts only the ticket. */

export interface EnteredTicket {
  ticket: Ticket;
  /** The variables of the shell that started the wrapper. */
  shell: NodeJS.ProcessEnv;
}

/** Redeems the ticket that the wrapper's arguments name, and gives this process the ticket's variables and folder. */
export function enterTicket(words: string[]): EnteredTicket {
  const home = defaultHome();
  const ticket = redeemTicket(guardPlaces(home), words);
  if (!ticket) {
    throw new SkillcellError(
      "permission_denied",
      `\`${WRAPPER_NAME}\` runs only a line that the guard has just rerouted.`,
      {
        hint: "Run the skill's command as its instructions give it. If this goes on, ask the user to run `skillcell guard status`.",
      },
    );
  }
  if (!statOf(ticket.cwd)?.isDirectory())
    throw new SkillcellError("not_found", `The working folder \`${ticket.cwd}\` does not exist.`);
  const shell = { ...process.env };
  for (const name of Object.keys(shell)) delete process.env[name];
  Object.assign(process.env, ticket.variables, { SKILLCELL_HOME: home });
  // An agent's sandbox makes its own temporary folder only with its first command.
  mkdirSync(tmpdir(), { recursive: true, mode: 0o700 });
  process.chdir(ticket.cwd);
  return { ticket, shell };
}

/** The paths that one of the agent's rules covers. A pattern is matched in the workspace, where the jail could see it. */
async function pathsUnder({ base, pattern }: FileRule, workspace: string): Promise<string[]> {
  const fixed = pattern.replace(/\/\*\*?$|\/$/, "");
  // A jail can deny only a path that exists.
  if (fixed.includes("/") && !/[*?[]/.test(fixed)) return [join(base, fixed)].filter((path) => statOf(path));
  const rule = (await import("ignore")).default().add(/^[^*?[]+\/\*\*$/.test(pattern) ? `/${fixed}` : pattern);
  const search = (folder: string): string[] =>
    itemsIn(folder).flatMap((item) => {
      const path = join(folder, item.name);
      if (rule.ignores(relative(root, path) + (item.isDirectory() ? "/" : ""))) return [path];
      return item.isDirectory() && item.name !== ".git" && item.name !== "node_modules" ? search(path) : [];
    });
  const root = realPath(base);
  return isInside(root, workspace) ? search(workspace) : isInside(workspace, root) ? search(root) : [];
}

async function denialsOf({ isReadOnly, fileRules, workspace }: Ticket): Promise<string[]> {
  const denials = isReadOnly ? ["fs-write"] : [];
  for (const rule of fileRules)
    for (const path of await pathsUnder(rule, workspace)) denials.push(`${rule.kind}:${path}`);
  return denials;
}

/** Brings back the shell's values of the variables that a person has approved for the skill, and of no others. */
function restoreGranted(config: Config, approval: Approval | undefined, shell: NodeJS.ProcessEnv): void {
  const granted = [...(approval?.asks.flatMap(({ permissions }) => permissions) ?? []), ...(approval?.allow ?? [])];
  for (const { kind, target = "" } of granted) {
    const name = kind === "env" ? target : kind === "secret" ? config.secrets?.[target]?.env : undefined;
    if (name && shell[name] !== undefined) process.env[name] ??= shell[name];
  }
}

export async function runTicket(
  host: Host,
  entered: EnteredTicket,
  streams: Attachment,
  options: CallOptions,
): Promise<Result> {
  const { skill, cwd, aliases } = entered.ticket;
  const { resolver, config, catalog } = await host.setup();
  const { approval } = await resolver.resolveAndVerify(skill);
  // With no jail, the line would have left the agent's sandbox for nothing at all.
  if (approval?.unsandboxed) {
    throw new SkillcellError(
      "permission_denied",
      "This skill is approved to run with no jail, which the guard never does.",
      {
        hint: `Run the line with \`skillcell exec ${shellWord(skill)} -c\`, or ask the user to approve the skill without \`--unsandboxed\`.`,
      },
    );
  }
  restoreGranted(config, approval, entered.shell);
  let { line } = entered.ticket;
  if (/~|HOME|TMPDIR/.test(line))
    line = (await import("./line/as-written.js")).withFoldersWritten(line, { HOME: homedir(), TMPDIR: tmpdir() });
  // A jail starts in the workspace. From there the line can enter a folder outside it, if the jail shows that.
  const command = host.cwd === process.cwd() ? line : `cd ${shellWord(realPath(cwd))} || exit\n${line}`;
  const deny = await denialsOf(entered.ticket);
  const result = await runSkill(
    host,
    skill,
    { command },
    { ...options, deny, onlyApproved: true, exec: { ...streams, aliases } },
  );
  if (result.ok || result.error.code !== "approval_required") return result;
  const named = await catalog.locate(result.run.skill.replace(/:exec$/, "")).catch(() => undefined);
  const approve = `skillcell approve ${shellWord(named?.path === skill ? named.name : skill)}`;
  const hint = `Ask the user to run \`${approve}\` in their own terminal, in ${host.workspace}. Then run this command again. Do not run the skill's code in another way.`;
  return { ...result, error: { ...result.error, hint } };
}
