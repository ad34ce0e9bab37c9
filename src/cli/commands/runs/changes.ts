import { type ChangeSet, setsOf } from "../../../changes/change-sets.js";
import { unifiedDiff } from "../../../changes/diff.js";
import { filesInWords, listChanges, namesInWords } from "../../../changes/summary.js";
import { applySet, netChanges, undoSets } from "../../../changes/undo-and-apply.js";
import { SkillcellError } from "../../../contract/errors.js";
import type { FileChange } from "../../../contract/record.js";
import { eventEntry } from "../../../history/events.js";
import { findRun, getRun, type RunTree, withNested } from "../../../history/queries.js";
import type { Host } from "../../../runtime/index.js";
import type { Command } from "../../command.js";
import { printData, say, table } from "../../terminal.js";

interface RunChanges {
  run: RunTree;
  /** The sets of the run and of its nested calls that landed, whether or not they were undone since. */
  landed: ChangeSet[];
  held: ChangeSet | undefined;
}

const changeTable = (changes: FileChange[]): string =>
  table(
    changes.map(({ type, path }) => [type, path]),
    "  ",
  );
const listed = (sets: ChangeSet[]): FileChange[] =>
  listChanges(sets[0]?.workspace ?? "", [...netChanges(sets).net.values()]);

function changesOf(host: Host, id: string): RunChanges {
  const database = host.history.settled();
  const run = getRun(database, id);
  let outermost = run.id;
  for (let above = run.parent; above; above = findRun(database, above)?.parent) outermost = above;
  const sets = setsOf(host.home, outermost, run.id);
  const landed = sets.filter(({ state }) => state !== "held");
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

const notUndoable = (run: RunTree): string[] => withNested(run).flatMap(({ direct }) => direct?.notUndoable ?? []);

function warnOfDirectWrites(run: RunTree, consequence: string): void {
  const paths = notUndoable(run);
  if (paths.length > 0)
    say(`A program wrote ${namesInWords(paths)} directly, with no copy kept, so ${consequence}.`, "warning");
}

export const runsDiff: Command<object> = {
  name: "runs diff",
  args: "<id>",
  summary: "Show what a run changed in files, or the changes that it has held, as a unified diff.",
  flags: [],
  async run({ host, args: [id = ""] }) {
    const { run, landed, held } = changesOf(host, id);
    const diff = unifiedDiff(landed) + unifiedDiff(held ? [held] : []);
    const remarks = () => {
      printData(diff);
      if (held)
        say(
          `The changes to ${filesInWords(listed([held]).length)} are held. \`skillcell runs apply ${run.id}\` lands them.`,
        );
      warnOfDirectWrites(run, "that is not in the diff");
      if (diff === "" && notUndoable(run).length === 0) say("This run changed no files.");
    };
    return { data: { id: run.id, changes: listed(landed), held: listed(held ? [held] : []), diff }, remarks };
  },
};

export const runsUndo: Command<object> = {
  name: "runs undo",
  args: "<id>",
  summary: "Put back the files that a run and its nested calls changed, unless one has changed since.",
  flags: [{ usage: "-y, --yes", help: "Accepted for scripts. This command asks no question." }],
  async run({ host, args: [id = ""] }) {
    const { run, landed, held } = changesOf(host, id);
    const [first, ...rest] = landed.filter(({ state }) => state === "landed");
    if (!first) {
      const direct = notUndoable(run);
      if (landed.length > 0) throw new SkillcellError("conflict", "This run has been undone already.");
      if (direct.length > 0 || run.unsandboxed)
        throw new SkillcellError(
          "not_found",
          `This run's program wrote ${namesInWords(direct) || "any files"} directly, and no copy was kept.`,
        );
      const text = held
        ? "Nothing to undo: this run's changes are held, and never landed."
        : "This run changed no files.";
      return { data: { id: run.id, undone: [], notUndone: [] }, text };
    }
    if (run.status === "running")
      throw new SkillcellError("conflict", "This run is still under way.", { retryable: true });
    await undoSets(host.home, [first, ...rest]);
    const undone = listed([first, ...rest]);
    host.history.addNow(eventEntry("undo", run.skill, run.workspace, { run: run.id, files: undone.length }));
    return {
      data: { id: run.id, undone, notUndone: notUndoable(run) },
      text: `Undid the changes to ${filesInWords(undone.length)}:\n${changeTable(undone.slice(0, 50))}${undone.length > 50 ? "\n  and more" : ""}`,
      remarks: () => warnOfDirectWrites(run, "that was not undone"),
    };
  },
};

export const runsApply: Command<{ yes?: boolean }> = {
  name: "runs apply",
  args: "<id>",
  summary: "Land the changes that a run has held, after showing them and asking.",
  flags: [{ usage: "-y, --yes", help: "Land them without asking." }],
  async run({ host, args: [id = ""], flags, canAsk, signal }) {
    const { run, held } = changesOf(host, id);
    if (!held)
      throw new SkillcellError("conflict", "This run has no changes that are held.", {
        hint: `\`skillcell runs show ${run.id}\` shows what it did.`,
      });
    const changes = listed([held]);
    if (!flags.yes) {
      if (canAsk) say(unifiedDiff([held]));
      const points = changes.map(({ type, path }) => `${type}: ${path}`);
      const heading = `\`${run.skill}\` would make these changes in ${held.workspace}:`;
      if (!canAsk || !(await (await import("../../questions.js")).askYesOrNo(heading, points, "Apply them?", signal))) {
        throw new SkillcellError(
          "confirmation_required",
          `The changes to ${namesInWords(changes.map(({ path }) => path))} were not applied.`,
          {
            hint: canAsk
              ? ""
              : `A person must confirm them: read \`skillcell runs diff ${run.id}\`, then run this at a terminal, or with \`-y\`.`,
          },
        );
      }
    }
    await applySet(host.home, held);
    host.history.addNow(eventEntry("apply", run.skill, run.workspace, { run: run.id, files: changes.length }));
    return {
      data: { id: run.id, applied: changes },
      text: `Applied the changes to ${filesInWords(changes.length)}:\n${changeTable(changes.slice(0, 50))}${changes.length > 50 ? "\n  and more" : ""}`,
    };
  },
};
