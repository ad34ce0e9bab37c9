import { dirname, join } from "node:path";
import { type ChangeSet, setsOf } from "../changes/change-sets.js";
import { type OldSecret, oldSecrets, unifiedDiff } from "../changes/diff.js";
import { markSecrets } from "../changes/secret-content.js";
import { listChanges, namesInWords } from "../changes/summary.js";
import { applySet, netChanges, undoSets } from "../changes/undo-and-apply.js";
import { SkillcellError } from "../contract/errors.js";
import type { Permission } from "../contract/permission.js";
import type { FileChange } from "../contract/record.js";
import { sha256 } from "../disk/files.js";
import { isInside, statOf } from "../disk/paths.js";
import { HIDDEN, hideByPattern } from "../history/credential-patterns.js";
import { CredentialRedactor } from "../history/credentials.js";
import { eventEntry } from "../history/events.js";
import { variableHider } from "../history/fingerprints.js";
import { findRun, getRun, type RunTree, withNested } from "../history/queries.js";
import { learnSecretFiles } from "../history/secret-files.js";
import { valuesOfFile } from "../history/secret-values.js";
import { credentialsInSettings } from "../policy/credential-text.js";
import { emptyGrant } from "../policy/grant.js";
import type { Host } from "../runtime/index.js";
import { Database } from "../storage/database.js";
import { uploadsFolder } from "../transfer/folders.js";

interface RunChanges {
  run: RunTree;
  /** The sets of the run and of its nested calls that landed, whether or not they were undone since. */
  landed: ChangeSet[];
  held: ChangeSet | undefined;
}

/** The net effect of several change sets, with one entry for each path. */
export const changedFiles = (sets: ChangeSet[]): FileChange[] =>
  listChanges(sets[0]?.workspace ?? "", [...netChanges(sets).net.values()]);

/** Finds the stored change sets of a run. It throws if any of them has been pruned. */
export function changesOf(host: Host, id: string): RunChanges {
  const database = host.history.settled();
  const run = getRun(database, id);
  let outermost = run.id;
  for (let above = run.parent; above; above = findRun(database, above)?.parent) outermost = above;
  const sets = setsOf(host.home, outermost, run.id);
  // A call's uploads are removed when it ends, so its changes among them are nothing to undo.
  const isLasting = ({ path }: { path: string }) => !isInside(uploadsFolder(host.home), path);
  const landed = sets.flatMap((set) =>
    set.state === "held" ? [] : [{ ...set, changes: set.changes.filter(isLasting) }],
  );
  // A workflow may have tried a step again, or fallen back. Only the attempt that failed the run is still wanted.
  const waiting = run.error?.details.held;
  const held = sets.findLast(({ state, runs }) => state === "held" && [run.id, waiting].includes(runs.at(-1)));
  const recorded = withNested(run).filter(
    (each) => (each.changes?.length ?? 0) > (each.direct?.notUndoable.length ?? 0),
  );
  const isPruned = recorded.some((each) => !landed.some(({ runs }) => runs.at(-1) === each.id));
  if (!isPruned && (sets.length > 0 || !run.held)) return { run, landed, held };
  throw new SkillcellError("not_found", "The content of this run's changes is no longer kept.", {
    hint: "`history.changesKeep` and `history.changesMaxSize` say how much is kept.",
  });
}

/** The variables that a run may have seen. A record does not say which ones a bare `env` or a secret stood for. */
function variablesOf(run: RunTree): Set<string> {
  const names = withNested(run).flatMap(({ grant, environment }) =>
    (grant?.permissions ?? []).flatMap((written) => {
      if (written.startsWith("env:")) return written.slice("env:".length);
      return /^(?:env$|secret:)/.test(written) ? (environment?.variables ?? []) : [];
    }),
  );
  return new Set(names);
}

function hiderOfVariables(run: RunTree, { folder }: ChangeSet): (line: string) => string {
  const variables = variablesOf(run);
  if (variables.size === 0) return (line) => line;
  const database = new Database(dirname(dirname(folder)));
  try {
    return variableHider(database, variables);
  } finally {
    database.close();
  }
}

const WORD = /[\w-]+/g;

/** A short value is hidden only as a whole word. A plain one, such as `postgres`, stays within a new name such as `server-postgres`. */
function hiderOfValue(value: string, oldWords: Set<string>): (line: string) => string {
  const literal = value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = new RegExp(value.length < 8 ? `(?<!\\w)${literal}(?!\\w)` : literal, "g");
  const hide = (text: string) => text.replace(pattern, HIDDEN);
  if (!/^[a-z]{1,12}$/.test(value)) return hide;
  return (line) => line.replace(WORD, (word) => (word === value || oldWords.has(word) ? hide(word) : word));
}

/** Hides the credentials that files already had. A skill cannot have chosen those, if the files are protected. */
function hiderOfCredentials(files: OldSecret[]): (line: string) => string {
  const found = files.flatMap(({ bytes, reason }) => {
    const text = bytes.toString();
    const values = credentialsInSettings(text);
    hideByPattern(text, (value) => values.push(value));
    return reason === "name" ? [...values, ...valuesOfFile(text).map(({ value }) => value)] : values;
  });
  const parts = found.flatMap((value) => value.split("\n")).map((part) => part.replace(/\\$/, "").trim());
  const oldWords = new Set(files.flatMap(({ bytes }) => bytes.toString().match(WORD) ?? []));
  const hiders = [...new Set(parts)]
    .filter((part) => /[\p{L}\d]/u.test(part))
    .sort((a, b) => b.length - a.length)
    .map((part) => hiderOfValue(part, oldWords));
  return (line) => hiders.reduce((text, hide) => hide(text), line);
}

/** The diff of some of a run's sets. A skill may copy a variable or a secret file into another file, so their values are hidden. */
export async function diffOf(run: RunTree, sets: ChangeSet[]): Promise<string> {
  const [first, ...rest] = sets;
  if (!first) return "";
  const hideVariables = hiderOfVariables(run, first);
  const redactor = new CredentialRedactor();
  for (const { grant, workspace } of withNested(run)) {
    const permissions = (grant?.permissions ?? []).flatMap((written): Permission[] => {
      const [, kind, target] = /^(fs-read|fs-write|secret-files)(?::(.*))?$/s.exec(written) ?? [];
      return kind ? [{ kind: kind as Permission["kind"], target }] : [];
    });
    await learnSecretFiles({ ...emptyGrant(workspace), permissions }, true, () => redactor);
  }
  // The user may have made a secret link since the run.
  for (const { workspace, changes } of sets) markSecrets(workspace, changes);
  const old = oldSecrets(sets);
  for (const { bytes } of old) redactor.addFile(bytes);
  return unifiedDiff([first, ...rest], {
    ordinary: (line) => redactor.hideKnown(hideVariables(line)),
    decidedOn: hiderOfCredentials(old.filter(({ isDecidedOn }) => isDecidedOn)),
  });
}

/** The paths that a program wrote directly, with no copy to restore. */
export const notUndoable = (run: RunTree): string[] =>
  withNested(run).flatMap(({ direct }) => direct?.notUndoable ?? []);

const displacedFolder = (host: Host, run: RunTree): string =>
  join(host.home, "displaced", `undo-${sha256(run.id).slice(0, 16)}`);

/** Where an undo has put the run's versions of the files that it restored, if it kept any. */
export function keptByUndo(host: Host, run: RunTree): string | undefined {
  return statOf(displacedFolder(host, run)) && displacedFolder(host, run);
}

/** Whether a program deleted or overwrote something with no copy. The files that it changed may then hold all that is left of that. */
const hasLostFiles = (run: RunTree): boolean =>
  withNested(run).some(({ changes = [], direct }) =>
    changes.some(({ path, type }) => type !== "created" && direct?.notUndoable.includes(path)),
  );

/** Restores the files that a run changed, and records that. Returns `undefined` if none of its changes landed. */
export async function undoRun(
  host: Host,
  { run, landed }: Pick<RunChanges, "run" | "landed">,
): Promise<FileChange[] | undefined> {
  const [first, ...rest] = landed.filter(({ state }) => state === "landed");
  if (!first) {
    const direct = notUndoable(run);
    if (landed.length > 0) throw new SkillcellError("conflict", "This run has been undone already.");
    if (direct.length > 0 || run.unsandboxed)
      throw new SkillcellError(
        "not_found",
        `This run's program wrote ${namesInWords(direct) || "any files"} directly, and no copy was kept.`,
      );
    return undefined;
  }
  if (run.status === "running")
    throw new SkillcellError("conflict", "This run is still under way.", { retryable: true });
  await undoSets(host.home, [first, ...rest], hasLostFiles(run) ? displacedFolder(host, run) : undefined);
  const undone = changedFiles([first, ...rest]);
  host.history.addNow(eventEntry("undo", run.skill, run.workspace, { run: run.id, files: undone.length }));
  return undone;
}

/** Lands the changes that a run has held, and records that. */
export async function applyHeld(host: Host, run: RunTree, held: ChangeSet): Promise<void> {
  await applySet(host.home, held);
  host.history.addNow(
    eventEntry("apply", run.skill, run.workspace, { run: run.id, files: changedFiles([held]).length }),
  );
}
