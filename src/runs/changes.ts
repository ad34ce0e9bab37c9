import { join } from "node:path";
import { type ChangeSet, setsOf } from "../changes/change-sets.js";
import { listChanges, namesInWords } from "../changes/summary.js";
import { applySet, netChanges, undoSets } from "../changes/undo-and-apply.js";
import { SkillcellError } from "../contract/errors.js";
import type { FileChange } from "../contract/record.js";
import { sha256 } from "../disk/files.js";
import { isInside, statOf } from "../disk/paths.js";
import { eventEntry } from "../history/events.js";
import { findRun, getRun, type RunTree, withNested } from "../history/queries.js";
import type { Host } from "../runtime/index.js";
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
