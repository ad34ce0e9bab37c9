import { dirname, join, parse, relative } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { chmodSync, linkSync, mkdirSync, renameSync, symlinkSync } from "../disk/any-name.js";
import { unlessSystemError } from "../disk/file-errors.js";
import { isInside } from "../disk/paths.js";
import {
  copyTree,
  entryAt,
  isSameEntry,
  listTree,
  lstatOf,
  moveTree,
  removeTree,
} from "../disk/transaction/entries.js";
import { shownPath } from "../policy/file-access.js";
import { type ChangeSet, encryptSecrets, makeSetFolder, readSet, stateFile, storeSet } from "./change-sets.js";
import { commitStage, inUseError } from "./commit.js";
import { prepareNotices } from "./overwrites.js";
import { decryptStored, isSecretVersion, mayBeEncrypted } from "./secret-content.js";
import { Stage, type StagedChange } from "./stage.js";
import { namesInWords } from "./summary.js";
import { rivalsOf } from "./writer-queue.js";

const [OWNER_WRITE, OWNER_ALL] = [0o200, 0o700];
const CLOSE_IT = "Nothing was changed. Close that program, and try again.";

function changedSince(set: ChangeSet, paths: string[], since: string, hint: string): SkillcellError {
  const shown = [...new Set(paths)].map((path) => shownPath(set, path));
  const message = `${namesInWords(shown)} ${shown.length > 1 ? "have" : "has"} changed since ${since}.`;
  return new SkillcellError("conflict", message, {
    hint: `Nothing was changed. ${hint}`,
    details: { paths: shown.slice(0, 100) },
  });
}

/** Tells the programs that are writing directly. One that holds an older notice would put that version back when it ends. */
function notifyWriters(home: string, stage: Stage, changes: StagedChange[]): () => void {
  return prepareNotices(rivalsOf(home, { runs: [], roots: [...stage.replaced.keys()] }), changes, "renew");
}

/** The overall change to each path, from sets in the order that they landed. `broken` paths were edited in between. */
export function netChanges(sets: ChangeSet[]): {
  net: Map<string, StagedChange & { set: ChangeSet }>;
  broken: string[];
} {
  const net = new Map<string, StagedChange & { set: ChangeSet }>();
  const broken: string[] = [];
  for (const set of sets) {
    for (const change of set.changes) {
      const earlier = net.get(change.path);
      if (earlier && !isSameEntry(earlier.after, change.before)) broken.push(change.path);
      const { before, oldAt } = earlier ?? change;
      net.set(change.path, { ...change, before, oldAt, set, isSecret: change.isSecret ?? earlier?.isSecret });
    }
  }
  return { net, broken };
}

/** A copy that takes a stored file's place once an undo has landed, so that later edits do not change the set. */
type Spare = [copy: string, stored: string];

/** Stages the stored file itself, which still has its extended attributes and its other names. Some disks allow only a copy. */
async function stageStored(stage: Stage, stored: string, staged: string, spares: Spare[]): Promise<void> {
  const isLinked = unlessSystemError(() => {
    // The spare must be able to take its place, also in a folder that was read-only.
    chmodSync(dirname(stored), OWNER_ALL);
    linkSync(stored, staged);
    return true;
  });
  const copy = isLinked ? stage.freePath() : staged;
  await copyTree(stored, copy);
  if (isLinked) spares.push([copy, stored]);
}

async function restore(
  stage: Stage,
  { path, before, oldAt, isSecret, set }: StagedChange & { set: ChangeSet },
  spares: Spare[],
): Promise<void> {
  if (!before || before.kind === "special") return stage.remove(path);
  if (before.kind === "link") return symlinkSync(before.target as string, stage.place(path));
  if (before.kind === "folder") {
    if (!stage.lstatOf(path)?.isDirectory()) mkdirSync(stage.place(path));
    stage.modes.set(path, before.mode);
  } else if (oldAt && lstatOf(oldAt)) {
    const staged = stage.place(path);
    await stageStored(stage, oldAt, staged, spares);
    if (mayBeEncrypted(set.workspace, { path, isSecret })) decryptStored(stage.folder, staged);
  } else throw new SkillcellError("not_found", `The old content of \`${path}\` is no longer kept.`);
}

/** A program may open a read-only folder, write in it, and close it again. Listing its mode makes the commit do the same. */
function openParents(stage: Stage): void {
  for (const parent of new Set(Array.from(stage.replaced.keys(), (path) => dirname(path)))) {
    const stats = lstatOf(parent);
    const isClosed = stats?.isDirectory() && stats.uid === process.getuid?.() && !(stats.mode & OWNER_WRITE);
    if (stats && isClosed && !stage.modes.has(parent)) stage.modes.set(parent, stats.mode & 0o7777);
  }
}

/** Moves the files that an undo has replaced into a folder. Secrets are not left lying in the clear. */
async function keepReplaced(changes: StagedChange[], workspace: string, folder: string): Promise<void> {
  for (const change of changes) {
    const { path, before, oldAt } = change;
    if (before?.kind !== "file" || !oldAt || isSecretVersion(workspace, change, oldAt)) continue;
    const to = join(
      folder,
      isInside(workspace, path) ? relative(workspace, path) : path.slice(parse(path).root.length),
    );
    mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
    await moveTree(oldAt, to);
  }
}

/**
 * Undoes some landed sets, completely or not at all. A folder that they created stays if others have put files in it. With
 * `keepIn`, the run's versions of the files go to that folder, and are not deleted.
 */
export async function undoSets(home: string, sets: [ChangeSet, ...ChangeSet[]], keepIn?: string): Promise<void> {
  const { net, broken: conflicts } = netChanges(sets);
  const stage = new Stage(() => makeSetFolder(home, "undo"));
  const refuse = (paths: string[]) =>
    changedSince(
      sets[0],
      paths,
      "the run",
      "Undo the later runs first, or use `skillcell runs diff` to do it by hand.",
    );
  try {
    const wanted: (StagedChange & { set: ChangeSet })[] = [];
    for (const change of [...net.values()].sort((a, b) => a.path.length - b.path.length)) {
      const { path, before, after } = change;
      const parent = net.get(dirname(path));
      // Nothing is under a file or a link, wherever the link leads.
      const isReachable = !parent || parent.after?.kind === "folder";
      if (isReachable) stage.note(path);
      if (isReachable && !isSameEntry(entryAt(path), after)) conflicts.push(path);
      const removesFolder = after?.kind === "folder" && before?.kind !== "folder";
      const holdsOthers = removesFolder && [...listTree(path).keys()].some((rest) => !net.get(path + rest)?.after);
      if (holdsOthers && before) conflicts.push(path);
      if (!holdsOthers && (before || after)) wanted.push(change);
    }
    if (conflicts.length > 0) throw refuse(conflicts);
    const spares: Spare[] = [];
    for (const change of wanted) await restore(stage, change, spares);
    openParents(stage);
    const folders = sets.map(({ folder }) => folder);
    let replaced: StagedChange[] = [];
    await commitStage(home, stage, { folders, state: "undone" }, (found) => {
      if (found.conflicts.length > 0) throw refuse(found.conflicts);
      if (found.inUse.length > 0) throw inUseError(sets[0].workspace, found.inUse, CLOSE_IT);
      replaced = found.changes.map((change) => ({ ...change, isSecret: net.get(change.path)?.isSecret }));
      return notifyWriters(home, stage, found.changes);
    });
    for (const [copy, stored] of spares) renameSync(copy, stored);
    if (keepIn) await keepReplaced(replaced, sets[0].workspace, keepIn);
  } finally {
    if (stage.hasFolder) removeTree(stage.folder);
  }
}

/** Lands a held set, unless one of its paths has changed since it was held. */
export async function applySet(home: string, set: ChangeSet): Promise<void> {
  let toMerge: string[] = [];
  try {
    for (const change of set.changes)
      if (change.newAt && mayBeEncrypted(set.workspace, change)) decryptStored(set.folder, change.newAt);
    await landHeld(home, set, (paths) => {
      // The hint sends the user to the files that were moved out, so those stay readable.
      toMerge = set.movedOut ?? [];
      return changedSince(set, paths, "these changes were held", hintAfterConflict(set));
    });
  } finally {
    const mayEncrypt = ({ path }: StagedChange) => !toMerge.some((top) => isInside(top, path));
    // Landing stores a new list, which names the old content too.
    for (const stored of readSet(set.folder)) encryptSecrets({ ...stored, changes: stored.changes.filter(mayEncrypt) });
  }
}

/** What was moved out of the user's folders may be the user's own work, which a new run would not bring back. */
function hintAfterConflict({ movedOut, replaced = [], workspace }: ChangeSet): string {
  const places = replaced.flatMap(([path, at]) =>
    at && movedOut?.includes(path) ? [`\`${shownPath({ workspace }, path)}\` is at \`${at}\``] : [],
  );
  return places.length > 0 ? `To merge by hand: the held ${places.slice(0, 10).join(", ")}.` : "Run the skill again.";
}

async function landHeld(home: string, set: ChangeSet, refuse: (changed: string[]) => SkillcellError): Promise<void> {
  const stage = new Stage(() => set.folder);
  for (const [path, staged] of set.replaced ?? []) stage.replaced.set(path, staged);
  for (const [path, mode] of set.modes ?? []) stage.modes.set(path, mode);
  const expected = new Map(set.changes.map((change) => [change.path, change]));
  for (const path of stage.replaced.keys()) if (expected.get(path)?.before) stage.noteTree(path);
  await commitStage(home, stage, { folders: [set.folder], state: "landed" }, ({ changes, conflicts, inUse }) => {
    if (lstatOf(stateFile(set.folder)))
      throw new SkillcellError("conflict", "These changes have been applied already.");
    const differing = changes.filter(({ path, before }) => !isSameEntry(before, expected.get(path)?.before));
    const paths = [...conflicts, ...differing.map(({ path }) => path)];
    if (paths.length > 0) throw refuse(paths);
    if (inUse.length > 0) throw inUseError(set.workspace, inUse, CLOSE_IT);
    for (const change of changes) change.isSecret = expected.get(change.path)?.isSecret;
    storeSet(
      set.folder,
      { runs: set.runs, workspace: set.workspace, hadSecrets: set.hadSecrets },
      changes,
      stage,
      true,
    );
    return notifyWriters(home, stage, changes);
  });
}
