import { randomUUID } from "node:crypto";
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
 * Detects that a program which writes directly has overwritten another call's change. A call that lands changes while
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
    return notice && !isSameEntry(notice.entry, before) ? [path] : [];
  });
}

function prepareFor(ticket: Ticket, changes: StagedChange[]): () => void {
  let room = MAX_COPIED_BYTES;
  const notices = changes.flatMap(({ path, before, after, newAt = path }): Notice[] => {
    const isFolder = (after ?? before)?.kind === "folder";
    if (isFolder || !ticket.roots.some((root) => isInside(root, path))) return [];
    const copy = unlessSystemError(() => {
      const at = join(ticket.folder, randomUUID());
      if (after?.target !== undefined) symlinkSync(after.target, at);
      else if (after?.kind === "file" && after.size <= room) {
        room -= after.size;
        copyFileSync(newAt, at);
        utimesSync(at, new Date(), after.mtimeMs / 1000);
      } else return undefined;
      return at;
    });
    return [{ path, entry: after, copy }];
  });
  return () => {
    // The program's call may end, and remove its ticket, at any moment.
    for (const notice of notices) unlessSystemError(() => leaveNotice(noticeFile(ticket, notice.path), notice));
  };
}

function leaveNotice(file: string, notice: Notice): void {
  const earlier = lstatOf(file) && readNotice(file).copy;
  writeFileSync(`${file}.new`, JSON.stringify(notice));
  renameSync(`${file}.new`, file);
  if (earlier) rmSync(earlier);
}

/**
 * Copies the changes while they are still staged. Returns the function that leaves the notices once they have landed.
 * With `renew`, a program gets notices only for the paths for which it has one already.
 */
export function prepareNotices(tickets: Ticket[], changes: StagedChange[], mode: "add" | "renew"): () => void {
  const steps = tickets.map((ticket) =>
    prepareFor(ticket, mode === "add" ? changes : changes.filter(({ path }) => lstatOf(noticeFile(ticket, path)))),
  );
  return () => {
    for (const step of steps) step();
  };
}

/** What other calls changed while a program ran, by whether the path is still as they left it. */
export interface Notices {
  intact: Notice[];
  overwritten: Notice[];
}

export function readNotices(ticket: Ticket): Notices {
  const found: Notices = { intact: [], overwritten: [] };
  for (const notice of noticeFiles(ticket).map(readNotice))
    found[isSameEntry(entryAt(notice.path), notice.entry) ? "intact" : "overwritten"].push(notice);
  return found;
}

/** Forgets the changes that came before the program started. */
export function clearNotices(ticket: Ticket): void {
  for (const file of noticeFiles(ticket)) rmSync(file);
}
