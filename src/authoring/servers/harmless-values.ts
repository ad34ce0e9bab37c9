import { isCredentialName } from "../../history/credential-names.js";
import { hideByPattern } from "../../history/credential-patterns.js";

/*
 * Says which words of a server's command line may be written in a manifest or a lock file, which are shared. A password
 * can look like anything, so this lists what is known to be harmless, and every other word is taken for a credential.
 */

const CREDENTIAL_FLAG = /(?:key|auth|pass|pwd?|pat|pin|otp|bearer|login|cred|header|^-[kpPH])s?$/i;
/** `-pword` may be `-p` with a password, so a longer flag with one dash must be a known one. */
const FLAG =
  /^(?:--?|-[A-Za-z]|--[a-z][A-Za-z]*\d{0,2}(?:[-_.][A-Za-z]+\d{0,2})*|-(?:jar|cp|classpath|stdio|transport|config|host|port|debug|verbose|Xm[sx]\d+[kmg]))$/;
/** Flags whose value chooses among a program's own features, or names a host. */
const SETTING_FLAG =
  /^-m$|(?:^|-)(?:transport|mode|level|format|browser|caps|tools?|toolsets?|features|timezone|locale|lang|language|region|model|host|hostname|import|require|loader|package|extra|group|python)$/;
const KEYWORD = /^(?:true|false|stdio|sse|http|mcp|run|serve|server|start)$/;
const NUMBER = /^\d{1,5}(?:\.\d{1,3}){0,3}$/;
const HARMLESS_OPTION = /[?&;](?:mode|access_mode|cache|immutable|timeout|uri|check_same_thread)=\w{1,10}(?=[&;]|$)/gi;
/** A path that opens nothing here, such as a part of a URL. */
const PLAIN_PATH = /^(?:\.\.?$|[.~]{0,2}\/)/;
const PLAIN_URL = /^[a-z][a-z\d+]*:\/\/(?:[\w.-]*|\[[\da-f:]+\])(?::\d{1,5})?(?:\/[\w./~-]*)?$/i;

/** Whether a value that names a file has options after it, other than those that are known to hold no key. */
export const hasUnknownOptions = (value: string): boolean =>
  /[?&;]/.test(value.replace(HARMLESS_OPTION, "")) && /[?;]/.test(value);

/** The URL of an encrypted database has its key as a login, or as an option under one of many names. */
const mayHoldKey = (value: string): boolean =>
  /^(?:(?:sqlite3?|duckdb)(?:\+\w+)?:.*[?&;@]|file:.*[?&;])/is.test(value.replace(HARMLESS_OPTION, ""));

/** Whether a text has a long run of letters and digits, as a generated token does and a word or a version does not. */
export function looksGenerated(text: string): boolean {
  const runs = text.match(/[\w+=-]{16,}/g) ?? [];
  return runs.some((run) => (run.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0) >= 2 || /[a-z]{24}|\d{12}/i.test(run));
}

export const holdsCredential = (text: string): boolean => hideByPattern(text, () => undefined) !== text;

/** Whether a text has only words, small numbers and short names such as `v1`: `Europe/Paris`, `gpt-4o` or `My Server`. */
export function isPlainText(text: string): boolean {
  const isPlain = (part: string) => /^(?:[A-Z]?[a-z]{0,23}|[A-Z]{1,8}|\d{1,5}|[a-z\d]{1,4})$/.test(part);
  return text.split(/[ ,./_()-]|(?<=[a-z]{3})(?=[A-Z][a-z]{2})|^@/).every(isPlain) && !holdsCredential(text);
}

/** Whether a URL has no login, no token in its path, and only plain text in its query. */
export function isHarmlessUrl(written: string): boolean {
  if (!URL.canParse(written) || holdsCredential(written)) return false;
  const { username, password, pathname, search, searchParams, hash } = new URL(written);
  const isPlainQuery = [...searchParams].every(([name, value]) => isPlainText(value || name));
  return !username && !password && !looksGenerated(pathname + search + hash) && isPlainQuery;
}

export const isFlag = (word: string): boolean => FLAG.test(word) && !looksGenerated(word);

export interface Argument {
  /** The flag that the value belongs to, if any. */
  flag: string;
  /** The start of the word, if that is `--flag=`. */
  prefix: string;
  value: string;
}

/** Splits `--flag=value`. Any other word is a value, whose flag is the word before it if that is one. */
export function flagAndValue(word: string, previous = ""): Argument {
  const [, flag = "", value = ""] = /^(--?[\w.-]+)=(.*)$/s.exec(word) ?? [];
  if (isFlag(flag)) return { flag, prefix: `${flag}=`, value };
  return { flag: isFlag(previous) && /\w/.test(previous) ? previous : "", prefix: "", value: word };
}

/** What is known of an argument from outside its own text. */
export interface Role {
  /** It names a file or a folder. */
  isPath: boolean;
  /** It stands where a subcommand or a script's name does. */
  isCommand: boolean;
  /** Any plain text is accepted. This is for a line that a person has just typed, whose words have nowhere to move to. */
  allowsText?: boolean;
}

export function isHarmless({ flag, prefix, value }: Argument, { isPath, isCommand, allowsText }: Role): boolean {
  if (mayHoldKey(value)) return false;
  if (value === "" || (isPath && !hasUnknownOptions(value))) return true;
  const isPort = flag === "-p" && NUMBER.test(value) && value.length >= 4 && allowsText === true;
  const isNamed = (isCredentialName(flag) || CREDENTIAL_FLAG.test(flag)) && !flag.startsWith("--no-") && !isPort;
  if (prefix === "" && isFlag(value)) return !isNamed || !/\d/.test(value);
  if (isNamed) return /^(?:true|false)$/.test(value);
  if (KEYWORD.test(value) || NUMBER.test(value)) return true;
  if (/^(?:\w+:\/{0,3})?:memory:$/.test(value) || (PLAIN_PATH.test(value) && isPlainText(value.replace("~", ""))))
    return true;
  if (/^[a-z][a-z\d+]*:\/\//i.test(value)) return (allowsText || PLAIN_URL.test(value)) && isHarmlessUrl(value);
  if (value.startsWith("-")) return false;
  const text = value.replace(/:\d{1,5}$/, "");
  if (allowsText || SETTING_FLAG.test(flag)) return isPlainText(text);
  return isCommand && flag === "" && /^[a-z][a-z_.-]*$/.test(value) && isPlainText(value);
}
