import { SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { programName } from "../../packages/dependencies/launchers.js";
import type { AdoptedEntry } from "../../packages/locks/lock-file.js";
import { type Client, commandKeys } from "./clients.js";
import type { Keys } from "./config-file.js";

/* Rewrites one entry to start Skillcell, and puts it back. */

export const URL_KEYS = ["url", "httpUrl", "serverUrl"];
export const HEADER_KEYS = ["headers", "http_headers"];
/** The keys that say how to reach the server. Every other key is the agent's business, and stays. */
const LAUNCH_KEYS = [
  ...["type", "command", "args", "cwd", ...URL_KEYS, ...HEADER_KEYS],
  ...["bearer_token_env_var", "env_http_headers", "oauth"],
];

/** Why an entry is left as it is. The reason is a sentence that holds no value from the entry. */
export function unconfinable(reason: string): SkillcellError {
  return new SkillcellError("incompatible", reason);
}

export function textsIn(keys: Keys, key: string): string[] {
  const list = keys[key] ?? [];
  if (Array.isArray(list) && list.every((each) => typeof each === "string")) return list;
  throw unconfinable(`Its \`${key}\` is not a list of texts.`);
}

export function tableIn(keys: Keys, key: string): Keys {
  const table = keys[key] ?? {};
  if (isRecord(table)) return table;
  throw unconfinable(`Its \`${key}\` is not an object.`);
}

/** The program of an entry and its arguments. A remote server has none. */
export function wordsOf(keys: Keys): string[] {
  if (keys.command === undefined) return [];
  return typeof keys.command === "string" ? [keys.command, ...textsIn(keys, "args")] : textsIn(keys, "command");
}

/** If an entry starts `skillcell mcp`, the words after that. */
export function ownArguments({ command, args }: Keys): string[] | undefined {
  const words = [command, args].flat().map(String);
  const at = words.findIndex(
    (word, index) => /^skillcell(?:\.cjs)?$/.test(programName(word)) && words[index + 1] === "mcp",
  );
  return at < 0 ? undefined : words.slice(at + 2);
}

export const launchKeysOf = (keys: Keys): Keys =>
  Object.fromEntries(Object.entries(keys).filter(([key]) => LAUNCH_KEYS.includes(key)));
const otherKeysOf = (keys: Keys): Keys =>
  Object.fromEntries(Object.entries(keys).filter(([key]) => !LAUNCH_KEYS.includes(key)));

export interface Rewrite {
  /** The words that start Skillcell. */
  words: string[];
  /** The variables to add, unless the entry sets them. */
  env: Record<string, string>;
  /** The variables that Codex must pass on from its own environment. */
  forwarded: string[];
}

/** The new keys of an entry, and the names that were added to it. */
export function rewriteEntry(
  client: Client,
  keys: Keys,
  { words, env, forwarded }: Rewrite,
): { keys: Keys; added: string[] } {
  const { envKey, localType = "stdio" } = client;
  const newValues = Object.entries(env).filter(([name]) => !Object.hasOwn(tableIn(keys, envKey), name));
  const newNames = [...new Set(forwarded)].filter((name) => !textsIn(keys, "env_vars").includes(name));
  const isLocal = keys.type === "stdio" || keys.type === "local";
  return {
    keys: {
      ...(keys.type !== undefined && { type: isLocal ? keys.type : localType }),
      ...commandKeys(client, words),
      ...otherKeysOf(keys),
      ...(newValues.length > 0 && { [envKey]: { ...tableIn(keys, envKey), ...Object.fromEntries(newValues) } }),
      ...(newNames.length > 0 && { env_vars: [...textsIn(keys, "env_vars"), ...newNames] }),
    },
    added: [...newValues.map(([name]) => name), ...newNames],
  };
}

/** What `restoreEntry` needs of an entry. `masked` is its launch keys, with templates in place of the values that moved. */
export function keysToRestore({ envKey }: Client, keys: Keys, masked: Keys): Keys {
  // An empty list or object is stored too, so that it is not taken for one that the rewrite added.
  const empty = [envKey, "env_vars"].filter((key) => keys[key] && Object.keys(keys[key]).length === 0);
  return { ...masked, ...Object.fromEntries(empty.map((key) => [key, keys[key]])) };
}

/** Takes a rewrite back. Each value that moved to a variable comes from the entry as it is now. */
export function restoreEntry({ envKey }: Client, keys: Keys, { keys: stored, added = [] }: AdoptedEntry): Keys {
  const env = tableIn(keys, envKey);
  const fill = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(fill);
    if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, fill(each)]));
    if (typeof value !== "string") return value;
    return value.replace(/\{\{ env\.(\w+) \}\}/g, (template, name: string) => {
      if (!added.includes(name)) return template;
      if (typeof env[name] === "string") return env[name];
      throw unconfinable(`Its \`${envKey}\` no longer has \`${name}\`, which held a part of it.`);
    });
  };
  const restored = { ...(fill(launchKeysOf(stored)) as Keys), ...otherKeysOf(keys) };
  const left = {
    [envKey]: Object.fromEntries(Object.entries(env).filter(([name]) => !added.includes(name))),
    env_vars: textsIn(keys, "env_vars").filter((name) => !added.includes(name)),
  };
  for (const [key, value] of Object.entries(left)) {
    if (Object.keys(value).length > 0 || (key in stored && key in keys)) restored[key] = value;
    else delete restored[key];
  }
  return restored;
}
