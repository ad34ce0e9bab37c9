import { passwordSpans } from "./credential-flags.js";
import {
  HEADERS,
  isCredential,
  isCredentialName,
  isPasswordName,
  looksChosen,
  looksRandom,
  NAME_HINT,
} from "./credential-names.js";
import { tokenSpans } from "./credential-tokens.js";

/*
 * Recognizes credentials by their context: a header, a URL, a command line, an assignment or a JSON field. Every
 * pattern starts at a fixed word or symbol and has a bounded name, so a search takes linear time.
 *
 * `credential-names.ts` judges the names that these patterns find, `credential-flags.ts` knows the command lines of
 * particular programs, and `credential-tokens.ts` knows the tokens that need no context.
 */

/** Replaces a credential in a record. Unlike a variable's mark, this has no name, because the value cannot be restored. */
export const HIDDEN = "<hidden>";

/** In a URL these short names are credentials too. `key` and `code` also name ordinary things, which are short. */
const PARAMETER_NAME = /^(?:auth|pass|pwd?|sig|sid|session|sessionid)$|signature$/;
const SHORTEST_VALUE: Record<string, number> = { key: 8, code: 16, appid: 16 };
/** Matches a redaction mark, a secret's placeholder, or a reference to a variable. None of them holds a value. */
const PLACEHOLDER =
  /^(?:\w+ )?(?:(?:<|%3C)(?:hidden|secret)(?:-[\da-f]{32})?(?:(?::|%3A)\w+){0,2}(?:>|%3E)|\$[A-Z_][A-Z\d_]*|\$?\{\{?[\w. ]+\}\}?|\{ env: \w+ \})$/;

const NAME = String.raw`[A-Za-z_][\w.-]{0,63}`;
const MARK = String.raw`<(?:hidden|secret)[\w:-]{0,100}>`;
/** A quote, also as it is escaped within JSON or within a shell's quotes. */
const QUOTE = String.raw`(?:'\\''|\\{0,3}["'\x60])`;
const QUOTED = String.raw`'\\''[^'\n]{1,8192}'\\''|\\"[^"\\\n]{0,8192}\\"|"(?:[^"\\\n]|\\.){0,8192}"|'[^'\n]{0,8192}'`;
const WORD = String.raw`${QUOTED}|${MARK}|[^\s"'\x60&;<>]+`;
const OPENING_QUOTE = /^(?:'\\''|\\"|["'])/;
const GAP = String.raw`[ \t]{0,24}`;

function isCredentialParameter(name: string, value: string): boolean {
  const plain = name.toLowerCase().replace(/[^a-z\d]/g, "");
  if (Object.hasOwn(SHORTEST_VALUE, plain)) return value.length >= (SHORTEST_VALUE[plain] as number);
  return isCredential(name, value) || PARAMETER_NAME.test(plain);
}

export function isPlaceholder(value: string): boolean {
  // A replay sends `Bearer <hidden>` where the run sent a token, and both must come out as the same mark.
  if (value.endsWith(` ${HIDDEN}`)) return false;
  return value === "" || (value.length < 200 && PLACEHOLDER.test(value));
}

/** Matches source code that names a credential without containing one: `token=$(…)`, `api_key=getenv(…)`, `cookie: Cookie)`. */
const CODE = /^(?:\$[({]|[A-Za-z_.]+(?:[([]$|\([A-Za-z_.]*[,)]|[,)](?:$|[ ;:])))/;
/** Matches what code and documents put after a name: a type, a keyword, another variable or an expression. */
const NO_VALUE =
  /^(?:(?:str(?:ing)?|bytes|int|number|bool(?:ean)?|any|unknown|object|null|nil|none|undefined|true|false|yes|no|required|optional|missing|invalid|expired|await|new)\b|[$<{[(|>&*!/.-](?![\w!#%^*@+-]{4,}$)|\$\w+$|[A-Za-z_]\w*[([<]|[A-Za-z_]+\??\.[A-Za-z_#]|\/\^|[A-Za-z_]*(?:token|secret|pass(?:word)?|key|credentials?)$)/i;

const isAssigned = (name: string, value: string): boolean => isCredential(name, value) && !CODE.test(value);

/**
 * Judges `name: value` and `name = value` with no quotes, which is a setting in YAML or INI, but is also how code and
 * sentences look. A plain word counts only if it ends the line, and the name starts the line or is a password's.
 */
function isSetting(name: string, value: string, { input, index, 0: whole }: RegExpExecArray): boolean {
  if (!isCredential(name, value) || NO_VALUE.test(value)) return false;
  if (looksChosen(value) || looksRandom(value) || /^\d{4,}$/.test(value)) return true;
  const before = input.slice(Math.max(0, index - 4), index);
  const after = input.slice(index + whole.length, index + whole.length + 4);
  const isFirst = /(?:^|[\n\t"']|[ -] |\\n)$/.test(before);
  return /^(?:$|[\r\n"']|\\n| +#)/.test(after) && /^\w/.test(value) && (isFirst || isPasswordName(name));
}

/** `host:3000/@scope` and `host:5432/db?user=a@b` are a port and a path, although they look like a user and a password. */
function isLogin(scheme: string, login: string): boolean {
  const rest = login.slice(login.indexOf(":") + 1);
  if (/^(?:\$|\{|[\\/])[^@]*\//.test(rest) && (/^[${]/.test(rest) || /^(?:file|https?)$/.test(scheme))) return false;
  return !/^\d{1,5}[/?#,;)]/.test(rest) || !(/^(?:http|ws)s?$/.test(scheme) || /[=,]|\/$/.test(rest));
}

/** `-u 1000:1000`, `-u +%H:%M` and `-u https://host` are other programs' flags. */
export function isLoginArgument(value: string): boolean {
  return /^[\w.@\\-]*:(?!\/\/)./.test(value) && !/^\d+:\d+$/.test(value);
}

interface Context {
  /** A quick first test, which a text must pass to be searched. */
  hint: RegExp;
  /** The groups are the text before the value, the name within that text, and the value. */
  pattern: RegExp;
  accepts(name: string, value: string, match: RegExpExecArray): boolean;
}

function context(hint: RegExp, source: string, accepts: Context["accepts"] = () => true, flags = ""): Context {
  return { hint, pattern: new RegExp(source, `g${flags}`), accepts };
}

/** The contexts in which a value's place marks it. */
const BY_PLACE = [
  // postgres://user:password@host, where the password has characters that a URL should have escaped
  context(
    /@/,
    String.raw`(\b([a-z][a-z\d+]{0,30}):\/\/)([\w.%+~-]{0,128}:[^\s"'\x60@]{1,256}(?:@[^\s"'\x60@/?,]{0,64}){0,3})(?=@[\w[/])`,
    isLogin,
  ),
  // https://token@host. An SSH address such as ssh://git@host names only an account.
  context(/@/, String.raw`(:\/\/())([^\s/?#"'\x60]{1,2048})(?=@)`, (_name, login) => login !== "git"),
  // user:password@tcp(host) for Go, user/password@host:1521/service for Oracle, and user:password@host:port
  context(
    /@/,
    String.raw`((?:(?<![^\s"'=])|thin:|oci:)([A-Za-z_][\w.-]{0,63})[:/])(?!\/\/)([^\s"'\x60]{1,128}?)(?=@(?:(?:tcp|unix)\(|\/[a-z]|(?:\/\/)?[\w.-]{1,128}:\d{2,5}(?![\w.])))`,
    (_name, password) => !password.includes("://"),
  ),
  // ?token=value
  context(/[?&#]\w/, String.raw`([?&#](?:amp;)?(${NAME})=)(${MARK}|[^\s"'\x60&#<>\\]+)`, isCredentialParameter),
  // curl -u user:password
  context(/-u|-proxy-u/, String.raw`((?<!\S)(-u|--user|--proxy-user)[ =]?)(${WORD})`, (_name, login) =>
    isLoginArgument(login),
  ),
  // echo password | docker login --password-stdin
  context(
    /\|/,
    String.raw`(\b(echo|printf) (?:-n |["']?%s(?:\\n)?["']? )?)(${WORD})(?= ?\|[^|;&\n]{0,200}?(?:-stdin\b|--with-(?:api-key|token)|sudo -\w{0,3}S|passwd\b|--passphrase-fd|\bsecrets? (?:put|set|create)|\b(?:login|kinit)\b))`,
    (_name, value) => !CODE.test(value) && !/^(?:y|yes)$/.test(value),
  ),
  context(
    /<<</,
    String.raw`((-stdin|--with-token)\b[^|;&\n<]{0,200}<<< ?)(${WORD})`,
    (_name, value) => !CODE.test(value),
  ),
  // smtp.login("user", "value"), reader.decrypt("value"), and `user = "user:value"` in `.curlrc`
  context(
    /(?:login|authenticate|decrypt)\(/,
    String.raw`(\b((?:login|authenticate)\((?:${QUOTED}|\w{1,40}), ?|(?:decrypt|authenticate)\())(${QUOTED})(?=\))`,
  ),
  context(/user ?=/, String.raw`(\b(user) ?= ?)(${QUOTED})`, (_name, login) => isLoginArgument(login)),
  // IDENTIFIED BY 'password', WITH PASSWORD 'password'
  context(
    /identified|password ['"\\]/i,
    String.raw`(\b(identified(?: with \w{1,40})? by|(?:with|login|encrypted|(?:user|role) \S{1,64}) password) )(${QUOTED})`,
    undefined,
    "i",
  ),
];

/** The contexts in which a value's name marks it. */
const BY_NAME = [
  // "password": "value", also within another JSON text
  context(/"\s?:/, String.raw`("(${NAME})"\s?:\s?")(?!")([^"\\\n]*(?:\\.[^"\\\n]*){0,1000})(?=")`, isCredential),
  context(/\\"/, String.raw`(\\"(${NAME})\\"\s?:\s?\\")([^"\\\n]+)`, isCredential),
  // apiKey: "value", api_key = 'value', environ['TOKEN'] = 'value', token: str = "value"
  context(
    /[:=>\s]\\?["']/,
    String.raw`((?<![\w-]|\w\.)(${NAME})${QUOTE}?\]?(?:: ?[A-Za-z]{3,6}(?= =))?${GAP}(?::=|=>|[:=])${GAP})(${QUOTED})`,
    // In `"Password: " + name + "!"`, the first quote after the name closes a text.
    (name, value) => isAssigned(name, value) && !/^(?:[\s,;)]|<[\w -]+>$|\*+$)/.test(value),
  ),
  // ["Authorization", "value"], setHeader("X-Api-Key", "value"), setPassword("value"), auth=("user", "value")
  context(
    /["'],/,
    String.raw`([[(]\s?["'](${NAME})["'],\s?)(${QUOTED})(?=\s?[\])])`,
    (name, value) =>
      isCredential(name, value) && (/^\w+$/.test(name) ? /\W|\d/.test(value) : true) && !isCredentialName(value),
  ),
  context(/\(["']/, String.raw`(\b(?:set|with)_?(${NAME})\()(${QUOTED})`, isCredential),
  context(/auth/i, String.raw`(((?:\bauth ?= ?|BasicAuth)\()(?:${QUOTED}), ?)(${QUOTED})`),
  // <password>value</password>
  context(/<\//, String.raw`(<(${NAME})>)([^<\n]{1,8192})(?=<\/\2>)`, isCredential),
  // Authorization: value, up to the end of the line or of the quoted argument
  context(
    /:/,
    String.raw`((?<![\w-])(${HEADERS}|x-[\w-]{1,60}|api-?key|private-token):[ \t]{0,8})((?![\s"'])(?:="[^"\n]{0,8192}"|[^\r\n"'\x60\\]){1,8192})`,
    (name, value) => isAssigned(name, value) && (/[- ]/.test(name + value) || !NO_VALUE.test(value)),
    "i",
  ),
  context(/Bearer /, String.raw`(\b(Bearer) )([\w.~+/-]{8,}=*)`, (_name, token) => /[\d_-]|.[A-Z]/.test(token)),
  // Server=host;Pwd=any text;
  context(
    /;/,
    String.raw`(; ?(Pwd|PWD|Password)=)(\{[^}\n]{1,256}\}|[^;"'\n/$][^;"'\n]{0,255}(?=;)|[^\s;"'/$][^\s;"']{0,255})`,
    (_name, value) => !CODE.test(value),
  ),
  // --password=value, API_TOKEN=value, and a form's first field
  context(/=/, String.raw`((?<![\w.-])(-{0,2}${NAME})=)(?![=>])(${WORD})`, isAssigned),
  // password: value, api_key = value, and any other header
  context(
    /:|= /,
    String.raw`((?<![\w./@-])(${NAME})(?:["']?:(?!:)${GAP}|[ \t]{1,24}=[ \t]{1,8}))(${MARK}|[^\s"'\x60\\]{0,8192}[^\s"'\x60\\,;)}])`,
    isSetting,
  ),
  // --token value
  context(
    /-/,
    String.raw`((?<!\S)(--?${NAME})[ \t]{1,8})(?!-)(${WORD})`,
    (name, value) => isCredential(name, value) && !/^--?no-/.test(name),
  ),
  // aws configure set aws_secret_access_key value
  context(
    /set|config|ENV/,
    String.raw`(\b(?:set(?:x|env)?|config|ENV)(?: --?[a-z]{1,12}){0,3} (?!set )["']?([\w./:@-]{1,80})["']? )(?!-)(${WORD})`,
    (name, value) => isAssigned(name, value) && (/[_.:-]|[A-Z]/.test(name) || looksChosen(value)),
  ),
  // A name and a generated value, as in `.netrc` or a sentence
  context(
    / /,
    String.raw`((?<![\w./-])(${NAME}) (?:is )?["']?)([\w+/=.~!#%^*@-]{5,8192}[\w=!])`,
    (name, value) =>
      isCredentialName(name) &&
      (looksRandom(value) || (isPasswordName(name) && /[a-z]\d/i.test(value) && looksChosen(value))),
  ),
];

type Found = (value: string) => void;

function hideSpans(text: string, spans: [number, number][], found: Found): string {
  let [hidden, from] = ["", 0];
  for (const [start, end] of spans) {
    const value = text.slice(start, end);
    if (isPlaceholder(value) || CODE.test(value)) continue;
    found(value);
    hidden += text.slice(from, start) + HIDDEN;
    from = end;
  }
  return hidden + text.slice(from);
}

function hideIn(text: string, { hint, pattern, accepts }: Context, found: Found): string {
  if (!hint.test(text)) return text;
  let [hidden, from] = ["", 0];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const [, before = "", name = "", written = ""] = match;
    const quote = OPENING_QUOTE.exec(written)?.[0] ?? "";
    const value = written.slice(quote.length, written.length - quote.length);
    const start = match.index + before.length + quote.length;
    if (!accepts(name, value, match) || isPlaceholder(value)) {
      // A rejected match may still contain a credential, so the search continues from the start of its value.
      if (value.length <= 2048) pattern.lastIndex = Math.max(start - 1, match.index + 1);
      continue;
    }
    found(value);
    hidden += text.slice(from, start) + HIDDEN;
    from = start + value.length;
  }
  return hidden + text.slice(from);
}

const PLACE_HINT = new RegExp(BY_PLACE.map(({ hint }) => hint.source).join("|"), "i");

/** Returns the text with a mark in place of each credential, and calls `found` with each value. */
export function hideByPattern(text: string, found: Found): string {
  let result = hideSpans(text, passwordSpans(text), found);
  if (PLACE_HINT.test(result)) for (const each of BY_PLACE) result = hideIn(result, each, found);
  if (NAME_HINT.test(result)) for (const each of BY_NAME) result = hideIn(result, each, found);
  return hideSpans(result, tokenSpans(result), found);
}

function percentDecoded(text: string): string {
  return new URLSearchParams(`v=${text.replaceAll("&", "%26").replaceAll("+", "%2B")}`).get("v") ?? text;
}

/** The parts of a credential that may turn up by themselves: a scheme's token, a login's password, each cookie's value. */
export function partsOf(credential: string): string[] {
  const [, scheme, token] = /^(\w+) +(\S+)$/.exec(credential) ?? [];
  const login = token && /^basic$/i.test(scheme ?? "") ? Buffer.from(token, "base64").toString() : credential;
  const password = /^[^\s:]*:(\S+)$/.exec(login)?.[1];
  // Some services take a key as the user, with no password.
  const user = /^([^\s:]{8,}):$/.exec(login)?.[1];
  const cookies = credential
    .split(/; ?/)
    .flatMap((pair) => /^(?!path=|domain=|expires=|max-age=|samesite=)[\w.-]+=(\S{8,})$/i.exec(pair)?.[1] ?? []);
  const parts = [credential, token, password, user, ...cookies].filter((part) => part !== undefined);
  return parts.flatMap((part) => (part.includes("%") ? [part, percentDecoded(part)] : part));
}
