import type { ChangeSet } from "../../../changes/change-sets.js";
import { SkillcellError } from "../../../contract/errors.js";
import type { FileChange } from "../../../contract/record.js";
import type { RunTree } from "../../../history/queries.js";
import { applyHeld, changedFiles, changesOf, keptByUndo, notUndoable, undoRun } from "../../../runs/changes.js";
import { diffOf } from "../../../runs/diff.js";
import type { Host } from "../../../runtime/index.js";
import { json } from "../answers.js";
import { checkOperator, type RouteContext } from "../context.js";
import { queryOf } from "../query.js";

/* `runs diff`, `runs undo` and `runs apply` over HTTP. They show and change the workspace, so they are the operator's alone. */

const MAX_DIFF_LENGTH = 2_000_000;

export interface ChangeGroup {
  changes: FileChange[];
  /** In git's format. It ends early, at a line's end, where `isCut` is set. */
  diff: string;
  isCut: boolean;
}

export interface RunChanges {
  id: string;
  landed: ChangeGroup & { isUndone: boolean };
  held: ChangeGroup;
  notUndoable: string[];
}

async function groupOf(host: Host, run: RunTree, sets: ChangeSet[]): Promise<ChangeGroup> {
  const whole = await diffOf(host, run, sets);
  const isCut = whole.length > MAX_DIFF_LENGTH;
  const diff = isCut ? whole.slice(0, whole.lastIndexOf("\n", MAX_DIFF_LENGTH) + 1) : whole;
  return { changes: changedFiles(sets), diff, isCut };
}

function changesFor({ env: context, req }: RouteContext, action: string): ReturnType<typeof changesOf> {
  checkOperator(context, action);
  queryOf(context, []);
  return changesOf(context.server.host, req.param("id") ?? "");
}

export async function changesRoute(route: RouteContext): Promise<Response> {
  const { run, landed, held } = changesFor(route, "read a run's changes");
  const { host } = route.env.server;
  const isUndone = landed.length > 0 && landed.every(({ state }) => state === "undone");
  return json({
    id: run.id,
    landed: { ...(await groupOf(host, run, landed)), isUndone },
    held: await groupOf(host, run, held ? [held] : []),
    notUndoable: notUndoable(run),
  } satisfies RunChanges);
}

export async function undoRoute(route: RouteContext): Promise<Response> {
  const { run, landed } = changesFor(route, "undo a run");
  const undone = await undoRun(route.env.server.host, { run, landed });
  return json({
    id: run.id,
    undone: undone ?? [],
    notUndone: undone ? notUndoable(run) : [],
    kept: keptByUndo(route.env.server.host, run),
  });
}

export async function applyRoute(route: RouteContext): Promise<Response> {
  const { run, held } = changesFor(route, "apply a run's changes");
  if (!held) throw new SkillcellError("conflict", "This run has no changes that are held.");
  await applyHeld(route.env.server.host, run, held);
  return json({ id: run.id, applied: changedFiles([held]) });
}
