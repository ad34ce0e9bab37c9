/*
 * Judges whether a header, field, variable or flag holds a credential. Some names say so alone, such as `password`. Others,
 * such as `STRIPE_KEY` and `sortKey`, differ only in what they hold, so their value decides.
 */

export const HEADERS = "(?:proxy-)?authorization|(?:set-)?cookie";
/** A quick first test. Every name below contains one of these. */
export const NAME_HINT =
  /auth|cookie|bearer|token|secret|pass|cred|key|session|jwt|pw|salt|pepper|hmac|app_?id|(?<![a-z])(?:pat|pin|otp|sid)\b/i;

/* These patterns match a name as `wordsOf` returns it. */
const PASSWORD =
  /(?:pass_?(?:word|wd|phrase|code)|^sshpass|(?<!^(?:first|second|last|next|one|two|single|multi|render|old))_(?:pass|pwd?))$/;
const CREDENTIAL = new RegExp(
  [
    "(?:token|secret|credentials?|jwt|bearer)$",
    "(?:api|access|secret|private|subscription|signing|encryption|master|account|auth|license|functions)_?key$",
    "(?:^|_)(?:secret_key_base|x_auth|basic_auth|rediscli_auth|authorization|pat)$(?<!^pat)",
    "^(?:set_)?cookie$",
  ].join("|"),
);
/** A pagination cursor grants no access, and a replay needs its value. */
const CURSOR = /(?:page|next|continuation|sync|pagination|progress)_?token$/;
/** Also the shell's `PWD`, a test's verdict and a way to sign in. */
const SHORT_PASSWORD = /^(?:pass|pwd?)$/;
const POSSIBLE =
  /_keys?(?:_\d+)?$|(?:^|_)(?:auth|creds|salt|pepper|hmac|appid|appkey|sid|session|cookies?)$|(?:^|_)(?:tokens?|secrets?|passwords?|api_?keys?)(?:_|$)/;
/** Keys that find or order data, keys that are meant to be seen, and facts about a credential. */
const HARMLESS =
  /(?:^|_)(?:primary|foreign|sort|partition|range|hash|row|cache|idempotency|dedupe?|routing|object|s3|storage|lookup|index|unique|group|issue|project|item|parent|public|pub|publishable|site|host|websocket|start|evaluated)_keys?$|_(?:id|name|type|file|path|dir|url|uri|endpoint|arn|hash|sha\d*|digest|version|env|var|at|count|address)$/;

/** `X-Api-Key`, `xApiKey` and `--x-api-key` all become `x_api_key`. */
const wordsOf = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "_")
    .replace(/^_|_$/g, "");

interface Meaning {
  isPassword: boolean;
  /** Set if the name alone says that it holds a credential. */
  isCertain: boolean;
  /** For a name that may hold one, tests the value. */
  fits?: (value: string) => boolean;
}

const PATH_OR_URL = /^(?:[.~]{0,2}\/[\w./-]*$|[A-Za-z]:\\|[a-z]+:\/\/)|\.[a-z]{2,4}$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Whether a word seems to come from a generator, as a key does and a name, a date or a path does not. */
export function looksRandom(value: string): boolean {
  const head = value.slice(0, 256);
  if (head.length < 12 || /[\s()[\]{}<>]/.test(head) || PATH_OR_URL.test(head)) return false;
  const isMixed = (run: string) => /\d[a-z]|[a-z]\d{3}/i.test(run) || (run.match(/[A-Z]{2}[a-z]/g)?.length ?? 0) > 2;
  return UUID.test(head) || (head.match(/[a-z\d]{10,}/gi) ?? []).some(isMixed);
}

/** Whether a word has letters together with digits or symbols, as a chosen password does. */
export const looksChosen = (value: string): boolean =>
  /^\S{4,256}$/.test(value) && /[a-z]/i.test(value) && /[\d!#%^*@+]/.test(value) && !PATH_OR_URL.test(value);

const isOpaque = (value: string): boolean => looksRandom(value) || (value.length >= 8 && looksChosen(value));

function interpret(name: string): Meaning {
  const words = wordsOf(name);
  const isPassword = PASSWORD.test(words) || /^--?(?:pass|pwd?)$/.test(name);
  const isCertain = isPassword || (CREDENTIAL.test(words) && !CURSOR.test(words)) || /(?:^|:)_auth$/.test(name);
  if (isCertain || HARMLESS.test(words) || CURSOR.test(words)) return { isPassword, isCertain };
  if (SHORT_PASSWORD.test(words)) return { isPassword, isCertain, fits: looksChosen };
  if (/(?:^|_)(?:pin|otp)$/.test(words)) return { isPassword, isCertain, fits: (value) => /^\d{4,12}$/.test(value) };
  // A field named only `key` is the key of a map or a cache.
  if (!POSSIBLE.test(words) && !/^(?:--?key|KEY)$/.test(name)) return { isPassword, isCertain };
  const isVariableOrHeader = /^[A-Z\d_]+$|^[Xx]-/.test(name);
  return { isPassword, isCertain, fits: isVariableOrHeader ? isOpaque : looksRandom };
}

const ORDINARY: Meaning = { isPassword: false, isCertain: false };
const MAX_MEANINGS = 2000;
const meanings = new Map<string, Meaning>();

function meaningOf(name: string): Meaning {
  if (name.length > 80) return ORDINARY;
  const known = meanings.get(name);
  if (known) return known;
  if (meanings.size >= MAX_MEANINGS) meanings.clear();
  const meaning = NAME_HINT.test(name) ? interpret(name) : ORDINARY;
  meanings.set(name, meaning);
  return meaning;
}

/** Whether anything of this name is a credential. */
export const isCredentialName = (name: string): boolean => meaningOf(name).isCertain;

export const isPasswordName = (name: string): boolean => meaningOf(name).isPassword;

/** Whether this value, under this name, is a credential. A small number under a name such as `token` is a count or an index. */
export function isCredential(name: string, value: string | number): boolean {
  const { isPassword, isCertain, fits } = meaningOf(name);
  if (!isCertain) return fits?.(String(value)) ?? false;
  return typeof value === "string" || isPassword || value >= 100_000;
}
