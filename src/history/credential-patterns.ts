import { passwordSpans } from "./credential-flags.js";

/*
 * Recognizes credentials by their context: a header, a URL, a command line, an assignment or a JSON field. Every
 * pattern starts at a fixed word or symbol and has a bounded name, so a search takes linear time.
 */

/** Replaces a credential in a record. Unlike a variable's mark, this has no name, because the value cannot be restored. */
export const HIDDEN = "<hidden>";

const HEADERS = "(?:proxy-)?authorization|(?:set-)?cookie";
const HEADER = new RegExp(`^(?:${HEADERS})$`, "i");
const CREDENTIAL_NAME =
  /(?:token|secret|password|passwd|passphrase|credentials?|(?:api|access|secret|private|subscription|signing)key|jwt)$/;
/** `DB_PASS`, `MYSQL_PWD` and `--pass`, but not `bypass` or the shell's `PWD`. */
const SHORT_NAME = /^(?:--?|[A-Z\d_]+_)(?:pass|pwd|PASS|PWD)$|^(?:SSHPASS|REDISCLI_AUTH)$/;
/** A pagination cursor grants no access, and a replay needs its value. */
const CURSOR_NAME = /(?:page|next|continuation|sync|pagination)token$/;
/** In a URL these short names are credentials too. `key` and `code` also name ordinary things, which are short. */
const PARAMETER_NAME = /^(?:auth|pass|pwd|sig|sid|session|sessionid)$|signature$/;
const SHORTEST_VALUE: Record<string, number> = { key: 8, code: 16 };
/** Matches a redaction mark, a secret's placeholder, or a reference to a variable. None of them holds a value. */
const PLACEHOLDER =
  /^(?:\w+ )?(?:(?:<|%3C)(?:hidden|secret)(?:-[\da-f]{32})?(?:(?::|%3A)\w+){0,2}(?:>|%3E)|\$[A-Z_][A-Z\d_]*|\$?\{\{?[\w. ]+\}\}?|\{ env: \w+ \})$/;

const NAME = String.raw`[A-Za-z_][\w.-]{0,63}`;
const MARK = String.raw`<(?:hidden|secret)[\w:-]{0,100}>`;
const QUOTED = String.raw`"[^"\n]{0,8192}"|'[^'\n]{0,8192}'`;
const WORD = String.raw`${QUOTED}|${MARK}|[^\s"'\x60&;<>]+`;
/** A quick first test. Most texts contain none of these, and skip the slower patterns. */
const HINT = /:\/\/|[?&]\w|auth|cookie|bearer|token|secret|pass|credential|key|session|jwt|pwd|curl /i;

const plainName = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, "");

/** Whether a header, field, variable or flag of this name holds a credential. */
export function isCredentialName(name: string): boolean {
  if (name.length > 64 || !HINT.test(name)) return false;
  const plain = plainName(name);
  return HEADER.test(name) || SHORT_NAME.test(name) || (CREDENTIAL_NAME.test(plain) && !CURSOR_NAME.test(plain));
}

function isCredentialParameter(name: string, value: string): boolean {
  const plain = plainName(name);
  if (Object.hasOwn(SHORTEST_VALUE, plain)) return value.length >= (SHORTEST_VALUE[plain] as number);
  return isCredentialName(name) || PARAMETER_NAME.test(plain);
}

export function isPlaceholder(value: string): boolean {
  // A replay sends `Bearer <hidden>` where the run sent a token, and both must come out as the same mark.
  if (value.endsWith(` ${HIDDEN}`)) return false;
  return value === "" || (value.length < 200 && PLACEHOLDER.test(value));
}

/** Matches source code that names a credential without containing one: `token=$(…)`, `api_key=getenv(…)`, `cookie: Cookie)`. */
const CODE = /^(?:\$[({]|[A-Za-z_.]+(?:[([]$|\([A-Za-z_.]*[,)]|[,)](?:$|[ ;:])))/;
const isAssigned = (name: string, value: string): boolean => isCredentialName(name) && !CODE.test(value);

/** The groups of each pattern are the text before the value, the name within that text, and the value. */
const PATTERNS: [RegExp, (name: string, value: string) => boolean][] = [
  // https://user:password@host. An SSH address such as ssh://git@host names only an account.
  [/(:\/\/())([^\s/?#"'`]{1,2048})(?=@)/g, (_name, login) => login !== "git"],
  // ?token=value
  [new RegExp(String.raw`([?&#](?:amp;)?(${NAME})=)(${MARK}|[^\s"'\x60&#<>\\]+)`, "g"), isCredentialParameter],
  // "password": "value", also as Python and JavaScript print it, and as a pair in a list of headers
  [new RegExp(String.raw`("(${NAME})"\s?:\s?")([^"\\\n]*(?:\\.[^"\\\n]*){0,1000})(?=")`, "g"), isCredentialName],
  [new RegExp(String.raw`(\\"(${NAME})\\"\s?:\s?\\")([^"\\\n]+)`, "g"), isCredentialName],
  [new RegExp(String.raw`((?<![\w.-])(${NAME})'?: ')([^'\n]+)(?=')`, "g"), isCredentialName],
  [new RegExp(String.raw`(\[\s?["'](${HEADERS})["'],\s?["'])([^"'\n]+)`, "gi"), () => true],
  // Authorization: value, up to the end of the line or of the quoted argument
  [
    new RegExp(
      String.raw`((?<![\w-])(${HEADERS}|x-[\w-]{1,60}|api-?key|private-token):[ \t]{0,8})((?![\s"'])(?:="[^"\n]{0,8192}"|[^\r\n"'\x60\\]){1,8192})`,
      "gi",
    ),
    isAssigned,
  ],
  [/(\b(Bearer) )([\w.~+/-]{8,}=*)/g, (_name, token) => /[\d_-]|.[A-Z]/.test(token)],
  // --password=value, API_TOKEN=value, and a form's first field
  [new RegExp(String.raw`((?<![\w.])(${NAME})=)(?!=)(${WORD})`, "g"), isAssigned],
  // --token value
  [
    new RegExp(String.raw`((?<!\S)--?(${NAME})[ \t]{1,8})(?!-)(${WORD})`, "g"),
    (name) => isCredentialName(name) && !name.startsWith("no-"),
  ],
  // --pass value, --pwd=value
  [new RegExp(String.raw`((?<!\S)(--(?:pass|pwd))(?:=|[ \t]{1,8}))(?!-)(${WORD})`, "g"), () => true],
  // curl -u user:password
  [
    new RegExp(String.raw`((?<!\S)(-u|--user|--proxy-user)[ =]?)(${WORD})`, "g"),
    (_name, login) => isLoginArgument(login),
  ],
];

/** `-u 1000:1000`, `-u +%H:%M` and `-u https://host` are other programs' flags. */
export function isLoginArgument(value: string): boolean {
  return /^[\w.@\\-]*:(?!\/\/)./.test(value) && !/^\d+:\d+$/.test(value);
}

function hidePasswordFlags(text: string, found: (value: string) => void): string {
  let [hidden, from] = ["", 0];
  for (const [start, end] of passwordSpans(text)) {
    const value = text.slice(start, end);
    if (isPlaceholder(value) || CODE.test(value)) continue;
    found(value);
    hidden += text.slice(from, start) + HIDDEN;
    from = end;
  }
  return hidden + text.slice(from);
}

/** Returns the text with a mark in place of each credential, and calls `found` with each value. */
export function hideByPattern(text: string, found: (value: string) => void): string {
  let result = hidePasswordFlags(text, found);
  if (!HINT.test(result)) return result;
  for (const [pattern, isCredential] of PATTERNS) {
    // A rejected match may still contain a credential, so the search continues from the start of its value.
    let [hidden, from] = ["", 0];
    pattern.lastIndex = 0;
    for (let match = pattern.exec(result); match; match = pattern.exec(result)) {
      const [, before = "", name = "", written = ""] = match;
      const quote = /^["']/.exec(written)?.[0] ?? "";
      const value = quote ? written.slice(1, -1) : written;
      const start = match.index + before.length + quote.length;
      if (isPlaceholder(value) || !isCredential(name, value)) {
        if (value.length <= 2048) pattern.lastIndex = Math.max(start - 1, match.index + 1);
        continue;
      }
      found(value);
      hidden += result.slice(from, start) + HIDDEN;
      from = start + value.length;
    }
    result = hidden + result.slice(from);
  }
  return result;
}

function percentDecoded(text: string): string {
  return new URLSearchParams(`v=${text.replaceAll("&", "%26").replaceAll("+", "%2B")}`).get("v") ?? text;
}

/** The parts of a credential that may turn up by themselves: a scheme's token, a login's password, each cookie's value. */
export function partsOf(credential: string): string[] {
  const [, scheme, token] = /^(\w+) +(\S+)$/.exec(credential) ?? [];
  const login = token && /^basic$/i.test(scheme ?? "") ? Buffer.from(token, "base64").toString() : credential;
  const password = /^[^\s:]*:(\S+)$/.exec(login)?.[1];
  const cookies = credential
    .split(/; ?/)
    .flatMap((pair) => /^(?!path=|domain=|expires=|max-age=|samesite=)[\w.-]+=(\S{8,})$/i.exec(pair)?.[1] ?? []);
  const parts = [credential, token, password, ...cookies].filter((part) => part !== undefined);
  return parts.flatMap((part) => (part.includes("%") ? [part, percentDecoded(part)] : part));
}

/** The strings to hide from a secret file: its whole text, each line, and each value that follows a name or is in quotes. */
export function valuesOfFile(text: string): { value: string; isCredential: boolean }[] {
  const values = [{ value: text.trim(), isCredential: true }];
  for (const line of text.split(/\r?\n/).map((each) => each.trim())) {
    values.push({ value: line, isCredential: false });
    const [, name = "", rest = ""] = /^(?:export |- )?["']?([^\s=:"']{1,200})["']?\s*[=:]\s*(.+)$/.exec(line) ?? [];
    const value = /^"(.*)",?$|^'(.*)'$/.exec(rest)?.slice(1).join("") ?? rest.replace(/\s#.*/, "").trim();
    values.push({ value, isCredential: isCredentialName(name) || /key|pass|pin|pwd/i.test(name) });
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
