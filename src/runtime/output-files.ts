import { mayUse } from "../callers/callers.js";
import { isSameSkill } from "../callers/restricted-view.js";
import type { OutputKeeper } from "../changes/call-changes.js";
import { type Failure, messageOf } from "../contract/errors.js";
import type { Result } from "../contract/result.js";
import { isInside } from "../disk/paths.js";
import { opensSecrets } from "../history/secret-files.js";
import { fileLimitsOf } from "../transfer/limits.js";
import { Outputs } from "../transfer/outputs.js";
import { describeFile } from "../transfer/store.js";
import { leaveUploads, removeUploads } from "../transfer/uploads.js";
import type { Call } from "./call.js";
import { isServed } from "./caller-checks.js";

/* What the call path does for the files that a call's result lists. */

const MAX_WARNINGS = 5;

/** Someone at the command line has the files themselves, and so does a program that uses `runtime.exec`. */
export function returnsFiles(call: Call): boolean {
  const { door = "api", exec } = call.options;
  return call.mode.isLive && (isServed(call) || (door === "api" && !exec));
}

export const knowsSecrets = ({ privacy, authorized }: Call): boolean =>
  Boolean(privacy.secretReads) || opensSecrets(authorized.authority.grant);

const isContinued = ({ options }: Call): boolean => options.resume !== undefined || options.confirmed !== undefined;

export function outputsOf({ outermost }: Call): Outputs {
  const { host, tree, run, options, cwd } = outermost;
  const { home, workspace, history, ownContent } = host;
  const limits = fileLimitsOf(outermost.authorized.setup.config);
  const context = {
    home,
    workspace,
    cwd,
    limits,
    ownContent,
    run: run.id,
    caller: options.caller ?? "",
    redactor: history.redactor,
  };
  tree.outputs ??= new Outputs(context, isContinued(outermost));
  return tree.outputs;
}

export function keeperOf(call: Call): OutputKeeper | undefined {
  if (!returnsFiles(call)) return undefined;
  const { grant } = call.authorized.authority;
  const hasCaller = Boolean(call.options.caller);
  // A skill that has read a secret may have put it in a working file, which it never meant for its caller.
  const writer = { skill: call.run.skill, needsNaming: hasCaller && knowsSecrets(call) };
  const outputs = outputsOf(call);
  return {
    copyStaged: (stage) => outputs.copyStaged(stage, writer),
    async copyDirect(named, others) {
      const isPrivate = ({ path }: { path: string }) => grant.uploads !== undefined && isInside(grant.uploads, path);
      const isShared = (change: { path: string }) => !isPrivate(change);
      const reason = call.host.writers.isContested(call)
        ? "its program writes directly, and another caller's call could write there at the same time"
        : undefined;
      await outputs.copyDirect([...named, ...others].filter(isPrivate), writer);
      await outputs.copyDirect(named.filter(isShared), writer, reason);
      // Nothing tells the program's other changes from those of a person at this machine.
      await outputs.copyDirect(others.filter(isShared), { ...writer, needsNaming: hasCaller }, reason);
    },
  };
}

export const hasFiles = (call: Call): boolean =>
  !call.parent && (Boolean(call.tree.outputs ?? call.tree.uploads ?? call.tree.filesLeftOut) || isContinued(call));

function listOutputs(call: Call, output: unknown): Pick<Result, "files" | "filesLeftOut"> {
  const { run, reached, tree } = call;
  const mayHave = (skill: string) => isSameSkill(skill, run.skill) || mayUse(reached.account, skill);
  const { files, leftOut } = outputsOf(call).finish(reached.input, output, mayHave);
  // The name of a file may itself be something that a restricted caller should not learn, so only the reasons are logged.
  for (const reason of [...new Set(leftOut.map((each) => each.reason))].slice(0, MAX_WARNINGS))
    call.log({ level: "warn", message: `A file is left out of the result: ${reason}.` });
  const filesLeftOut = leftOut.length + tree.filesLeftOut;
  return { ...(files.length > 0 && { files: files.map(describeFile) }), ...(filesLeftOut > 0 && { filesLeftOut }) };
}

/** Removes an outermost call's uploads, unless its run may go on later, and returns what its result says of files. */
export function finishFiles(
  call: Call,
  outcome: { output: unknown } | { error: Failure },
): Pick<Result, "files" | "filesLeftOut"> | undefined {
  const { host, tree, run, options, reached } = call;
  const failure = "error" in outcome ? outcome.error : undefined;
  const mayGoOn = failure && (failure.details.runId === run.id || tree.durable || options.uploads);
  try {
    if (tree.uploads) (mayGoOn ? leaveUploads : removeUploads)(tree.uploads);
    const hasOutputs =
      tree.outputs || tree.filesLeftOut > 0 || (reached.authority && isContinued(call) && returnsFiles(call));
    const listed = hasOutputs ? listOutputs(call, "output" in outcome ? outcome.output : undefined) : undefined;
    if (reached.setup && (listed?.files || tree.uploads))
      host.sweeper.watch(fileLimitsOf(reached.setup.config), tree.outputs?.size);
    return listed;
  } catch (error) {
    host.history.onError(`The files of a call could not be stored or removed. ${messageOf(error)}`);
    return undefined;
  }
}
