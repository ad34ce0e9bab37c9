import { filesInWords, namesInWords } from "../../../changes/summary.js";
import { SkillcellError } from "../../../contract/errors.js";
import type { FileChange } from "../../../contract/record.js";
import type { RunTree } from "../../../history/queries.js";
import { applyHeld, changedFiles, changesOf, keptByUndo, notUndoable, undoRun } from "../../../runs/changes.js";
import { diffOf } from "../../../runs/diff.js";
import type { Command } from "../../command.js";
import { printData, say, table } from "../../terminal.js";

const changeTable = (changes: FileChange[]): string =>
  table(
    changes.map(({ type, path }) => [type, path]),
    "  ",
  );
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
    const diff = (await diffOf(host, run, landed)) + (held ? await diffOf(host, run, [held]) : "");
    const remarks = () => {
      printData(diff);
      if (held)
        say(
          `The changes to ${filesInWords(changedFiles([held]).length)} are held. \`skillcell runs apply ${run.id}\` lands them.`,
        );
      warnOfDirectWrites(run, "that is not in the diff");
      if (diff === "" && notUndoable(run).length === 0) say("This run changed no files.");
    };
    return {
      data: { id: run.id, changes: changedFiles(landed), held: changedFiles(held ? [held] : []), diff },
      remarks,
    };
  },
};

export const runsUndo: Command<object> = {
  name: "runs undo",
  args: "<id>",
  summary: "Put back the files that a run and its nested calls changed, unless one has changed since.",
  flags: [{ usage: "-y, --yes", help: "Accepted for scripts. This command asks no question." }],
  async run({ host, args: [id = ""] }) {
    const { run, landed, held } = changesOf(host, id);
    const undone = await undoRun(host, { run, landed });
    if (!undone) {
      const text = held
        ? "Nothing to undo: this run's changes are held, and never landed."
        : "This run changed no files.";
      return { data: { id: run.id, undone: [], notUndone: [] }, text };
    }
    const kept = keptByUndo(host, run);
    return {
      data: { id: run.id, undone, notUndone: notUndoable(run), kept },
      text: `Undid the changes to ${filesInWords(undone.length)}:\n${changeTable(undone.slice(0, 50))}${undone.length > 50 ? "\n  and more" : ""}`,
      remarks() {
        warnOfDirectWrites(run, "that was not undone");
        if (kept) say(`The run's versions of the restored files may hold some of that, and are kept in \`${kept}\`.`);
      },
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
    const changes = changedFiles([held]);
    if (!flags.yes) {
      if (canAsk) say(await diffOf(host, run, [held]));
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
    await applyHeld(host, run, held);
    return {
      data: { id: run.id, applied: changes },
      text: `Applied the changes to ${filesInWords(changes.length)}:\n${changeTable(changes.slice(0, 50))}${changes.length > 50 ? "\n  and more" : ""}`,
    };
  },
};
