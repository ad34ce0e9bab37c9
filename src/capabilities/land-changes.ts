import { randomUUID } from "node:crypto";
import {
  accessSync,
  chmodSync,
  chownSync,
  constants,
  lstatSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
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

/** All that can fail for want of room or rights comes first, and is undone if it does. Only renames come after. */
export function landChanges(removed: Iterable<string>, changes: Map<string, Change>): void {
  const undo: (() => void)[] = [];
  const renames: [from: string, to: string][] = [];
  const discarded: string[] = [];
  let current = "";
  try {
    for (const path of removed) {
      current = path;
      if (!statOf(path, lstatSync)) continue;
      const aside = beside(path);
      renameSync(path, aside);
      undo.push(() => renameSync(aside, path));
      discarded.push(aside);
    }
    for (const [path, { data }] of changes) {
      current = path;
      const temporary = beside(path);
      if (data) {
        undo.push(() => rmSync(temporary, { force: true }));
        writeLike(path, temporary, data);
        renames.push([temporary, path]);
      } else if (mkdirSync(path, { recursive: true })) undo.push(() => rmdirSync(path));
    }
    for (const [temporary, path] of renames) {
      current = path;
      renameSync(temporary, path);
    }
  } catch (error) {
    for (const step of undo.reverse()) step();
    throw new SkillcellError(
      "unavailable",
      `The skill's writes could not land. Cannot write \`${current}\`: ${reasonOf(error)}.`,
      {
        hint: "Check the folder's rights and the room on its disk, then run the skill again.",
      },
    );
  }
  for (const aside of discarded) rmSync(aside, { recursive: true, force: true });
}
