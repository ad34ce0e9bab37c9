import { actionOf } from "../catalog/catalog.js";
import { SkillcellError } from "../contract/errors.js";
import { type Field, fieldsOf } from "../contract/schema-fields.js";
import { shellWord } from "../contract/shell-word.js";
import type { Host } from "../runtime/index.js";
import { COMMON_FLAGS, type Command } from "./command.js";

/** Each script asks `skillcell completion --line` for candidates, and falls back to file names. */
export const SCRIPTS = {
  bash: `_skillcell() {
  local line=\${COMP_LINE:0:COMP_POINT} word
  COMPREPLY=()
  while IFS= read -r word; do
    [[ \${line##* } == *:* && $COMP_WORDBREAKS == *:* ]] && word=\${word#*:}
    COMPREPLY+=("$word")
  done < <(skillcell completion --line="$line" 2>/dev/null)
}
complete -o default -F _skillcell skillcell`,
  zsh: `_skillcell() {
  local -a found
  found=(\${(f)"$(skillcell completion --line="\${words[1,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _skillcell skillcell`,
  fish: `complete -c skillcell -f -a '(skillcell completion --line=(commandline -cp) 2>/dev/null | string match "*"; or __fish_complete_path (commandline -ct))'`,
};

export type CommandUsage = Pick<Command, "name" | "args" | "flags">;

/** A skill that does not load has no fields to offer. */
async function inputFields(host: Host, reference: string): Promise<Field[]> {
  try {
    return fieldsOf(actionOf(await (await host.setup()).catalog.resolve(reference)).input ?? {});
  } catch (error) {
    if (error instanceof SkillcellError) return [];
    throw error;
  }
}

async function argumentsFor(
  host: Host,
  { name, args = "", flags }: CommandUsage,
  before: string[],
  current: string,
): Promise<readonly string[]> {
  const { skillNames, valuesFor } = await import("./completion-values.js");
  const usages = [...flags, ...COMMON_FLAGS].map(({ usage }) => usage);
  /** Returns a flag's long name, if the flag takes a value. */
  const valueFlag = (word = "") =>
    usages.find((usage) => usage.includes("<") && usage.split(/,? /).includes(word))?.match(/--[\w-]+/)?.[0];
  const [skill] = before.filter((word, at) => !word.startsWith("-") && !valueFlag(before[at - 1]));
  const isRunning = name === "run" && skill !== undefined;
  const fields = isRunning ? await inputFields(host, skill) : [];
  const choices = fields.find((field) => `--${field.name}` === before.at(-1))?.choices;
  if (choices) return choices.map(String);
  const flag = valueFlag(before.at(-1));
  if (flag) return valuesFor(host, name, flag);
  if (current.startsWith("-"))
    return [
      ...fields.map((field) => `--${field.name}`),
      ...usages.flatMap((usage) => usage.match(/--[\w-]+/g) ?? []),
      "--help",
    ];
  if (isRunning || args === "") return [];
  return args.includes("skill") ? skillNames(host, /^(?:run|info)$/.test(name)) : valuesFor(host, name);
}

/**
 * Returns the candidates for a line's last word. Skill names are untrusted, so any with shell syntax in it is left out.
 */
export async function complete(host: Host, commands: CommandUsage[], line: string): Promise<string[]> {
  const before = line.trimStart().split(/\s+/).slice(1);
  const current = before.pop() ?? "";
  const typed = `${before.join(" ")} `;
  const command = commands.find(({ name }) => typed.startsWith(`${name} `));
  const found = command
    ? await argumentsFor(host, command, before.slice(command.name.split(" ").length), current)
    : commands.flatMap(({ name }) =>
        name.startsWith(typed.trimStart()) ? (name.split(" ")[before.length] ?? []) : [],
      );
  return [...new Set(found)].filter((word) => word.startsWith(current) && shellWord(word) === word);
}
