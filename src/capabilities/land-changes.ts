import { randomUUID } from "node:crypto";
import {
  accessSync,
  chmodSync,
  chownSync,
  constants,
  linkSync,
  lstatSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { SkillcellError, systemCode } from "../contract/errors.js";
import { reasonOf } from "../disk/files.js";
import { realPath, statOf } from "../disk/paths.js";

/** A staged file, or without `data` a staged folder. */
export interface Change {
  data: Uint8Array | undefined;
  at: number;
}

/** A checked path is real. If it is no longer, a link has appeared on the way since. */
function checkUnmoved(path: string): void {
  if (realPath(dirname(path)) !== dirname(path)) throw new Error("a link has appeared in its path");
}

function beside(path: string): string {
  checkUnmoved(path);
  return join(dirname(path), `.skillcell-${randomUUID()}`);
}

function writeLike(path: string, temporary: string, data: Uint8Array): void {
  const old = statOf(path, lstatSync);
  if (old && !old.isFile()) throw new Error("it is not a regular file");
  if (old) accessSync(path, constants.W_OK);
  writeFileSync(temporary, data, { flag: "wx", mode: old ? 0o600 : 0o666 });
  if (old && process.getuid?.() === 0) chownSync(temporary, old.uid, old.gid);
  if (old) chmodSync(temporary, old.mode & 0o777);
}

/** A second name keeps the old file, and its own never goes missing. A disk with no hard links has it moved. */
function keepAside(path: string, aside: string): void {
  try {
    linkSync(path, aside);
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    renameSync(path, aside);
  }
}

function putBack(aside: string, path: string): void {
  renameSync(aside, path);
  // Renaming one name of a file onto another leaves both.
  rmSync(aside, { force: true });
}

type Step = [path: string, work: () => void];

/** Takes every step, whatever becomes of the others. Gives a sentence for each that failed. */
function attempt(verb: string, steps: Step[]): string[] {
  return steps.flatMap(([path, work]) => {
    try {
      work();
      return [];
    } catch (error) {
      return [`Cannot ${verb} \`${path}\`: ${reasonOf(error)}.`];
    }
  });
}

/**
 * All that can fail for want of room comes first, and renames last. Old files are kept until the end, so that a failure
 * at any step is undone. Gives a warning for each of them that could not be cleared away.
 */
export function landChanges(removed: Iterable<string>, changes: Map<string, Change>): string[] {
  const undo: Step[] = [];
  const discard: Step[] = [];
  const renames: [from: string, to: string][] = [];
  function setAside(path: string, move: (path: string, aside: string) => void): boolean {
    if (!statOf(path, lstatSync)) return false;
    const aside = beside(path);
    move(path, aside);
    undo.push([path, () => putBack(aside, path)]);
    discard.push([aside, () => rmSync(aside, { recursive: true, force: true })]);
    return true;
  }

  let current = "";
  try {
    for (const path of removed) {
      current = path;
      setAside(path, renameSync);
    }
    for (const [path, { data }] of changes) {
      current = path;
      const temporary = beside(path);
      if (data) {
        undo.push([path, () => statOf(temporary, lstatSync) && rmSync(temporary)]);
        writeLike(path, temporary, data);
        renames.push([temporary, path]);
      } else if (mkdirSync(path, { recursive: true })) undo.push([path, () => rmdirSync(path)]);
    }
    for (const [temporary, path] of renames) {
      current = path;
      const isNew = !setAside(path, keepAside);
      renameSync(temporary, path);
      if (isNew) undo.push([path, () => rmSync(path)]);
    }
  } catch (error) {
    const fault = `The skill's writes could not land. Cannot write \`${current}\`: ${reasonOf(error)}.`;
    throw new SkillcellError("unavailable", [fault, ...attempt("restore", undo.reverse())].join(" "), {
      hint: "Check the folder's rights and the room on its disk, then run the skill again.",
    });
  }
  return attempt("clear away", discard);
}
