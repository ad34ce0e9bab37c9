import { type Parameter, UnreadableParser, type ValueType } from "../model.js";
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
  type Definition,
  isSet,
  itemsOf,
  methodOf,
  nameOf,
  numberOf,
  type PythonCall,
  scalarOf,
  scalarsOf,
  textOf,
  type Value,
} from "./values.js";

function valueType(converter: Value | undefined, fallback: Parameter["default"]): ValueType {
  const name = nameOf(converter);
  if (!converter) return { type: fallback === undefined ? "string" : typeOfScalars([fallback].flat()) };
  if (name === "bool" || name === "click.BOOL") return { type: "string", enum: ["true", "false"] };
  if (name === "click.Choice()") {
    return { type: "string", enum: scalarsOf(itemsOf(argumentOf(converter, "choices", 0)))?.map(String) };
  }
  if (!/^click\.(?:Int|Float)Range\(\)$/.test(name)) return plainType(converter);
  const [minimum, maximum] = ["min", "max"].map((key, at) => numberOf(argumentOf(converter, key, at)));
  return { type: name.includes("Int") ? "integer" : "number", ...(!isSet(converter, "clamp") && { minimum, maximum }) };
}

/** The flags of `--loud/--quiet`, as click and typer write them. */
export function switchesOf(words: string[]): NonNullable<Parameter["switches"]> {
  return [true, false].flatMap((sets) => {
    const flag = bestFlag(words.map((word) => word.split("/")[sets ? 0 : 1]?.trim() ?? "").filter(Boolean));
    return flag ? [{ flag, sets }] : [];
  });
}

function readParameter(call: PythonCall, isOption: boolean): Parameter {
  const words = wordsOf(call);
  const switches = switchesOf(words.filter((word) => isOption && /^\W/.test(word)));
  const flag = switches[0]?.flag;
  const written = words.find((word) => /^\w/.test(word));
  const name = isOption && written ? written : fieldName(flag ?? wordOf(call.items[0], call)).toLowerCase();
  const converter = argumentOf(call, "type");
  const fallback = defaultOf(argumentOf(call, "default"));
  const nargs = numberOf(argumentOf(call, "nargs")) ?? itemsOf(converter)?.length ?? 1;
  const isNeeded = !isOption && nargs > 0 && !argumentOf(call, "default") && !argumentOf(call, "required");
  const asks = Boolean(argumentOf(call, "prompt")) && !argumentOf(call, "default");
  const hasVariable = Boolean(argumentOf(call, "envvar"));
  const required = (isNeeded || asks || isSet(call, "required")) && !hasVariable;
  const help = textOf(argumentOf(call, "help"));
  const value = valueType(converter, fallback);
  const base: Parameter = { name, flag, value, required, help, default: fallback, keepsDefault: hasVariable };
  const constant = scalarOf(argumentOf(call, "flag_value"));
  if (flag && constant !== undefined) {
    const chosen = fallback === true ? constant : undefined;
    return {
      ...base,
      value: { type: typeOfScalars([constant]) },
      switches: [{ flag, sets: constant }],
      default: chosen,
    };
  }
  if (switches.length > 1) return { ...base, value: { type: "boolean" }, switches };
  if (flag && isSet(call, "is_flag")) {
    return { ...base, value: { type: "boolean" }, switches: [{ flag, sets: fallback !== true }] };
  }
  if (isSet(call, "count")) return { ...base, many: "count", default: undefined };
  if (nargs > 1) return { ...base, many: "spread", minItems: nargs, maxItems: nargs };
  if (nargs < 0) return { ...base, many: "spread", minItems: required ? 1 : undefined };
  return isSet(call, "multiple") ? { ...base, many: "repeat" } : base;
}

function readDecorator(decorator: Value): Parameter[] {
  const kind = /^(?:rich_)?click\.(option|argument|confirmation_option|password_option)\(\)$/.exec(
    nameOf(decorator),
  )?.[1];
  if (!kind || decorator.kind !== "call") return [];
  if (!kind.endsWith("_option")) return [readParameter(decorator, kind === "option")];
  const flag = bestFlag(wordsOf(decorator)) ?? (kind === "password_option" ? "--password" : "--yes");
  const named = { name: fieldName(flag), flag, required: true };
  if (kind === "password_option") return [{ ...named, value: { type: "string" } }];
  return [{ ...named, value: { type: "boolean" }, switches: [{ flag, sets: true }] }];
}

function commandWord({ name, at }: Definition, decorator: Value): string {
  const given = argumentOf(decorator, "name", 0);
  if (given) return wordOf(given, { at });
  if (/_(?:command|cmd|group|grp)$/.test(name)) throw new UnreadableParser(`${at} has a name that click 8.2 shortens`);
  return name.toLowerCase().replaceAll("_", "-");
}

/** The command or group that the script calls, if it uses click. */
export function readClick(calls: PythonCall[], definitions: Definition[]): CommandNode | undefined {
  const commands = new Map<Value, { node: CommandNode; word(): string }>();
  for (const handler of definitions) {
    const decorator = handler.decorators.find((each) => /\.(?:command|group)(?:\(\))?$/.test(nameOf(each)));
    const parent = decorator && commands.get(methodOf(decorator)[0])?.node;
    if (!decorator || !(parent || /^(?:rich_)?click\./.test(nameOf(decorator)))) continue;
    const word = () => commandWord(handler, decorator);
    const help = textOf(argumentOf(decorator, "help")) ?? handler.doc;
    const runsWithoutSubcommand = isSet(decorator, "invoke_without_command");
    const node = {
      help,
      handler,
      runsWithoutSubcommand,
      parameters: handler.decorators.flatMap(readDecorator),
      children: [],
    };
    commands.set(handler, { node, word });
    parent?.children.push({ ...node, word: word() });
  }
  for (const call of calls) {
    const [object, method] = methodOf(call);
    const parent = method === "add_command" ? commands.get(object) : undefined;
    if (!parent) continue;
    const child = commands.get(argumentOf(call, "cmd", 0) ?? call);
    if (!child) throw new UnreadableParser(`${call.at} adds a command from elsewhere`);
    const given = argumentOf(call, "name", 1);
    parent.node.children.push({ ...child.node, word: given ? wordOf(given, call) : child.word() });
  }
  const called = calls.map((call) => (methodOf(call)[1] === "main" ? methodOf(call)[0] : call.callee));
  return called.map((callee) => commands.get(callee)).find(Boolean)?.node;
}
