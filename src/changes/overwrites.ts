import { readdirSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MB } from "../contract/units.js";
import { copyFileSync, symlinkSync } from "../disk/any-name.js";
import { unlessSystemError } from "../disk/file-errors.js";
import { sha256 } from "../disk/files.js";
import { isInside } from "../disk/paths.js";
import { entryAt, type FileEntry, isSameEntry, lstatOf } from "../disk/transaction/entries.js";
import type { StagedChange } from "./stage.js";
import type { Ticket } from "./writer-queue.js";

/*
 * Detects that a program which writes directly has overwritten another call's change. A call that changes files while
 * such a program runs leaves a notice for each in the program's ticket, with a copy. If the file differs from the notice
 * when the program ends, the program's call has a conflict, and the copy is put back.
 *
 * Notices are written and read under the commit lock.
 */

/** The most that one call copies for one program. Beyond that a conflict is still detected, but not reversed. */
const MAX_COPIED_BYTES = 256 * MB;
const SUFFIX = ".notice";

export interface Notice {
  path: string;
  /** What the other call left at the path. */
  entry?: FileEntry;
  /** Whether the other call is known to have made the change. Otherwise the change only happened while both ran. */
  isCertain: boolean;
  copy?: string;
}

const noticeFile = ({ folder }: Ticket, path: string): string => join(folder, sha256(path).slice(0, 32) + SUFFIX);
const readNotice = (file: string): Notice => JSON.parse(readFileSync(file, "utf8"));
const noticeFiles = ({ folder }: Ticket): string[] =>
  readdirSync(folder).flatMap((name) => (name.endsWith(SUFFIX) ? [join(folder, name)] : []));

/** The paths at which the program has already overwritten a change. A further change would hide that. */
export function overwrittenAmong(ticket: Ticket, changes: StagedChange[]): string[] {
  return changes.flatMap(({ path, before }) => {
    const file = noticeFile(ticket, path);
    const notice = lstatOf(file) && unlessSystemError(() => readNotice(file));
    return notice?.isCertain && !isSameEntry(notice.entry, before) ? [path] : [];
  });
}

export function leaveNotices(ticket: Ticket, changes: StagedChange[], isCertain: (path: string) => boolean): void {
  let room = MAX_COPIED_BYTES;
  for (const { path, before, after, newAt = path } of changes) {
    const isFolder = (after ?? before)?.kind === "folder";
    if (isFolder || !ticket.roots.some((root) => isInside(root, path))) continue;
    const file = noticeFile(ticket, path);
    const copy = unlessSystemError(() => {
      const at = `${file}.copy`;
      rmSync(at, { force: true });
      if (after?.target !== undefined) symlinkSync(after.target, at);
      else if (after?.kind === "file" && after.size <= room) {
        room -= after.size;
        copyFileSync(newAt, at);
        utimesSync(at, new Date(), after.mtimeMs / 1000);
      } else return undefined;
      return at;
    });
    const notice: Notice = { path, entry: after, isCertain: isCertain(path), copy };
    // The program's call may end, and remove its ticket, at any moment.
    unlessSystemError(() => {
      writeFileSync(`${file}.new`, JSON.stringify(notice));
      renameSync(`${file}.new`, file);
    });
  }
}

/** Replaces the notices that a program already has for these paths, and leaves no new one. */
export function renewNotices(ticket: Ticket, changes: StagedChange[]): void {
  const noticed = changes.filter(({ path }) => lstatOf(noticeFile(ticket, path)));
  leaveNotices(ticket, noticed, () => true);
}

/** What other calls changed while a program ran, by whether the path is still as they left it. */
export interface Notices {
  intact: Notice[];
  overwritten: Notice[];
}

export function readNotices(ticket: Ticket): Notices {
  const found: Notices = { intact: [], overwritten: [] };
  for (const notice of noticeFiles(ticket).map(readNotice)) {
    const now = entryAt(notice.path);
    if (isSameEntry(now, notice.entry)) found.intact.push(notice);
    // A file that came and went is likely the program's own temporary file.
    else if (notice.isCertain || (now && notice.entry)) found.overwritten.push(notice);
  }
  return found;
}

/** Forgets the changes that came before the program started. */
export function clearNotices(ticket: Ticket): void {
  for (const file of noticeFiles(ticket)) rmSync(file);
}
