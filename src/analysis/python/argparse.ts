import { type Parameter, type Scalar, UnreadableParser, type ValueType } from "../model.js";
import {
  bestFlag,
  type CommandNode,
  defaultOf,
  fieldName,
  plainType,
  typeOfScalars,
  wordOf,
  wordsOf,
} from "./command-tree.js";
import {
  argumentOf,
  isSet,
  itemsOf,
  methodOf,
  nameOf,
  type PythonCall,
  scalarOf,
  scalarsOf,
  textOf,
  type Value,
} from "./values.js";

const MAX_LISTED_NUMBERS = 12;

function isParserClass(value: Value): boolean {
  if (value.kind === "class") return value.bases.some(isParserClass);
  return /^(?:(?:config)?argparse\.)?ArgumentParser$/.test(nameOf(value));
}

function valueType(call: PythonCall): ValueType {
  const converter = argumentOf(call, "type");
  const plain = plainType(converter);
  const choices = scalarsOf(itemsOf(argumentOf(call, "choices")));
  if (!choices) return plain;
  const type = plain.type === "number" ? plain.type : typeOfScalars(choices);
  const isRun = type === "integer" && choices.every((choice, at) => choice === Number(choices[0]) + at);
  if (!isRun || choices.length <= MAX_LISTED_NUMBERS) return { type, enum: [...new Set(choices)] };
  return { type, minimum: Number(choices[0]), maximum: Number(choices.at(-1)) };
}

function arity(call: PythonCall, isPositional: boolean): Partial<Parameter> {
  const written = argumentOf(call, "nargs");
  const names: Record<string, string> = { REMAINDER: "...", OPTIONAL: "?", ZERO_OR_MORE: "*", ONE_OR_MORE: "+" };
  const nargs = scalarOf(written) ?? names[nameOf(written).replace("argparse.", "")];
  if (nargs === undefined && written && written.kind !== "literal") {
    throw new UnreadableParser(`${call.at} works out \`nargs\` at run time`);
  }
  const required = isPositional ? !["?", "*", "..."].includes(String(nargs)) : isSet(call, "required");
  if (nargs === undefined || nargs === "?") return { required };
  if (typeof nargs === "number") return { required, many: "spread", minItems: nargs, maxItems: nargs };
  return { required, many: "spread", minItems: nargs === "+" ? 1 : undefined, isRemainder: nargs === "..." };
}

function readArgument(call: PythonCall): Parameter | undefined {
  const words = wordsOf(call);
  const flag = bestFlag(words.filter((word) => /^[-+]/.test(word)));
  const dest = argumentOf(call, "dest");
  const name = dest ? wordOf(dest, call) : flag ? fieldName(flag) : wordOf(call.items[0], call);
  const written = argumentOf(call, "action");
  const action = textOf(written) ?? nameOf(written);
  const fallback = defaultOf(argumentOf(call, "default"));
  const help = textOf(argumentOf(call, "help"))?.replace(/%\(default\)\w|%%/g, (mark) =>
    mark === "%%" ? "%" : String(fallback ?? "none"),
  );
  const shape = arity(call, !flag);
  const base: Parameter = { name, flag, help, default: fallback, value: valueType(call), ...shape };
  if (action === "help" || action === "version") return undefined;
  if (!flag) return base;
  const sets = (value: Scalar, more: Partial<Parameter> = {}): Parameter => {
    const type = typeOfScalars([value]);
    return { ...base, many: undefined, value: { type }, switches: [{ flag, sets: value }], ...more };
  };
  const constant = scalarOf(argumentOf(call, "const"));
  if (action === "store_true") return sets(true);
  if (action === "store_false") return sets(false, { default: argumentOf(call, "default") ? fallback : true });
  if (action === "store_const" && constant !== undefined) return sets(constant);
  if (action.endsWith("_const") || shape.maxItems === 0)
    return sets(true, { name: fieldName(flag), default: undefined });
  if (action.endsWith("BooleanOptionalAction")) {
    const switches = [true, false].map((on) => ({ flag: on ? flag : `--no-${flag.slice(2)}`, sets: on }));
    return sets(true, { switches });
  }
  if (action === "count") return { ...base, many: "count", default: undefined };
  if (action === "append" || action === "extend") return { ...base, many: base.many ?? "repeat", keepsDefault: true };
  return base;
}

function newParser(call: PythonCall, parsers: Map<Value, CommandNode>): CommandNode {
  const parameters = (itemsOf(argumentOf(call, "parents")) ?? []).flatMap((value) => {
    const parent = parsers.get(value);
    if (!parent) throw new UnreadableParser(`${call.at} builds on a parser from elsewhere`);
    return parent.parameters.map((parameter) => ({ ...parameter }));
  });
  const help = textOf(argumentOf(call, "help")) ?? textOf(argumentOf(call, "description"));
  return { help, parameters, children: [] };
}

function setDefaults(parser: CommandNode, { keywords }: PythonCall): void {
  for (const [name, value] of keywords) {
    if (value.kind === "function") parser.handler = value;
    for (const parameter of parser.parameters) if (parameter.name === name) parameter.default = defaultOf(value);
  }
}

/** The parser that reads the command line, if the script has one. */
export function readArgparse(calls: PythonCall[]): CommandNode | undefined {
  /** Maps each parser object to its node. An argument group or a subparsers object maps to the parser that owns it. */
  const parsers = new Map<Value, CommandNode>();
  const exclusive = new Set<Value>();
  const used = new Map<string, CommandNode>();
  let stray: PythonCall | undefined;
  for (const call of calls) {
    const [object, method] = methodOf(call);
    const parser = parsers.get(object);
    if (isParserClass(call.callee)) parsers.set(call, newParser(call, parsers));
    else if (!parser)
      stray ??= /^add_(?:argument|parser)$/.test(method) && !/options/i.test(nameOf(object)) ? call : stray;
    else if (method === "add_argument") {
      const parameter = readArgument(call);
      if (parameter && exclusive.has(object)) parameter.keepsDefault = true;
      if (parameter) parser.parameters.push(parameter);
    } else if (method === "add_parser") {
      const child = { ...newParser(call, parsers), word: wordOf(argumentOf(call, "name", 0), call) };
      parser.children.push(child);
      parsers.set(call, child);
    } else if (/^add_(?:\w+_group|subparsers)$/.test(method)) {
      parsers.set(call, parser);
      if (method.includes("exclusive")) exclusive.add(call);
    } else if (method === "set_defaults") setDefaults(parser, call);
    else if (method.startsWith("parse_") && !used.has(method)) used.set(method, parser);
  }
  if (parsers.size > 0 && stray) throw new UnreadableParser(`${stray.at} adds to a parser that could not be followed`);
  return used.get("parse_args") ?? [...used.values()][0];
}
