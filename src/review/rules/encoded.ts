import { isUtf8 } from "node:buffer";
import type { Passage } from "../content.js";
import { quote } from "../finding.js";
import { lineAround, type Match, matchesOf } from "../rule.js";
import { PIPED_TO_RUN } from "./commands.js";

const DECODES_AND_RUNS = new RegExp(
  [
    String.raw`\b(?:base64 (?:-[dD]|--decode)|xxd -r|openssl (?:enc|base64) .{0,40}-d)\b.{0,200}?${PIPED_TO_RUN}`,
    String.raw`\b(?:eval|sh -c) ["']?\$\(.{0,300}?\bbase64 (?:-[dD]|--decode)`,
    String.raw`(?<![\w.])(?:exec|eval|Function|os\.system)\([\w.( ]{0,60}?(?:b(?:64|32|85)decode|atob|fromhex|unhexlify|decompress|marshal\.loads|fromCharCode|Buffer\.from)\(`,
    String.raw`\b(?:[Pp]ower[Ss]hell|pwsh)\b.{0,80} -[eE](?:nc|ncoded[cC]ommand)? [A-Za-z0-9+/]{16}`,
  ].join("|"),
  "g",
);
/** The start of base64 or hex, or a run of `\x` escapes. */
const ENCODED = /(?<![\w+/-])[\w+/-]{40}|(?:\\x[0-9a-fA-F]{2}){20}/;
/** Data that decodes to no text is reported from this many bytes. Hashes, keys and signatures are shorter. */
const OPAQUE_BYTES = 600;
const MEDIA_URL = /data:(?:image|font|audio|video|application\/(?:x-)?font)[\w/.+;=-]{0,60},$/;

/** Finds where a run ends. Base64 goes on in the next line where it is wrapped at the usual widths. */
function endOfRun(text: string, start: number): number {
  const stop = text[start] === "\\" ? /[^\\x0-9a-fA-F]/g : /[^\w+/-]/g;
  for (let from = start; ; ) {
    stop.lastIndex = from;
    const end = stop.exec(text)?.index ?? text.length;
    if (text[end] !== "\n" || ![60, 64, 76].includes(end - from)) return end;
    from = end + 1;
  }
}

function describe(run: string, before: string): string | undefined {
  const digits = run.replace(/\\x|\n/g, "");
  const isHex = !/[^0-9a-f]/i.test(digits);
  const bytes = Buffer.from(digits, isHex ? "hex" : "base64");
  const start = bytes.toString("utf8", 0, 2000);
  const isProse = isUtf8(bytes) && /\S\s+\S+\s+\S/.test(start) && !/[^\P{Cc}\n\r\t]/u.test(start);
  const isMedia = MEDIA_URL.test(before) && (!isProse || /^\s*<(?:svg|\?xml)/.test(start));
  if (isMedia) return undefined;
  if (isProse) return `${isHex ? "Hex" : "Base64"} here decodes to ${quote(start)}.`;
  // A rule of dashes, or a long name, uses few of the alphabet's characters.
  const isDense = new Set(digits.slice(0, 2000)).size >= (isHex ? 12 : 40);
  return bytes.length >= OPAQUE_BYTES && isDense
    ? `This is ${bytes.length} bytes of encoded data: ${quote(`${digits.slice(0, 32)}…`)}.`
    : undefined;
}

export function* encodedPayloads({ text, role }: Passage): Generator<Match> {
  if (role === "other") return;
  if (/base64|xxd|openssl|exec\(|eval\(|Function\(|system\(|[sS]hell|pwsh/.test(text))
    yield* matchesOf(
      text,
      DECODES_AND_RUNS,
      ({ index }) => `This decodes something and runs it: ${quote(lineAround(text, index))}.`,
    );
  const search = new RegExp(ENCODED, "g");
  for (let found = search.exec(text); found; found = search.exec(text)) {
    const at = found.index;
    search.lastIndex = endOfRun(text, at);
    const evidence = text.slice(at, search.lastIndex);
    const message = describe(evidence, text.slice(Math.max(0, at - 100), at));
    if (message) yield { at, message, evidence };
  }
}
