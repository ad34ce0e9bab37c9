import { type Level, type Scalar, UnreadableParser, type ValueType } from "../model.js";
import {
  type Definition,
  itemsOf,
  nameOf,
  type PythonCall,
  scalarOf,
  scalarsOf,
  textOf,
  type Value,
} from "./values.js";

export interface CommandNode extends Level {
  children: CommandNode[];
  /** The function that does this command's work. */
  handler?: Definition;
  /** The command can be called without one of its subcommands. */
  runsWithoutSubcommand?: boolean;
}

const PLAIN_TYPES: [RegExp, ValueType][] = [
  [/^(?:int|click\.INT)$/, { type: "integer" }],
  [/^(?:float|click\.FLOAT)$/, { type: "number" }],
  [
    /^(?:open|pathlib\.\w*Path|os\.path\.\w+|argparse\.FileType\(\)|click\.(?:Path|File)\(\)|typer\.File\w+)$/,
    { type: "string", format: "path" },
  ],
];

/** The schema type for a converter such as `int` or `Path`. Any other converter takes a string. */
export function plainType(converter: Value | undefined): ValueType {
  return { ...(PLAIN_TYPES.find(([pattern]) => pattern.test(nameOf(converter)))?.[1] ?? { type: "string" }) };
}

export function typeOfScalars(values: Scalar[]): ValueType["type"] {
  if (values.every(Number.isInteger)) return "integer";
  if (values.every((value) => typeof value === "number")) return "number";
  return values.every((value) => typeof value === "boolean") ? "boolean" : "string";
}

export function defaultOf(value: Value | undefined): Scalar | Scalar[] | undefined {
  return scalarOf(value) ?? (value?.kind === "list" ? scalarsOf(itemsOf(value)) : undefined);
}

/** The text of a name or a flag. Throws if it is not a constant, because the parser then cannot be rebuilt. */
export function wordOf(value: Value | undefined, { at }: { at: string }): string {
  const word = textOf(value);
  if (!word || /\{[{%]/.test(word)) throw new UnreadableParser(`${at} makes a name at run time`);
  return word;
}

export function wordsOf(call: PythonCall, items = call.items): string[] {
  if (call.isOpen) throw new UnreadableParser(`${call.at} passes arguments that are made at run time`);
  return items.map((item) => wordOf(item, call));
}

/** Prefers a long flag, whose value can follow `=` and so cannot be mistaken for another flag. */
export function bestFlag(flags: string[]): string | undefined {
  return flags.find((flag) => flag.startsWith("--")) ?? flags[0];
}

export function fieldName(flag: string): string {
  return flag.replace(/^\W+/, "").replaceAll("-", "_");
}

/** Each chain from the program down to a command that can be called. */
export function chainsOf(node: CommandNode, above: CommandNode[] = []): CommandNode[][] {
  if (above.includes(node)) return [];
  const chain = [...above, node];
  const below = node.children.flatMap((child) => chainsOf(child, chain));
  return below.length === 0 || node.runsWithoutSubcommand ? [chain, ...below] : below;
}
