/*
 * Decides whether a file of settings holds a credential. It reads the text and parses nothing, so one set of rules covers JSON,
 * TOML, YAML, properties and PHP, as well as comments and a file with a syntax error. Every repetition is bounded.
 */

/** A name and its value: `"a": "b"`, `a = 'b'`, `define('a', 'b')`, `"--a", "b"`, `--a b`, `a: b` and `a=b`. */
const PAIRS = [
  /(?<![\w.-])([\w.-]{1,80})\\?["']?[ \t]{0,40}[:=]\s{0,40}\\?(?:"([^"\n]{0,4096})|'([^'\n]{0,4096})|([^\s"'&;,]{1,4096}))/g,
  /(?:define\(\s{0,8}["']|["']--?)([\w-]{1,80})["']\s{0,40},\s{0,80}["']([^"'\n-][^"'\n]{0,4096})/g,
  /(?<![\w-])--([\w-]{1,80})(?: |\r?\n\s{0,40}- )([^\s"'-][^\s"']{0,4096})/g,
];
const CREDENTIAL_NAME =
  /(?:token|secret|password|passwd|passphrase|credentials?|authorization|cookie|apikey|connection_?strings?|(?:^|_)(?:pass|pwd|pat|auth|auth_ident|dsn|jwt|bearer|salt|sig|keys?|key_data|webhook(?:_url)?))$/;
/** In an editor's settings, `key` alone is a key of the keyboard or of a table. */
const PLAIN_NAME = /^keys?$|(?:env|public|publishable|project|sort|cache|primary|modifier)_keys?$/;
/** A variable that the program fills in: `${A}`, `${env:A}`, `$A`, `%A%`, `{env:A}` or `{{ a }}`. A default after `:-` is a value. */
const REFERENCE =
  /\$?\{\{[^}]{0,200}\}\}|\$\{(?![^}]{0,200}:-[^}])[^}]{0,200}\}?|\$\(|\$[A-Z_a-z]\w*$|%\w+%|\{(?:env|file):[^}]{0,200}\}/g;
/** A switch, a path, code, or a text that asks to be replaced. */
const NO_VALUE =
  /^(?:(?:bearer|basic|token)?\W*|(?:true|false|null|none)\W*|oauth2?|\d|<.*>|x{3,}|(?:bearer )?<?your[-_ ].*|.*[-_ ]here|(?:~|\.{1,2}|[a-z]:)[\\/].*|\/.*\.\w+|.*\.(?:json|pem)|\w+\(.*)$/i;
/** A range of versions, as beside a package called `next-auth`. */
const VERSION =
  /^(?:(?:[\^~]|[<>]=?) ?\d{1,4}(?:\.[\dx*]{1,4}){0,2}(?:-[a-z]{1,8}[.\d]{0,8})?(?: [-|<>=^~\d.x ]{1,60})?|\d{1,3}(?:\.\d{1,3}\.\d{1,3}|(?:\.\d{1,3})?\.x))$/;
/** A password may look like this too, so it counts as a variable's name only in data, or under a key that takes one. */
const VARIABLE_NAME = /^[A-Z]{1,30}\d{0,2}(?:_(?:[A-Z]{1,30}\d{0,2}|\d{1,2})){1,10}$/;
/** In a script, an unquoted value after a space is an expression. */
const EXPRESSION = /[:=][ \t]{1,40}[^\s"'].*/g;
/** A quoted text that a script fills in, or the code that follows a prompt such as `"Password: "`. */
const COMPUTED = /^[$%]|\$[({]|[\s`[]/;
const BEARER = /\bBearer [\w.~+/-]{16}/;
/** The name of a package's script, such as `test:auth:watch`, which is no pair. */
const SCRIPT_NAME = /(?<=\b(?:run|yarn|pnpm|rake|task) )[a-z][a-z\d-]{0,40}(?::[a-z][a-z\d-]{0,20}){1,5}(?![\w=@-])/g;
const URL_LOGIN = /:\/\/[^\s/:@"']{0,200}:([^\s/@"']{1,400})@|https?:\/\/([^\s/:@"']{8,400})@/g;
/** The prefixes that services give their keys, and a private key. */
const KNOWN_KEY =
  /(?<![\w-])(?:(?:sk|xox[a-z]|glpat)-|(?:gh[opsu]|github_pat|[sr]k_live|ntn|sbp|hf)_|AKIA|AIza|ya29\.|eyJ)(?=[\w-]{0,200}[\dA-Z])[\w-]{16}[\w.-]{0,4096}|PRIVATE KEY-----/g;
/** A long run of letters and digits, as a whole value or as a part of a URL's path. */
const RANDOM =
  /(?:["'=](?:[A-Za-z]{1,12}[-_]){0,3}|https?:\/\/[^\s"'@]{1,200}\/)(?=[A-Za-z]{0,40}\d)(?=\d{0,40}[A-Za-z])([A-Za-z\d]{24,400})={0,2}["'/]/g;
const LOGIN_FLAG = /(?<![\w-])(?:-u|--user)(?: |",\s{0,80}")[a-z][\w.@-]{0,80}:([^\s"$/][^\s"]{0,400})/gi;

function isLiteral(value: string): boolean {
  const rest = value.replace(/\\$/, "").replace(REFERENCE, "").trim();
  return !NO_VALUE.test(rest) && !VERSION.test(rest);
}

/** The values of the pairs that pass the test, which gets each name in snake case. */
function valuesOfPairs(whole: string, test: (name: string, value: string) => boolean): string[] {
  const text = whole.replace(SCRIPT_NAME, "script");
  const found: string[] = [];
  for (const pattern of PAIRS) {
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const [, written = "", ...values] = match;
      const name = written.replace(/(?<=[a-z])(?=[A-Z])|[.-]/g, "_").toLowerCase();
      if (test(name, values.join(""))) found.push(values.join(""));
      // A value may hold pairs of its own, as a command line or a URL does.
      pattern.lastIndex = match.index + match[0].indexOf(written) + written.length;
    }
  }
  return found;
}

const captured = (text: string, pattern: RegExp): string[] =>
  Array.from(text.matchAll(pattern), ([all, ...parts]) => parts.join("") || all);
const knownForms = (text: string): string[] => [
  ...captured(text, KNOWN_KEY),
  ...captured(text, URL_LOGIN).filter(isLiteral),
];

function isCredentialSetting(name: string, value: string): boolean {
  const isPlain = PLAIN_NAME.test(name) && (!/^[\w-]{16,}$/.test(value) || VARIABLE_NAME.test(value));
  return CREDENTIAL_NAME.test(name) && !isPlain && isLiteral(value);
}

/** For a file that programs read their settings from, where a value under a credential's name is one. */
export function credentialsInSettings(text: string): string[] {
  return [
    knownForms(text),
    captured(text, LOGIN_FLAG),
    captured(text, RANDOM),
    valuesOfPairs(text, isCredentialSetting),
  ].flat();
}

export const settingsHoldCredential = (text: string): boolean => credentialsInSettings(text).length > 0;

/** A script may handle credentials without holding one, so only a value that it spells out counts. */
export function scriptHoldsCredential(text: string): boolean {
  const isSpelled = (name: string, value: string) => isCredentialSetting(name, value) && !COMPUTED.test(value);
  return (
    knownForms(text).length > 0 ||
    BEARER.test(text) ||
    valuesOfPairs(text.replace(EXPRESSION, ""), isSpelled).length > 0
  );
}

/** Yarn has two settings for a login, and a registry's URL may hold a token. The rest of its file names packages and commits. */
export function yarnHoldsCredential(text: string): boolean {
  const isCredential = (name: string, value: string) =>
    /^npm_auth_(?:token|ident)$/.test(name)
      ? isLiteral(value)
      : /^npm_\w*registry/.test(name) && captured(`${value}/`, RANDOM).length > 0;
  return knownForms(text).length > 0 || valuesOfPairs(text, isCredential).length > 0;
}

/** The sections of Composer's `auth.json`. */
const COMPOSER =
  /"(?:http-basic|bearer|(?:github|gitlab|bitbucket)-(?:oauth|token))"\s{0,8}:\s{0,8}\{\s{0,80}"[^"\s]{1,200}\./;
const DATA_NAME = /(?:token|secret|password|(?:api|access|private|secret)_?key|^access|^refresh)$/;
/** Words in any language, such as a label in a translation. */
const WORDS = /[^!-~]|^[A-Za-z]{1,30}\W{0,3}$|^[A-Z][A-Za-z]*(?:[-'/][A-Za-z]+)+\W{0,3}$|^\W|^[@$]\w*[:(]/;
/** The name or the value of a design token or a message, such as `color.blue.500` or `16px`. */
const IDENTIFIER = /^[a-z][A-Za-z]*(?:[-_./:](?:[A-Za-z]+|\d{1,4}[a-z]{0,2}))+$|^[\d.]{1,6}[a-z%]{0,3}$/;

/** For a file that may as well hold translations or design tokens, so that the value too must look like a credential. */
export function dataHoldsCredential(text: string): boolean {
  const isCredential = (name: string, value: string) => {
    if (!DATA_NAME.test(name) || value.length < 6 || WORDS.test(value) || !isLiteral(value)) return false;
    // An error's code, or the variable that Kubernetes names with `secretKey`.
    if (VARIABLE_NAME.test(value)) return false;
    return /^(?:access|refresh|client|api|private)_/.test(name) || !IDENTIFIER.test(value);
  };
  return knownForms(text).length > 0 || COMPOSER.test(text) || valuesOfPairs(text, isCredential).length > 0;
}
