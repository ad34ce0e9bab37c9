import { closeSync, readSync } from "node:fs";
import { openRegular } from "../../disk/files.js";
import { statOf } from "../../disk/paths.js";

const MARK = "\uFEFF";

function startsWithMark(path: string): boolean {
  if (!statOf(path)?.isFile()) return false;
  let fd: number | undefined;
  try {
    fd = openRegular(path).fd;
    const start = Buffer.alloc(3);
    readSync(fd, start);
    return start.toString() === MARK;
  } catch {
    // A file that cannot be read was not read as text either.
    return false;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/**
 * The bytes to write for a text. Reading a file as text drops its byte-order mark, so that parsers accept the text. Writing
 * text over that file puts the mark back, as an editor does. A skill that writes bytes gets exactly those.
 */
export function encodeText(path: string, text: string): Uint8Array {
  return Buffer.from(!text.startsWith(MARK) && startsWithMark(path) ? MARK + text : text);
}
