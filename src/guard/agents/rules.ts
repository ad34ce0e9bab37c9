import { readFileSync } from "node:fs";
import { join } from "node:path";
import { systemCode } from "../../contract/errors.js";
import { itemsIn } from "../reading.js";
import type { CommandRule } from "./adapter.js";

/* The parts that the agents' rules for shell commands have in common. */

const ANCESTORS = 6;

/** A rule in which `*` stands for any text. A last ` *` or `:*` also matches no arguments at all. */
export function wildcardRule(text: string, pattern: string, decision: CommandRule["decision"]): CommandRule {
  const stem = pattern.trim().replace(/[ :]\*$/, "");
  const source = stem.replace(/[\\^$.|?+()[\]{}]/g, "\\$&").replace(/\*+/g, ".*");
  const expression = new RegExp(`^${source}${stem === pattern.trim() ? "" : "(?: .*)?"}$`, "s");
  return { text, decision, matches: (command) => expression.test(command) };
}

/** The arguments of rules such as `Bash(git push:*)` for one tool. A rule with no argument gives nothing. */
export function argumentsFor(tool: RegExp, rules: string[]): { text: string; argument: string }[] {
  return rules.flatMap((text) => {
    const [, name = "", argument] = /^(\w+)\((.+)\)$/s.exec(text.trim()) ?? [];
    return argument !== undefined && tool.test(name) ? [{ text, argument }] : [];
  });
}

export function filesIn(folders: string[], extension: string): string[] {
  return folders.flatMap((folder) =>
    itemsIn(folder).flatMap(({ name }) => (name.endsWith(extension) ? [join(folder, name)] : [])),
  );
}

/**
 * The values of a flag on the agent's own command line. Only Linux shows that, and the agent is a near ancestor of the hook.
 * A flag that allows something is read with `onlyNearest`, since a further ancestor may be another agent.
 */
export function agentFlag(flag: RegExp, onlyNearest = false): string[] {
  const values: string[] = [];
  try {
    for (let pid = process.ppid, depth = 0; pid > 0 && depth < ANCESTORS; depth++) {
      let isInFlag = false;
      const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      for (const word of words) {
        const [, name, inline] = /^(-[\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
        if (name !== undefined) isInFlag = flag.test(name);
        const value = name === undefined ? word : inline;
        if (isInFlag && value) values.push(value);
      }
      if (onlyNearest && !/(?:^|\/)(?:timeout|(?:ba|da|z)?sh)$/.test(words[0] ?? "")) break;
      pid = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "latin1"))?.[1]);
    }
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
  }
  return values;
}

/** Splits a flag's value, such as `Bash(git push:*),Edit`, into its rules. */
export const splitRules = (values: string[]): string[] => values.flatMap((value) => value.match(/\w+\([^)]*\)/g) ?? []);
