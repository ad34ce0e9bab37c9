export type Scalar = string | number | boolean;
export type Language = "python" | "shell" | "node" | "perl" | "ruby";

export interface ScriptFile {
  /** Relative to the skill's folder, with `/`. */
  path: string;
  /** Without a byte-order mark, and with `\n` for each line end. */
  text: string;
  language: Language;
  /** The program and the options in the script's `#!` line. */
  shebang?: string[];
  hasCrlf: boolean;
  hasBom: boolean;
}

export interface ValueType {
  type: "string" | "integer" | "number" | "boolean";
  format?: "path";
  enum?: Scalar[];
  minimum?: number;
  maximum?: number;
}

/** One declaration of a command-line parser, whichever library it was written for. */
export interface Parameter {
  name: string;
  /** Absent for a positional. */
  flag?: string;
  value: ValueType;
  /** Flags that take no value, and what each one sets the field to. */
  switches?: { flag: string; sets: Scalar }[];
  /** `repeat`: the flag comes before each item. `spread`: all items follow one flag. `count`: the flag alone, n times. */
  many?: "repeat" | "spread" | "count";
  minItems?: number;
  maxItems?: number;
  /** The parameter takes all remaining arguments, including a `--`. */
  isRemainder?: boolean;
  required?: boolean;
  default?: Scalar | Scalar[];
  /** Passing the default would not mean the same as leaving it out. */
  keepsDefault?: boolean;
  /** The parser itself opens this path for writing. */
  writes?: boolean;
  help?: string;
}

/** A program or one of its subcommands. */
export interface Level {
  word?: string;
  help?: string;
  parameters: Parameter[];
}

export interface Guess {
  value: string;
  /** Such as "scripts/a.py:3 calls `open`". */
  evidence: string;
  /** The place in the code, such as "scripts/a.py:3". */
  at?: string;
}

export interface Needs {
  permissions: Guess[];
  /** The programs that the script starts. A name is absent where the code does not spell it out. */
  programs: { name?: string; at: string }[];
  /** Present if the script prints one JSON value and nothing else. */
  jsonEvidence?: string;
  /** The script takes its input as JSON on standard input. */
  readsJson?: boolean;
  /** Present if the script reads other text from standard input. */
  stdinEvidence?: string;
  notes: string[];
}

/** One way to call a script. */
export interface ScriptUsage extends Needs {
  description?: string;
  /** From the program down to the subcommand. Absent where the script gets a list of `args`. */
  levels?: Level[];
}

export interface ScriptAnalysis {
  /** The file marks itself as a program, as with a `__main__` test. */
  isProgram: boolean;
  /** The file does more than define things. */
  hasTopLevelCode: boolean;
  /** The paths of the skill's files that this script loads. */
  loads: string[];
  /**
   * The command that starts the script. With `takesAnyWord` it includes a `--`, so that arguments may start with `-`.
   */
  start(takesAnyWord: boolean): string[];
  usages: ScriptUsage[];
}

/**
 * Thrown for a command-line parser that is built at run time. The script's action then takes a plain list of `args`.
 */
export class UnreadableParser extends Error {}

export function inSkill(path: string): string {
  return path === "." ? "{{ skill.dir }}" : `{{ skill.dir }}/${path}`;
}

export function firstParagraph(text: string | undefined): string | undefined {
  const [paragraph = ""] = (text ?? "").trim().split(/\n\s*\n|\f/);
  return paragraph.replace(/[\s\p{Cc}]+/gu, " ").trim() || undefined;
}
