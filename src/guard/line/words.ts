import { homedir } from "node:os";
import type { ParsedScript, Word, WordPart } from "unbash";
import { UNKNOWN } from "./paths.js";

/* Expands a shell word as far as that can be done without running anything. */

/** What is known of the shell at one point of a line. Branches and loops leave several possibilities. */
export interface ShellState {
  cwds: string[];
  variables: Map<string, string[]>;
  /** The variables that the line has put into the environment of its programs. */
  exported: Set<string>;
}

export interface Expansion {
  state: ShellState;
  env: NodeJS.ProcessEnv;
  /** Examines a substituted command, and returns what it may print. */
  substitute(script: ParsedScript | undefined): string[];
  /** Examines the commands nested in a part whose value is not worked out. */
  visit(part: WordPart): void;
}

const MAX_VALUES = 500;
/** Marks where the value of an unquoted variable splits into words. */
const BREAK = "\x01";

export function valuesOf(name: string, { state, env }: Pick<Expansion, "state" | "env">): string[] {
  return name === "PWD" ? state.cwds : (state.variables.get(name) ?? [env[name] ?? UNKNOWN]);
}

function withBraces(text: string): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*(?:,|\.\.)[^{}]*)\}(.*)$/s.exec(text) ?? [];
  if (choices === undefined) return [text];
  const each = choices.includes(",") ? choices.split(",") : [UNKNOWN];
  const rests = withBraces(after ?? "");
  return each.flatMap((choice) => rests.map((rest) => before + choice + rest)).slice(0, MAX_VALUES);
}

function valuesOfPart(part: WordPart, expansion: Expansion, splits: boolean): string[] {
  const split = (values: string[]) => (splits ? values.map((value) => value.replace(/\s+/g, BREAK)) : values);
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return [part.value];
    case "DoubleQuoted":
    case "LocaleString":
      return valuesOfParts(part.parts, expansion, false);
    case "SimpleExpansion":
      return split(valuesOf(part.text.slice(1), expansion));
    case "ParameterExpansion": {
      const { operation, parameter, prefix } = part;
      const own = valuesOf(parameter, expansion);
      if (operation?.type === "Default") return split([...own, ...expandWord(operation.operand, expansion, false)]);
      expansion.visit(part);
      // A trimmed or changed path is taken to stay in the same skill.
      return split(operation || prefix ? [UNKNOWN, ...own] : own);
    }
    case "CommandExpansion":
    case "ProcessSubstitution":
      return expansion.substitute(part.script);
    case "BraceExpansion":
      expansion.visit(part);
      return withBraces(part.text.replace(/["']/g, ""));
    case "Glob":
      expansion.visit(part);
      return [part.text];
    default:
      expansion.visit(part);
      return [UNKNOWN];
  }
}

export function valuesOfParts(parts: readonly WordPart[], expansion: Expansion, splits: boolean): string[] {
  return parts.reduce(
    (starts, part) => {
      const values = valuesOfPart(part, expansion, splits);
      return [...new Set(starts.flatMap((start) => values.map((value) => start + value)))].slice(0, MAX_VALUES);
    },
    [""],
  );
}

/** Every value that a word may have. With `splits`, a value with spaces becomes several words, as in a command's arguments. */
export function expandWord(word: Word, expansion: Expansion, splits = true): string[] {
  const values = word.parts ? valuesOfParts(word.parts, expansion, splits) : [word.value];
  const homed = word.text.startsWith("~") ? values.map((value) => value.replace(/^~[\w-]*(?=\/|$)/, homedir)) : values;
  return homed.flatMap((value) => (value.includes(BREAK) ? value.split(BREAK).filter(Boolean) : value));
}
