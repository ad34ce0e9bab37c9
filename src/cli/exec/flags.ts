import { SkillcellError } from "../../contract/errors.js";
import type { ExecInput } from "../../contract/exec.js";
import { didYouMean } from "../../contract/nearest.js";
import { COMMON_FLAGS, type Command, type CommonFlags } from "../command.js";

export const EXEC_USAGE: Omit<Command, "run"> = {
  name: "exec",
  args: "<skill> [command...]",
  summary:
    "Run a command in a jail, under a skill's grant. Give a program and its arguments after `--`, or a line with `-c`.",
  flags: [
    { usage: "-c <line>", help: "Run this line with bash, or with sh where there is none." },
    { usage: "-y, --yes", help: "Approve what the skill asks for, for this run." },
    { usage: "--allow <permission>", help: "Add a permission for this run.", repeats: true },
    { usage: "--deny <permission>", help: "Deny a permission.", repeats: true },
    { usage: "--dry-run", help: "List the changes and connections that the command would make, and cause none." },
    { usage: "--unsandboxed", help: "Run the command with no jail." },
    { usage: "--record", help: "Keep the end of its output, even if it succeeds." },
    { usage: "--verbose", help: "Show what the run used." },
  ],
};

export interface ExecFlags extends CommonFlags {
  yes?: boolean;
  allow: string[];
  deny: string[];
  dryRun?: boolean;
  unsandboxed?: boolean;
  record?: boolean;
  verbose?: boolean;
  help?: boolean;
}

const SHORT: Record<string, string> = { "-y": "--yes", "-h": "--help" };
const USAGES = [...EXEC_USAGE.flags, ...COMMON_FLAGS, { usage: "--help" }].map(({ usage }) =>
  usage.replace(/^-\w, /, ""),
);
const TAKES_VALUE = new Map(USAGES.map((usage) => [usage.split(" ")[0] as string, usage.includes("<")]));
const FORMS = "Write `skillcell exec <skill> -- <program> [arguments]`, or `skillcell exec <skill> -c '<line>'`.";

const usageError = (message: string, hint = FORMS): SkillcellError => new SkillcellError("usage", message, { hint });

function setFlag(flags: ExecFlags, name: string, value: string | true): void {
  const key = name.slice(2).replace(/-(\w)/g, (_match, letter: string) => letter.toUpperCase());
  if (key === "allow" || key === "deny") flags[key].push(value as string);
  else Object.assign(flags, key === "noInteractive" ? { interactive: false } : { [key]: value });
}

/** Fills in `flags`, and parses nothing after `--`. Returns `undefined` for `--help`. */
export function parseExec(argv: string[], flags: ExecFlags): { skill: string; input: ExecInput } | undefined {
  const words = [...argv];
  let skill: string | undefined;
  let input: ExecInput | undefined;
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === "--") input = { argv: words.splice(0) };
    else if (word === "-c") {
      input = { command: words.shift() };
      if (words.length > 0) throw usageError("`-c` takes one line, and comes last.", "Put the whole line in quotes.");
    } else if (word.startsWith("-")) {
      const [, typed = "", inline] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
      const name = SHORT[typed] ?? typed;
      const takesValue = TAKES_VALUE.get(name);
      if (takesValue === undefined)
        throw usageError(
          `\`exec\` has no flag \`${typed}\`.`,
          didYouMean(typed, [...TAKES_VALUE.keys()]) ?? "The program's own flags come after `--`.",
        );
      const value = takesValue ? (inline ?? words.shift()) : inline === undefined || undefined;
      if (value === undefined) throw usageError(`\`${name}\` ${takesValue ? "needs a" : "takes no"} value.`);
      setFlag(flags, name, value);
    } else if (skill === undefined) skill = word;
    else throw usageError(`\`${word}\` must come after \`--\`.`);
  }
  if (flags.help) return undefined;
  if (skill === undefined) throw usageError("`exec` needs a skill's name or path.");
  if (!input?.command && !input?.argv?.length) throw usageError("`exec` needs a command to run.");
  return { skill, input };
}
