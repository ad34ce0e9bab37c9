import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { SkillcellError, systemCode } from "../contract/errors.js";
import { KB, MB } from "../contract/units.js";
import { copyFileSync } from "../disk/any-name.js";
import { homeError, reasonOf, sha256, writeAtomically } from "../disk/files.js";
import { statOf } from "../disk/paths.js";
import { isProcessAlive, thisProcess } from "../disk/process-identity.js";
import { copyTree, removeTree } from "../disk/transaction/entries.js";
import { trustedNow } from "../disk/trusted-time.js";
import type { Config } from "../policy/config.js";
import { encryptStored, isSecretVersion, markSecrets } from "./secret-content.js";
import type { Stage, StagedChange } from "./stage.js";

/*
 * A change set is what one call staged, stored in a folder under `changes/` in the home folder:
 *
 *   owner         the process that staged it
 *   new/, old/    content that has not landed, and content that landing replaced
 *   shown/        copies of small new files, so that `runs diff` works after they have changed again. Encrypted if `hadSecrets`
 *   changes.json  the list, written once the call has ended
 *   size          what it takes on disk
 *   moved-out     present if the set may hold work of the user's, which exempts it from the size limit while it is held
 *   state         `landed` or `undone`. The transaction writes it with the files, and without it the set is held
 */

/** Version 2 encrypts more files, which a reader of version 1 would restore as they are stored. A set of version 1 is read as it is. */
const FORMAT_VERSION = 2;
const SHOWN = { files: 100, bytes: 256 * KB };
const MAX_SETS = 5000;
const SWEEP_EVERY_MS = 60_000;
/** Storing this much makes a sweep due at once. */
const SWEEP_AFTER_BYTES = 32 * MB;

interface ChangeRetention {
  keep: number;
  maxSize: number;
}

/** Changes are found through their run, so they never outlive its record. */
export function retentionOf({ history }: Pick<Config, "history">): ChangeRetention {
  const keep = Math.min(history?.changesKeep ?? 7 * 86400e3, history?.keep ?? Number.POSITIVE_INFINITY);
  return { keep, maxSize: history?.changesMaxSize ?? 2048 * MB };
}

/** Whose changes a set holds. */
export interface Author {
  /** The ids of the outermost run, of each call below it, and last of the run itself. */
  runs: string[];
  workspace: string;
  /** Whether the call had a secret file or a variable, which it may have copied into any file. */
  hadSecrets?: boolean;
}

export interface ChangeSet extends Author {
  folder: string;
  state: "held" | "landed" | "undone";
  /** When it was stored, or landed. */
  at: number;
  changes: StagedChange[];
  /** The contents of the stage, from which a held set is applied. */
  replaced?: [path: string, staged: string | null][];
  modes?: [path: string, mode: number][];
  /** The held paths that were moved out of the user's folders, after a program wrote there directly. */
  movedOut?: string[];
}

const storeOf = (home: string): string => join(home, "changes");
/** An id may come from another machine, so it is never used as a file's name. */
const prefixOf = (outermost: string): string => sha256(outermost).slice(0, 20);
export const stateFile = (folder: string): string => join(folder, "state");
export const shownCopy = (folder: string, path: string): string => join(folder, "shown", sha256(path).slice(0, 32));

function readIfThere(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes(systemCode(error) ?? "")) return undefined;
    throw new SkillcellError("unavailable", `Cannot read \`${path}\`: ${reasonOf(error)}.`);
  }
}

const foldersIn = (home: string): string[] =>
  statOf(storeOf(home)) ? readdirSync(storeOf(home)).filter((name) => name !== "swept") : [];

export function makeSetFolder(home: string, outermost: string): string {
  const folder = join(storeOf(home), `${prefixOf(outermost)}-${randomUUID().slice(0, 8)}`);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(folder, "owner"), thisProcess());
  } catch (error) {
    throw homeError(folder, error);
  }
  return folder;
}

/** Marks the secrets in a set's list, stores it, and returns its size. `stage` is absent if a program wrote the files directly. */
export function storeSet(
  folder: string,
  author: Author,
  changes: StagedChange[],
  stage: Stage | undefined,
  isLanding: boolean,
): number {
  markSecrets(author.workspace, changes);
  // Paths within the set are relative, so that the home folder can move.
  const inside = (path: string | null | undefined) => path?.slice(folder.length + 1);
  const text = JSON.stringify({
    version: FORMAT_VERSION,
    ...author,
    at: performance.timeOrigin + performance.now(),
    changes: changes.map((change) => ({ ...change, oldAt: inside(change.oldAt), newAt: inside(change.newAt) })),
    replaced: stage && Array.from(stage.replaced, ([path, staged]) => [path, inside(staged) ?? null]),
    modes: stage && [...stage.modes],
    movedOut: stage && [...stage.movedOut],
  });
  const size = changes.reduce((sum, { before, after }) => sum + ((isLanding ? before : after)?.size ?? 0), text.length);
  writeAtomically(join(folder, "changes.json"), text);
  if (!isLanding && stage?.movedOut.size) writeFileSync(join(folder, "moved-out"), "");
  writeFileSync(join(folder, "size"), String(size + (isLanding ? keepShownCopies(folder, author, changes) : 0)));
  return size;
}

/** Fills a set's folder with copies of files, by their paths, and returns their size. With no list of changes, it is only pruned. */
export async function storeCopies(folder: string, sources: Map<string, string>): Promise<number> {
  let size = 0;
  for (const [path, source] of sources) {
    mkdirSync(dirname(folder + path), { recursive: true });
    await copyTree(source, folder + path);
    size += statOf(folder + path)?.size ?? 0;
  }
  writeFileSync(stateFile(folder), "landed");
  writeFileSync(join(folder, "size"), String(size));
  return size;
}

/** Encrypts what a stored set holds of secret files. Call this once its files have stopped moving. */
export function encryptSecrets({
  folder,
  workspace,
  changes,
}: Pick<ChangeSet, "folder" | "workspace" | "changes">): void {
  for (const change of changes)
    for (const at of [change.oldAt, change.newAt])
      if (at && isSecretVersion(workspace, change, at)) encryptStored(folder, at);
}

function keepShownCopies(folder: string, { workspace, hadSecrets }: Author, changes: StagedChange[]): number {
  const small = changes.filter(
    ({ after }) => after?.kind === "file" && after.size <= SHOWN.bytes && after.mode & 0o400,
  );
  let bytes = 0;
  mkdirSync(join(folder, "shown"), { recursive: true });
  for (const { path, newAt = path, after, isSecret } of small.slice(0, SHOWN.files)) {
    if (isSecretVersion(workspace, { path, isSecret }, newAt)) continue;
    removeTree(shownCopy(folder, path));
    try {
      copyFileSync(newAt, shownCopy(folder, path));
      if (hadSecrets) encryptStored(folder, shownCopy(folder, path));
      bytes += after?.size ?? 0;
    } catch (error) {
      // The copy only serves the diff, which can do without it.
      if (systemCode(error) === undefined) throw error;
    }
  }
  return bytes;
}

/** Returns no set for a folder that has no list of changes. */
export function readSet(folder: string): ChangeSet[] {
  const file = join(folder, "changes.json");
  const text = readIfThere(file);
  if (text === undefined) return [];
  const stored: ChangeSet & { version: number } = JSON.parse(text);
  if (stored.version > FORMAT_VERSION)
    throw new SkillcellError("incompatible", `A newer Skillcell wrote \`${file}\`.`, { hint: "Upgrade Skillcell." });
  const whole = (path: string | undefined) => path && folder + sep + path;
  return [
    {
      ...stored,
      folder,
      state: (readIfThere(stateFile(folder)) ?? "held") as ChangeSet["state"],
      changes: stored.changes.map((change) => ({ ...change, oldAt: whole(change.oldAt), newAt: whole(change.newAt) })),
      replaced: stored.replaced?.map(([path, staged]) => [path, staged && folder + sep + staged]),
    },
  ];
}

/** The sets of a run and of the calls under it, oldest first. */
export function setsOf(home: string, outermost: string, run: string): ChangeSet[] {
  return foldersIn(home)
    .filter((name) => name.startsWith(prefixOf(outermost)))
    .flatMap((name) => readSet(join(storeOf(home), name)))
    .filter(({ runs }) => runs.includes(run))
    .sort((a, b) => a.at - b.at);
}

/**
 * Removes the sets that are too old, and then the oldest until the rest fit. Landed sets go before held ones, whose
 * content exists nowhere else. The set `spared` stays whatever its size. Returns the number removed.
 */
export function pruneSets(home: string, { keep, maxSize }: ChangeRetention, spared?: string, now = Date.now()): number {
  const sets = foldersIn(home).flatMap((name) => {
    const folder = join(storeOf(home), name);
    const stored = statOf(join(folder, "size"));
    const owner = stored ? undefined : readIfThere(join(folder, "owner"));
    const at = (stored ?? statOf(folder))?.mtimeMs ?? 0;
    const isInUse = !stored && (owner ? isProcessAlive(owner) : Date.now() - at < SWEEP_EVERY_MS);
    if (isInUse) return [];
    const size = Number(readIfThere(join(folder, "size")) ?? 0);
    return [{ folder, size, at: stored ? at : 0, isHeld: !statOf(stateFile(folder)) }];
  });
  let [bytes, removed, rank] = [0, 0, 0];
  for (const { folder, size, at, isHeld } of sets.sort((a, b) => Number(b.isHeld) - Number(a.isHeld) || b.at - a.at)) {
    const hasRoom = (bytes + size <= maxSize && rank < MAX_SETS) || (isHeld && statOf(join(folder, "moved-out")));
    const fits = at > 0 && now - at < keep && hasRoom;
    if (fits || folder === spared) [bytes, rank] = [bytes + size, rank + 1];
    else {
      removeTree(folder);
      removed++;
    }
  }
  return removed;
}

/** Prunes after a set was added. Listing all sets is slow, so this runs only once a minute or after a large set. */
export function sweepSets(home: string, retention: ChangeRetention, added: string, size: number): void {
  const marker = join(storeOf(home), "swept");
  const isDue = Math.abs(Date.now() - (statOf(marker)?.mtimeMs ?? 0)) > SWEEP_EVERY_MS;
  if (!isDue && size < Math.min(SWEEP_AFTER_BYTES, retention.maxSize / 64)) return;
  try {
    writeFileSync(marker, String(Date.now()));
    pruneSets(home, retention, added, trustedNow(home));
  } catch (error) {
    // The call's own changes are safe by now, and the next sweep tries again.
    if (systemCode(error) === undefined) throw error;
  }
}
