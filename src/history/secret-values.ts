import { isUtf8 } from "node:buffer";
import { isCredentialName } from "./credential-names.js";

/* Takes a secret file's content apart, into the strings that a program might print. */

export interface SecretValue {
  value: string;
  isCredential: boolean;
}

/** The texts that a program may take the bytes for: UTF-16 as Windows writes it, UTF-8, or else also Latin-1. */
export function decodingsOf(content: Uint8Array): string[] {
  const bytes = Buffer.from(content);
  const pairs = () => Buffer.from(bytes.subarray(0, bytes.length & ~1));
  const isLittle = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[1] === 0 && bytes[3] === 0);
  const isBig = (bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[2] === 0);
  const wide = isLittle || isBig ? [(isLittle ? pairs() : pairs().swap16()).toString("utf16le")] : [];
  return [...wide, bytes.toString(), ...(isUtf8(bytes) ? [] : [bytes.toString("latin1")])];
}

const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

/** What follows a name, as each kind of reader takes it: with or without its quotes, its escapes and a comment. */
function readingsOf(rest: string): string[] {
  const quote = /^["'`]/.exec(rest)?.[0];
  if (!quote) return [rest, ...[/\s[#;]/, /#/].map((comment) => rest.split(comment, 1).join("").trim())];
  let end = 1;
  while (end < rest.length && rest[end] !== quote) end += rest[end] === "\\" ? 2 : 1;
  const ends = [end, rest.indexOf(quote, 1), rest.lastIndexOf(quote)].filter((at) => at > 0);
  return [...new Set(ends)].flatMap((at) => {
    const inner = rest.slice(1, at);
    const unescaped = inner.replace(/\\(.)/g, (_escape, character: string) => ESCAPES[character] ?? character);
    return [inner, inner.replaceAll("'\\''", "'").replaceAll("''", "'"), ...unescaped.split("\n")];
  });
}

/** The strings to hide from a secret file: its whole text, each line, and each value that follows a name or is in quotes. */
export function valuesOfFile(text: string): SecretValue[] {
  const values = [{ value: text.trim(), isCredential: true }];
  for (const line of text.split(/[\r\n]/).map((each) => each.trim())) {
    // The second is the last line of a quoted value that has several.
    for (const value of [line, line.split(/["'`]/, 1).join("")])
      if (value === line || !/[=:]\s?$/.test(value.replace(/(?<=[A-Za-z\d+/]{16})==?$/, "")))
        values.push({ value, isCredential: false });
    const [, name = "", rest = ""] =
      /^(?:(?:export|set|-)\s{1,8})?["']?([^\s=:"']{1,200})["']?\s*[=:]\s*(\S.*)$/.exec(line) ?? [];
    const isCredential = isCredentialName(name) || /key|pass|pin|pwd/i.test(name);
    for (const value of readingsOf(rest)) values.push({ value, isCredential });
    // JSON on one line. A string followed by a colon is a key, and is not hidden.
    for (const [, quoted = "", colon] of line.matchAll(/"([^"\\]*(?:\\.[^"\\]*){0,1000})"(\s?:)?/g)) {
      const lines = colon ? [] : [quoted, ...quoted.replace(/\\(["\\/])/g, "$1").split("\\n")];
      for (const each of lines) values.push({ value: each, isCredential: false });
    }
    // .pgpass and .netrc
    const last = /^(?:[^:]*:){4}(.+)$/.exec(line)?.[1] ?? /(?:^|\s)password\s+(\S+)/.exec(line)?.[1];
    if (last) values.push({ value: last, isCredential: true });
  }
  return values;
}
