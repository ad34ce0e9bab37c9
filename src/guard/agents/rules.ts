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

interface Ancestor {
  words: string[];
  parent: number;
}

function fromProc(pid: number): Ancestor {
  const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
  return { words, parent: Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "latin1"))?.[1]) };
}

/** `ps` joins the words with spaces, so they are split again at each space outside a rule's brackets. */
export function fromPs(pid: number): Ancestor {
  // The hook starts before every command, and most never come here, so this module is loaded late.
  const { spawnSync }: typeof import("node:child_process") = require("node:child_process");
  const { stdout } = spawnSync("/bin/ps", ["-ww", "-o", "ppid=,args=", "-p", String(pid)], { encoding: "utf8" });
  const [parent = "0", ...words] = stdout?.match(/(?:\([^()]*\)|\S)+/g) ?? [];
  return { words, parent: Number(parent) };
}

/**
 * The values of a flag on the agent's own command line. The agent is a near ancestor of the hook.
 * A flag that allows something is read with `onlyNearest`, since a further ancestor may be another agent.
 */
export function agentFlag(flag: RegExp, onlyNearest = false): string[] {
  // `ps` cannot tell a flag from a word in a prompt, so there only the flags that restrict are read.
  if (onlyNearest && process.platform !== "linux") return [];
  const describe = process.platform === "linux" ? fromProc : fromPs;
  const values: string[] = [];
  try {
    for (let pid = process.ppid, depth = 0; pid > 0 && depth < ANCESTORS; depth++) {
      let isInFlag = false;
      const { words, parent } = describe(pid);
      for (const word of words) {
        const [, name, inline] = /^(-[\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
        if (name !== undefined) isInFlag = flag.test(name);
        const value = name === undefined ? word : inline;
        if (isInFlag && value) values.push(value);
      }
      if (onlyNearest && !/(?:^|\/)(?:timeout|(?:ba|da|z)?sh)$/.test(words[0] ?? "")) break;
      pid = parent;
    }
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
  }
  return values;
}

/** Splits a flag's value, such as `Bash(git push:*),Edit`, into its rules. */
export const splitRules = (values: string[]): string[] => values.flatMap((value) => value.match(/\w+\([^)]*\)/g) ?? []);
