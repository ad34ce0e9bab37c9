import { SkillcellError } from "../../contract/errors.js";
import { didYouMean } from "../../contract/nearest.js";
import { COMMON_FLAGS, type Command, type CommonFlags, TEMPORAL_FLAG } from "../command.js";
import { NATS_FLAG } from "../nats.js";
import { INSPECT_FLAGS, type InspectFlags } from "./inspect.js";

export const RUN_USAGE: Omit<Command, "run"> = {
  name: "run",
  args: "<skill> [fields...]",
  summary: "Run a skill and print its output. Each input field is a flag, and `-` as its value reads standard input.",
  flags: [
    {
      usage: "--input <json>",
      help: "The input as JSON, as `@file.json`, or as `-` for standard input. Field flags add to it.",
    },
    { usage: "--from <field=file>", help: "Read one field from a file.", repeats: true },
    { usage: "-y, --yes", help: "Approve what the skill asks for, for this run." },
    { usage: "--allow <permission>", help: "Add a permission for this run.", repeats: true },
    { usage: "--deny <permission>", help: "Deny a permission, at every depth.", repeats: true },
    { usage: "--raw", help: "Print an output that is text as it is, and not as a JSON string." },
    { usage: "--dry-run", help: "List the effects that the call would have, and cause none." },
    { usage: "--unsandboxed", help: "Run a program with no jail. A cell is never left out." },
    { usage: "--model <name>", help: "Use this configured model, and no other." },
    { usage: "--record", help: "Keep the input, the output and a journal for replay, even if the run succeeds." },
    { usage: "--park", help: "With no terminal, leave a call that needs confirmation for `runs confirm`." },
    { usage: "--parallel", help: "Before the names of several skills: run them at once, on one input." },
    { usage: "--watch", help: "Run again each time that a file of the skill is saved." },
    TEMPORAL_FLAG,
    ...INSPECT_FLAGS,
    NATS_FLAG,
    { usage: "--schema", help: "Print the skill's contract." },
    { usage: "--verbose", help: "Show debug logs, and what the run used." },
  ],
};

export interface RunFlags extends CommonFlags, InspectFlags {
  model?: string;
  record?: boolean;
  park?: boolean;
  watch?: boolean;
  parallel?: boolean;
  input?: string;
  from: string[];
  yes?: boolean;
  allow: string[];
  deny: string[];
  raw?: boolean;
  dryRun?: boolean;
  unsandboxed?: boolean;
  schema?: boolean;
  verbose?: boolean;
  help?: boolean;
  nats?: string;
}

/**
 * These flags always belong to Skillcell. After the skill's name, any other flag yields to a field of the same name.
 */
const ALWAYS_OURS =
  /^--(?:input|json|yes|help|schema|dry-run|allow|deny|workspace|config|no-interactive|unsandboxed|nats|temporal)(?:=|$)/;
const SHORT: Record<string, string> = { "-y": "--yes", "-h": "--help" };
const USAGES = [...RUN_USAGE.flags, ...COMMON_FLAGS].map(({ usage }) => usage.replace(/^-\w, /, ""));
const TAKES_VALUE = new Map([...USAGES, "--help"].map((usage) => [usage.split(" ")[0], usage.includes("<")]));

export const OUR_FLAGS = [...TAKES_VALUE.keys()] as string[];

export function usageError(message: string, hint = "See `skillcell run --help`."): SkillcellError {
  return new SkillcellError("usage", message, { hint });
}

/** Rejects the flags that a worker would ignore. */
export function checkFitsWorkers(flags: RunFlags): void {
  if (flags.nats === undefined) return;
  const given = { allow: flags.allow[0], unsandboxed: flags.unsandboxed, watch: flags.watch, model: flags.model };
  const [name] =
    Object.entries({ ...given, inspect: flags.inspect ?? flags.inspectPort }).find(([, value]) => value) ?? [];
  if (name)
    throw usageError(
      `\`--${name}\` does not go with \`--nats\`.`,
      "A worker runs a skill as its own operator approved it.",
    );
}

export function isAlwaysOurs(word: string): boolean {
  return ALWAYS_OURS.test(word);
}

/** Text such as `--- a/file` or `-5` is a value, and not a flag. */
export function isLongFlag(word: string | undefined): boolean {
  return word !== undefined && /^--[^-\s=][^\s=]*(?:=|$)/.test(word);
}

/** Until the fields are known, a `-y` is ours only where it cannot be a field's value. */
export function hasFreeYes(words: string[]): boolean {
  const ours = words.includes("--") ? words.slice(0, words.indexOf("--")) : words;
  return ours.some((word, at) => word === "-y" && !/^--[^=]+$/.test(ours[at - 1] ?? ""));
}

export function splitFlag(word: string): [flag: string, value: string | undefined] {
  const at = word.indexOf("=");
  return at < 0 ? [word, undefined] : [word.slice(0, at), word.slice(at + 1)];
}

export function takeValue(flag: string, words: string[]): string {
  if (words.length > 0 && words[0] !== "--" && !isLongFlag(words[0])) return words.shift() as string;
  throw usageError(`\`${flag}\` needs a value.`, `Write a value that starts with \`--\` as \`${flag}=value\`.`);
}

/** Consumes one of Skillcell's flags, with its value from `words`. Returns false if the word is not such a flag. */
export function takeOurFlag(word: string, words: string[], flags: RunFlags): boolean {
  const [flag, attached] = splitFlag(Object.hasOwn(SHORT, word) ? (SHORT[word] as string) : word);
  const takesValue = TAKES_VALUE.get(flag);
  if (takesValue === undefined) return false;
  if (!takesValue && attached !== undefined)
    throw usageError(`\`${flag}\` takes no value.`, `To set a field of that name, write it after \`--\`.`);
  const key = flag
    .slice(2)
    .replace(/^no-/, "")
    .replace(/-(.)/g, (_all, letter: string) => letter.toUpperCase());
  const value = takesValue ? (attached ?? takeValue(flag, words)) : flag !== "--no-interactive";
  const earlier: unknown = Reflect.get(flags, key);
  if (typeof earlier === "string") throw usageError(`\`${flag}\` is given twice.`);
  Reflect.set(flags, key, Array.isArray(earlier) ? [...earlier, value] : value);
  return true;
}

/** The first pass, which needs no schema: the skill's name, the flags that are always ours, and the words left over. */
export function takeOurFlags(argv: string[], flags: RunFlags): { reference: string | undefined; rest: string[] } {
  const words = [...argv];
  const rest: string[] = [];
  let reference: string | undefined;
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === "--") return { reference: reference ?? words.shift(), rest: [...rest, word, ...words] };
    if (reference === undefined && !word.startsWith("-")) reference = word;
    else if (reference !== undefined && !isAlwaysOurs(word)) rest.push(word);
    else if (!takeOurFlag(word, words, flags)) {
      throw usageError(
        `\`${word}\` is not a flag of \`run\`.`,
        didYouMean(word, OUR_FLAGS) ?? "A skill's fields come after its name.",
      );
    } else if (rest.length > 0) rest.push(GAP);
  }
  return { reference, rest };
}

/**
 * Replaces a flag that the first pass removed, so that the next word is not read as the value of the field before it.
 */
export const GAP = "--\0";
