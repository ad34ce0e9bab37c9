import { enclosures, type FileKind } from "./syntax.js";

/**
 * A part of a line to mask. More is masked than is reported, because a wrong guess only makes a snippet less useful.
 */
export interface Secret {
  start: number;
  end: number;
  value: string;
  isPassword: boolean;
}

/** Each repeat is bounded, so that a long line costs time in proportion to its length. */
const ASSIGNMENT = new RegExp(
  [
    /(?<key>(?:pass(?:word|wd|phrase)|pwd|(?<![a-z])pass(?![a-z])|secret|token|credential|(?<=[\w-])key|[_-](?:pat|pw|auth|salt|dsn)(?![a-z])|authorization|cookie)\w{0,24})/,
    /(?:\\?["'`])?\]?(?:\s{0,4}:\s{0,4}&?[a-z][\w |?[\]]{0,30}(?=\s=\s)| string(?= =))?/,
    /(?<operator>\s{0,40}(?::=|=>|[=!]==?|\|\|=|\?\?=|[:=])\s{0,40}|(?<=set_?password)\()/,
    /(?:[\w$.]{1,80} ?(?:\|\||\?\?) ?(?=["'`]))?/,
    /(?:(?:[bru@{]|rb)?(?<quote>"""|'''|\\?["'`]))?/,
  ]
    .map(({ source }) => source)
    .join(""),
  "gi",
);
const PASSWORD_KEY = /^(?:pass(?:word|wd|phrase)|pwd)_?(?:\d*|value|prod|production|dev|test|staging)$/i;
const URL_PASSWORD = /(:\/\/[^\s:/@"'`]{0,128}:)([^\s/"'`]{1,256})@/g;
/** A long run of letters and digits is masked whatever its name, since most keys and tokens have one. */
const RUN = /[\w+/-]{16,}={0,2}/g;
/** Words in camel case, each of which may end in a number: `base64EncodeUtf8Text`. */
const IDENTIFIER = /^[a-z]{0,20}\d{0,3}(?:[A-Z][a-z]{2,20}\d{0,3}){0,12}$/;
const PLACEHOLDER =
  /^(?:\$(?:[A-Z_]+\d?|[a-z_]+|\d)$|\$[{(]|[#%]\{|\{[{%\w]*\}|\{[{%]|<.*>$|%(?:s|\w+%|\(\w+\)s)$|(?:\*+|x{3,}|\.{3}|•+)$|\.{0,2}\/[a-z_/.:-]*$)/;
const LABEL = /^(?:Password(?::?$|\s)|[A-Z].*\s[Pp]assword|\s*\\?$)/;
const NO_VALUE = /^(?:[$!&*|>{[~#=]|(?:null|none|nil|true|false|yes|no|string|str|required)\b)|\(/i;
const BARE_WORD = /[^\s;&"'`]{0,128}/y;
const JOINED = /\s{0,4}[+.]?\s{0,4}(["'`])/y;

function matchAt(pattern: RegExp, line: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(line);
}

function closingQuote(line: string, quote: string, from: number): number {
  let at = from;
  while (at < line.length && !line.startsWith(quote, at)) at += line[at] === "\\" ? 2 : 1;
  return Math.min(at, line.length);
}

function isLiteral(value: string): boolean {
  const head = value.slice(0, 256);
  return !PLACEHOLDER.test(head) && !LABEL.test(head);
}

/** A string that goes on in another, as in `"abc" + "def"`, hides the rest of its line. */
function quoted(line: string, start: number, quote: string, isPassword: boolean): Secret {
  const close = closingQuote(line, quote, start);
  const value = line.slice(start, close);
  const end = matchAt(JOINED, line, close + quote.length) ? line.length : close;
  return { start, end, value, isPassword: isPassword && isLiteral(value) };
}

/** In code a bare word is a variable. It is a value in settings, on a command line and in a connection string. */
function isBareValue(word: string, before: string, operator: string, kind: FileKind, isInCode: boolean): boolean {
  if (NO_VALUE.test(word) || !isLiteral(word)) return false;
  if (isInCode) return /^\d{4,}[,)]?$/.test(word);
  if (kind === "settings") return true;
  return operator === "=" && (kind === "unknown" || /[-;?&_]$/.test(before));
}

function assignedSecrets(line: string, kind: FileKind): Secret[] {
  const secrets: Secret[] = [];
  const enclosureAt = enclosures(line);
  for (const match of line.matchAll(ASSIGNMENT)) {
    const { key = "", operator = "", quote } = match.groups ?? {};
    const start = match.index + match[0].length;
    const before = line.slice(Math.max(0, match.index - 40), match.index);
    const isKey = PASSWORD_KEY.test(key) || (key === "PASS" && before.endsWith("_"));
    const isPassword = isKey && !/(?:\? ?["'`]?|typeof |case ["'`]?)[\w.-]*$/.test(operator === "=" ? "" : before);
    const enclosure = enclosureAt(start - (quote?.length ?? 0));
    if (quote) {
      secrets.push(quoted(line, start, quote, isPassword && enclosure !== quote));
      continue;
    }
    const value = matchAt(BARE_WORD, line, start)?.[0] ?? "";
    const isInCode = enclosure === "" && (kind === "code" || kind === "markup");
    const isValue = isBareValue(value, before, operator, kind, isInCode);
    if (isValue || !isInCode) secrets.push({ start, end: line.length, value, isPassword: isPassword && isValue });
  }
  return secrets;
}

function generatedSecrets(line: string): Secret[] {
  const isGenerated = (run: string) =>
    run.split(/[_/-]/).some((part) => part.length >= 10 && /\d/.test(part) && !IDENTIFIER.test(part));
  return Array.from(line.matchAll(RUN))
    .filter(([value]) => isGenerated(value))
    .map(({ index, 0: value }) => ({ start: index, end: index + value.length, value, isPassword: false }));
}

export function findSecrets(line: string, kind: FileKind): Secret[] {
  const inUrls = Array.from(line.matchAll(URL_PASSWORD), ({ index, 1: user = "", 2: value = "" }) => {
    const start = index + user.length;
    const isPassword = isLiteral(value) && !/^(?:pass(?:word)?|pwd|\$\w+)$/i.test(value);
    return { start, end: start + value.length, value, isPassword };
  });
  return [...assignedSecrets(line, kind), ...inUrls, ...generatedSecrets(line)];
}
