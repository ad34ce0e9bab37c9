import { hideByPattern, isCredentialName } from "../../history/credential-patterns.js";
import type { Client } from "./clients.js";

/*
 * A manifest and a lock file are shared, so they may hold no credential, and no agent fills in its variables there. Such
 * a part of an entry moves to a new variable of that entry. Moving a harmless value costs nothing, so doubt means a move.
 */

const HARMLESS_HEADER = /^(?:accept(?:-language)?|content-type|user-agent)$/i;
const CREDENTIAL_FLAG = /(?:key|auth|pass|pwd|pat|bearer|dsn|header|^-[kpH])s?$/i;

const HARMLESS_OPTION = /[?&;](?:mode|access_mode|cache|immutable|timeout|uri|check_same_thread)=\w{1,10}(?=[&;]|$)/gi;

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

export function hasExpansion({ expansion }: Client, text: string): boolean {
  return expansion !== undefined && text.search(expansion) >= 0;
}

/** Splits `--flag=value`. Any other word is a value, whose flag is the word before it if that is one. */
export function flagAndValue(word: string, previous = ""): { flag: string; prefix: string; value: string } {
  const [, flag, value = ""] = /^(--?[\w-]+)=(.*)$/s.exec(word) ?? [];
  if (flag) return { flag, prefix: `${flag}=`, value };
  return { flag: /^--?[\w-]+$/.test(previous) ? previous : "", prefix: "", value: word };
}

/** The values that move out of one entry's arguments and headers. */
export class MovedValues {
  readonly values: Record<string, string> = {};
  readonly #client: Client;
  readonly #taken: string[];

  /** `taken` names the variables that the entry has. */
  constructor(client: Client, taken: string[]) {
    this.#client = client;
    this.#taken = taken;
  }

  /** Returns the argument for the manifest. `isPath` says that the value names a file, and so is no token. */
  argument(word: string, previous: string | undefined, isPath: boolean): string {
    const { flag, prefix, value } = flagAndValue(word, previous);
    const isFlag = prefix === "" && /^--?[a-z][a-z-]*$/i.test(word);
    const isSecret =
      isCredentialName(flag) || CREDENTIAL_FLAG.test(flag) || holdsCredential(value) || looksGenerated(value);
    const mustMove = this.#isTemplate(value) || mayHoldKey(value) || (isSecret && !isPath && !isFlag && value !== "");
    return mustMove ? prefix + this.#move(`ARG_${isPath ? `${flag}_PATH` : flag}`, value) : word;
  }

  header(name: string, value: string): string {
    return HARMLESS_HEADER.test(name) && !this.#isTemplate(value) ? value : this.#move(`HEADER_${name}`, value);
  }

  /** The manifest's reader would take the last two for templates of its own. */
  #isTemplate(value: string): boolean {
    return hasExpansion(this.#client, value) || value.includes("{{") || value.includes("<secret:");
  }

  #move(label: string, value: string): string {
    const stem = `MCP_${label}`
      .toUpperCase()
      .replace(/[^A-Z\d]+/g, "_")
      .replace(/_$/, "");
    let name = stem;
    for (let count = 2; this.#taken.includes(name) || name in this.values; count++) name = `${stem}_${count}`;
    this.values[name] = value;
    return `{{ env.${name} }}`;
  }
}
