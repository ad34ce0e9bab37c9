import { isRecord } from "../contract/json.js";
import { didYouMean, listOf } from "../contract/nearest.js";
import type { FrontMatter } from "./front-matter.js";

const KEYS = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
/** Claude Code's keys, several of which other agents read too. They have no effect under `metadata`. */
const AGENT_KEYS = [
  "agent",
  "argument-hint",
  "arguments",
  "background",
  "context",
  "disable-model-invocation",
  "disallowed-tools",
  "effort",
  "hooks",
  "model",
  "paths",
  "shell",
  "user-invocable",
  "when_to_use",
];
const MAX_LENGTHS = { name: 64, description: 1024, compatibility: 500 };

export function isSpecName(name: string): boolean {
  return /^[\p{L}\p{N}]+(?:-[\p{L}\p{N}]+)*$/u.test(name) && name === name.toLowerCase();
}

/** Warns of each way in which a `SKILL.md` departs from the Agent Skills specification. */
export function checkSpecification({ document, keys, name, description }: FrontMatter, folderName: string): void {
  for (const key of Object.keys(keys).filter((each) => !KEYS.includes(each) && !AGENT_KEYS.includes(each))) {
    const hint =
      didYouMean(key, [...KEYS, ...AGENT_KEYS]) ?? `Move it under \`metadata\`. The keys are ${listOf(KEYS)}.`;
    document.warn([key], `\`${key}\` is not a key of the Agent Skills format.`, hint);
  }
  for (const [key, most] of Object.entries(MAX_LENGTHS)) {
    const length = [...String(keys[key] ?? "").trim()].length;
    if (length > most) document.warn([key], `\`${key}\` has ${length} characters.`, `Shorten it to ${most}.`);
  }
  if (!description) document.warn([], "`description` is missing.", "Say what the skill does and when to use it.");
  if (name && !isSpecName(name.normalize("NFKC"))) {
    document.warn(
      ["name"],
      `\`${name}\` is not an Agent Skills name.`,
      "Use lower-case letters, digits and single hyphens.",
    );
  }
  if (name && name.normalize("NFKC") !== folderName.normalize("NFKC")) {
    document.warn(["name"], `\`${name}\` differs from the folder's name, \`${folderName}\`.`, "Rename one of them.");
  }
  if (
    keys.metadata !== undefined &&
    (!isRecord(keys.metadata) || Object.values(keys.metadata).some((each) => each instanceof Object))
  ) {
    document.warn(["metadata"], "`metadata` must be a mapping of keys to text.", "Write it as `key: value` lines.");
  }
  if (keys["allowed-tools"] !== undefined && typeof keys["allowed-tools"] !== "string") {
    document.warn(["allowed-tools"], "`allowed-tools` must be one line of text.", "Separate the tools with spaces.");
  }
}
