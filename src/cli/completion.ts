import { actionOf } from "../catalog/catalog.js";
import { listSkills } from "../catalog/listing.js";
import { SkillcellError } from "../contract/errors.js";
import { fieldsOf } from "../contract/schema-fields.js";
import { shellWord } from "../contract/shell-word.js";
import { listRuns } from "../history/queries.js";
import type { Host } from "../runtime/host.js";
import { COMMON_FLAGS, type Command } from "./command.js";

/** Each asks the command for the words that fit the line so far, and offers files where none does. */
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

type Usage = Pick<Command, "name" | "args" | "flags">;

/** A skill that does not load has no fields to offer. */
async function fieldFlags(host: Host, reference: string): Promise<string[]> {
  try {
    const { input = {} } = actionOf(await (await host.setup()).catalog.resolve(reference));
    return fieldsOf(input).map(({ name }) => `--${name}`);
  } catch (error) {
    if (error instanceof SkillcellError) return [];
    throw error;
  }
}

async function argumentsFor(
  host: Host,
  { name, args = "", flags }: Usage,
  before: string[],
  current: string,
): Promise<string[]> {
  const usages = [...flags, ...COMMON_FLAGS].map(({ usage }) => usage);
  const takesValue = (word = "") => usages.some((usage) => usage.includes(`${word} <`) && word.startsWith("-"));
  if (takesValue(before.at(-1))) return [];
  const [skill] = before.filter((word, at) => !word.startsWith("-") && !takesValue(before[at - 1]));
  const isRunning = name === "run" && skill !== undefined;
  if (current.startsWith("-"))
    return [
      ...(isRunning ? await fieldFlags(host, skill) : []),
      ...usages.flatMap((usage) => usage.match(/--[\w-]+/g) ?? []),
      "--help",
    ];
  if (name.startsWith("runs ") && args.includes("id"))
    return listRuns(host.history.settled(), { top: true }, 20).runs.map(({ id }) => id);
  if (isRunning || !args.includes("skill")) return [];
  const { skills } = await listSkills((await host.setup()).catalog);
  return skills.flatMap((each) => [
    each.name,
    ...(/^(?:run|info)$/.test(name) ? each.actions.map((action) => `${each.name}:${action}`) : []),
  ]);
}

/** The words that could end a line. A skill's name is a stranger's text, so one that a shell would act on is left out. */
export async function complete(host: Host, commands: Usage[], line: string): Promise<string[]> {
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
