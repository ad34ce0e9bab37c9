import { posix } from "node:path";
import { MB } from "../contract/units.js";
import { isCode } from "../manifest/script-skill.js";
import { isSkillFileName } from "../manifest/skill-files.js";

/* Turns a file's bytes into the text that the rules read, whatever its encoding, line ends and size. */

export type Role = "instructions" | "code" | "manifest" | "other";

/** A stretch of a file's text, with `\n` for each line end and no byte-order mark. Most files are one passage. */
export interface Passage {
  path: string;
  role: Role;
  text: string;
  firstLine: number;
}

type Encoding = "utf-8" | "utf-16le" | "utf-16be" | "utf-32le" | "utf-32be";

const PASSAGE_BYTES = 4 * MB;
const INSTRUCTIONS = /\.(?:md|mdx|mdc|markdown|txt|rst|adoc)$/i;
/** Files that another program runs, although they do not make a skill a script skill. */
const ALSO_CODE =
  /(?:^|\/)(?:(?:GNU)?makefile|dockerfile|justfile|rakefile|package\.json)$|\.(?:pm|pth|ksh|mk|psm1|vbs|applescript|ipynb|wat|c|cc|cpp|h|cs|kts?|py[cod]|so|dll|dylib|node|class)$/i;
const MARKS: [start: string, Encoding][] = [
  ["fffe0000", "utf-32le"],
  ["0000feff", "utf-32be"],
  ["fffe", "utf-16le"],
  ["feff", "utf-16be"],
];

export function roleOf(path: string, bytes: Buffer): Role {
  if (INSTRUCTIONS.test(path)) return "instructions";
  if (isCode(path, () => bytes) || ALSO_CODE.test(path) || bytes.toString("latin1", 0, 2) === "#!") return "code";
  return isSkillFileName(posix.basename(path)) ? "manifest" : "other";
}

/** Without a byte-order mark, UTF-16 is known by the zero byte beside each ASCII character. */
function encodingOf(bytes: Buffer): Encoding {
  const start = bytes.toString("hex", 0, 16);
  const marked = MARKS.find(([mark]) => start.startsWith(mark))?.[1];
  if (marked) return marked;
  if (/^(?:(?:0[9ad]|[2-7].)00){4}/.test(start)) return "utf-16le";
  return /^(?:00(?:0[9ad]|[2-7].)){4}/.test(start) ? "utf-16be" : "utf-8";
}

export function isBinary(bytes: Buffer): boolean {
  return bytes.includes(0) && encodingOf(bytes) === "utf-8";
}

function fromUtf32(bytes: Buffer, encoding: Encoding): string {
  let text = "";
  for (let at = 0; at + 4 <= bytes.length; at += 4) {
    const point = encoding === "utf-32le" ? bytes.readUInt32LE(at) : bytes.readUInt32BE(at);
    text += point <= 0x10ffff ? String.fromCodePoint(point) : "\ufffd";
  }
  return text;
}

/** Decodes in pieces that end at a line's end where they can, so that a huge file never becomes one string. */
function* decode(bytes: Buffer, encoding: Encoding): Generator<string> {
  const decoder = encoding.startsWith("utf-32") ? undefined : new TextDecoder(encoding, { ignoreBOM: true });
  let carried = "";
  for (let at = 0; at < bytes.length; at += PASSAGE_BYTES) {
    const [piece, isLast] = [bytes.subarray(at, at + PASSAGE_BYTES), at + PASSAGE_BYTES >= bytes.length];
    const read = decoder ? decoder.decode(piece, { stream: !isLast }) : fromUtf32(piece, encoding);
    const text = at === 0 ? read.replace(/^\ufeff/, "") : carried + read;
    const end = isLast ? text.length : text.lastIndexOf("\n") + 1 || text.length - Number(text.endsWith("\r"));
    carried = text.slice(end);
    yield text.slice(0, end).replace(/\r\n?/g, "\n");
  }
}

/** A small file's whole text. */
export function textOf(bytes: Buffer): string {
  return [...decode(bytes, encodingOf(bytes))].join("");
}

export function countLines(text: string, from = 0, to = text.length): number {
  let count = 0;
  for (let at = text.indexOf("\n", from); at >= 0 && at < to; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** Instructions and code are read even if they hold a zero byte, because agents and shells read past one. */
export function* passagesOf(path: string, bytes: Buffer): Generator<Passage> {
  const [role, encoding] = [roleOf(path, bytes), encodingOf(bytes)];
  if (role === "other" && isBinary(bytes)) return;
  // A shell or an agent reads any file as UTF-8, so a file that only starts like UTF-16 must not hide the rest. That
  // second reading drops control bytes, which are halves of ordinary characters in true UTF-16.
  for (const each of new Set<Encoding>([encoding, "utf-8"])) {
    const dropsControls = each !== encoding || (role === "code" && isBinary(bytes));
    let firstLine = 1;
    for (const text of decode(bytes, each)) {
      yield { path, role, firstLine, text: dropsControls ? text.replace(/[^\P{Cc}\n\t]/gu, "\ufffd") : text };
      if (bytes.length > PASSAGE_BYTES) firstLine += countLines(text);
    }
  }
}
