import { homedir, tmpdir } from "node:os";
import { relative } from "node:path";
import { mayExec } from "../callers/callers.js";
import { CacheKind } from "../contract/caches.js";
import { EXEC_ACTION, qualifiedName } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { checkExecInput, commandLineOf, type ExecInput, type ExecOutput } from "../contract/exec.js";
import type { Permission } from "../contract/permission.js";
import { isInside, realPath, statOf, temporaryFolders } from "../disk/paths.js";
import { looksSecret } from "../policy/sensitive-paths.js";
import type { Resolution, Setup, Target } from "../resolution/resolver.js";
import type { VerifiedSkill } from "../resolution/verify.js";
import { namedPaths } from "../sandbox/jail/files/named-paths.js";
import type { Call } from "./call.js";
import { isFromNetwork } from "./caller-checks.js";

/* What the call path does for `exec` alone. Everything else about such a call is as for any other. */

const EXEC_TARGETS = new CacheKind<VerifiedSkill, Target>();

/** Whether a call is for `exec`: by that command or method, or by the reference `<skill>:exec`. */
export function isExec({ depth, options }: Call, { skill, actionName }: Resolution): boolean {
  // A skill on another worker makes a call that has a depth, and no parent here.
  if (depth > 0) return false;
  const isDeclared = () => skill.contract.actions.some(({ name }) => name === EXEC_ACTION);
  return options.exec !== undefined || (actionName === EXEC_ACTION && skill.scope !== "worker" && !isDeclared());
}

/** The `exec` entry point of a skill, for a caller that may use it. */
export async function execTarget(call: Call, setup: Setup, named: Resolution): Promise<Target> {
  const { contract } = named.skill;
  if (call.options.exec && named.actionName !== undefined)
    throw new SkillcellError("usage", "`exec` takes a skill, and not one of its actions.", {
      hint: `Name \`${contract.name}\` alone.`,
    });
  const verified = await setup.resolver.verify(named);
  const name = qualifiedName(contract, verified.exec);
  if (!call.options.exec && verified.scripts.length === 0)
    throw new SkillcellError("not_found", `\`${contract.name}\` has no action \`${EXEC_ACTION}\`.`, {
      hint: "Only a `SKILL.md` that ships scripts has one.",
    });
  checkMayExec(call, name);
  return setup.caches.remember(EXEC_TARGETS, verified, () => ({ name, action: verified.exec }));
}

/** A gateway makes this check for a worker's `exec`, and the worker makes it again with its own list of callers. */
export function checkMayExec(call: Call, name: string): void {
  if (call.depth > 0) throw new SkillcellError("not_found", `No skill can call \`${name}\`.`);
  if (!isFromNetwork(call) || mayExec(call.reached.account, name)) return;
  const where = call.options.door === "nats" ? "The worker's operator" : "The operator";
  throw new SkillcellError("permission_denied", `Only a caller that is given \`${name}\` by name may use it.`, {
    hint: `It runs any command. ${where} can allow it with \`skillcell caller update <caller> --skills ${name}\`.`,
  });
}

/**
 * The paths in the system's temporary folder that a command line names. A script skill may write those, for that call.
 * A link there opens nothing, and neither does a folder that holds the user's home directory or project.
 */
function temporaryPaths(call: Call, { command, argv }: ExecInput): Permission[] {
  const { workspace, home } = call.host;
  const spellings = ["/tmp", tmpdir()].map((folder) => [folder.replace(/\/+$/, ""), realPath(folder)] as const);
  const user = realPath(homedir());
  const isUsers = (path: string) =>
    isInside(user, path) && !temporaryFolders().some((each) => isInside(user, each) && isInside(each, path));
  return namedPaths([command, argv], call.cwd, "words").flatMap(({ named, real }): Permission[] => {
    const [, folder] =
      spellings.find(([typed, place]) =>
        [typed, place].some((each) => named.startsWith(`${each}/`) && real === place + named.slice(each.length)),
      ) ?? [];
    const stats = statOf(real);
    const isPlain = !stats || stats.isFile() || stats.isDirectory();
    const isElsewhere =
      [workspace, home].some((each) => isInside(each, real)) ||
      [workspace, home, user].some((each) => isInside(real, each));
    const isOpen =
      folder && isPlain && !isElsewhere && !isUsers(real) && !(stats && looksSecret(relative(folder, real)));
    return isOpen && !temporaryFolders().includes(real) ? [{ kind: "fs-write", target: real }] : [];
  });
}

/** Checks a command line and puts it on the record. Returns the permissions that it adds for this call. */
export function checkCommand(call: Call, { scripts }: VerifiedSkill, given: unknown): Permission[] {
  const input = given as ExecInput;
  checkExecInput(input);
  call.recording.trail.noteCommand(commandLineOf(input));
  return scripts.length > 0 && !isFromNetwork(call) ? temporaryPaths(call, input) : [];
}

/** A command that ends with a status of its own is a failed run, although its changes land as they would in a shell. */
export function checkExitStatus({ run, mode, recording }: Call, output: ExecOutput): void {
  if (output.exitCode === 0) return;
  const count = recording.trail.changeCount;
  const changed = `It changed ${count} ${count === 1 ? "file" : "files"}. To put ${count === 1 ? "it" : "them"} back: skillcell runs undo ${run.id}`;
  throw new SkillcellError("skill_failed", `The command ended with status ${output.exitCode}.`, {
    hint: count > 0 && !mode.isDryRun ? changed : "",
    details: { ...output },
  });
}
