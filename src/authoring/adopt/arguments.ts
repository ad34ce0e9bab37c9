import type { Level, Parameter } from "../../analysis/model.js";
import type { CommandItem } from "../../contract/contract.js";
import { MAX_COUNT } from "./fields.js";

function itemsOf({ name, flag, switches, many }: Parameter): CommandItem[] {
  const field = /^[A-Za-z_]\w*$/.test(name) ? `input.${name}` : `input[${JSON.stringify(name)}]`;
  const value = `{{ ${field} }}`;
  if (!flag) return [value];
  if (switches) {
    return switches.map(({ flag, sets }) => [
      flag,
      sets === true ? value : `{{ ${field} == ${JSON.stringify(sets)} }}`,
    ]);
  }
  if (many === "count") return Array.from({ length: MAX_COUNT }, (_, at) => [flag, `{{ ${field} > ${at} }}`]);
  if (many === "spread") return [[flag, value]];
  if (flag.startsWith("--")) return [`${flag}=${value}`];
  return many === "repeat" ? [`${flag}${flag.length > 2 ? "=" : ""}${value}`] : [[flag, value]];
}

/** The argument templates after the script's path: for each level, its subcommand, its flags, then its positionals. */
export function argumentsOf(levels: Level[]): CommandItem[] {
  return levels.flatMap(({ word, parameters }, depth) => {
    const positionals = parameters.filter(({ flag }) => !flag);
    // A flag that takes any number of values comes first, so that the next flag ends it.
    const flags = parameters
      .filter(({ flag }) => flag)
      .sort((a, b) => Number(b.many === "spread") - Number(a.many === "spread"));
    const endsFlags = depth === levels.length - 1 && positionals.length > 0 && !positionals[0]?.isRemainder;
    return [
      ...(word ? [word] : []),
      ...flags.flatMap(itemsOf),
      ...(endsFlags ? ["--"] : []),
      ...positionals.flatMap(itemsOf),
    ];
  });
}
