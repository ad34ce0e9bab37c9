import { type Parameter, UnreadableParser, type ValueType } from "../model.js";
import { switchesOf } from "./click.js";
import { type CommandNode, defaultOf, plainType, typeOfScalars, wordOf, wordsOf } from "./command-tree.js";
import {
  argumentOf,
  type Definition,
  type Formal,
  isSet,
  methodOf,
  nameOf,
  numberOf,
  type PythonCall,
  scalarsOf,
  textOf,
  type Value,
} from "./values.js";

type Shape = { value: ValueType } & Pick<Parameter, "many" | "minItems" | "maxItems">;

const isDeclaration = (value: Value | undefined): value is PythonCall =>
  /^typer\.(?:Option|Argument)\(\)$/.test(nameOf(value));
const genericOf = (value: Value | undefined): string =>
  value?.kind === "index"
    ? nameOf(value.of)
        .replace(/^typing\w*\./, "")
        .toLowerCase()
    : "";

function shapeOf(annotation: Value | undefined): Shape {
  const generic = genericOf(annotation);
  const items = annotation?.kind === "index" || annotation?.kind === "mix" ? annotation.items : [];
  if (annotation?.kind === "mix" || /^(?:annotated|optional|union)$/.test(generic)) {
    return shapeOf(items.find(({ kind }) => kind !== "literal" && kind !== "unknown"));
  }
  if (generic === "list" || generic === "sequence") return { value: shapeOf(items[0]).value, many: "repeat" };
  if (generic === "tuple") {
    const value = shapeOf(items.every((item) => nameOf(item) === nameOf(items[0])) ? items[0] : undefined).value;
    return { value, many: "spread", minItems: items.length, maxItems: items.length };
  }
  if (annotation?.kind === "class" || generic === "literal") {
    const members = annotation?.kind === "class" ? [...annotation.scope.names.values()] : items;
    const choices = scalarsOf(members.filter(({ kind }) => kind !== "function"));
    return { value: { type: choices ? typeOfScalars(choices) : "string", enum: choices && [...new Set(choices)] } };
  }
  return { value: nameOf(annotation) === "bool" ? { type: "boolean" } : plainType(annotation) };
}

function readFormal({ name, annotation, default: assigned }: Formal): Parameter[] {
  if (/\.Context$/.test(nameOf(annotation))) return [];
  const annotated = annotation?.kind === "index" ? annotation.items.find(isDeclaration) : undefined;
  const declaration = annotated ?? (isDeclaration(assigned) ? assigned : undefined);
  const written = isDeclaration(assigned) ? argumentOf(assigned, "default", 0) : assigned;
  const isOptional = (written && nameOf(written) !== "...") || argumentOf(declaration, "default_factory");
  const fallback = defaultOf(written);
  const shape: Shape =
    annotation || fallback === undefined ? shapeOf(annotation) : { value: { type: typeOfScalars([fallback].flat()) } };
  if (shape.value.type === "integer" || shape.value.type === "number") {
    const bound = (key: string) => (isSet(declaration, "clamp") ? undefined : numberOf(argumentOf(declaration, key)));
    Object.assign(shape.value, { minimum: bound("min"), maximum: bound("max") });
  }
  const hasVariable = Boolean(argumentOf(declaration, "envvar"));
  const required = !isOptional && !hasVariable;
  const help = textOf(argumentOf(declaration, "help"));
  const base: Parameter = { name, help, required, default: fallback, keepsDefault: hasVariable, ...shape };
  base.writes = /^typer\.File\w+Write$/.test(
    nameOf(annotated && annotation?.kind === "index" ? annotation.items[0] : annotation),
  );
  const isOption = declaration ? nameOf(declaration).includes("Option") : isOptional;
  if (!isOption) {
    const value: ValueType = shape.value.type === "boolean" ? { type: "string", enum: ["true", "false"] } : shape.value;
    return [{ ...base, value, many: shape.many && "spread", minItems: shape.minItems ?? (required ? 1 : undefined) }];
  }
  const declared = declaration ? wordsOf(declaration, declaration.items.slice(annotated ? 0 : 1)) : [];
  const long = name.toLowerCase().replaceAll("_", "-");
  const switches = switchesOf(declared.length > 0 ? declared : [`--${long}/--no-${long}`]);
  const flag = switches[0]?.flag;
  if (isSet(declaration, "count")) return [{ ...base, flag, many: "count", default: undefined }];
  return [shape.value.type === "boolean" ? { ...base, flag, switches } : { ...base, flag }];
}

function commandOf(handler: Definition, decorator?: Value): CommandNode {
  const help = textOf(argumentOf(decorator, "help")) ?? handler.doc;
  return { help, handler, parameters: handler.formals.flatMap(readFormal), children: [] };
}

function groupOf(app: Value, calls: PythonCall[], definitions: Definition[], above: Value[]): CommandNode {
  const group: CommandNode = { help: textOf(argumentOf(app, "help")), parameters: [], children: [] };
  const callback = argumentOf(app, "callback");
  if (callback?.kind === "function") Object.assign(group, commandOf(callback));
  for (const handler of definitions) {
    for (const decorator of handler.decorators) {
      const [object, method] = methodOf(decorator);
      if (object !== app) continue;
      const node = commandOf(handler, decorator);
      const given = argumentOf(decorator, "name", 0);
      const word = given ? wordOf(given, handler) : handler.name.toLowerCase().replaceAll("_", "-");
      const runsWithoutSubcommand = [app, decorator].some((each) => isSet(each, "invoke_without_command"));
      if (method === "command") group.children.push({ ...node, word });
      else Object.assign(group, { ...node, runsWithoutSubcommand, children: group.children });
    }
  }
  for (const call of calls.filter((each) => methodOf(each)[0] === app && methodOf(each)[1] === "add_typer")) {
    const inner = argumentOf(call, "typer_instance", 0);
    if (!inner || nameOf(inner) !== "typer.Typer()" || above.includes(inner)) {
      throw new UnreadableParser(`${call.at} adds commands from elsewhere`);
    }
    const word = wordOf(argumentOf(call, "name") ?? argumentOf(inner, "name"), call);
    group.children.push({ ...groupOf(inner, calls, definitions, [...above, app]), word });
  }
  return group;
}

/** The application or function that the script starts, if it uses typer. */
export function readTyper(calls: PythonCall[], definitions: Definition[]): CommandNode | undefined {
  for (const { callee, items } of calls) {
    if (nameOf(callee) === "typer.run" && items[0]?.kind === "function") return commandOf(items[0]);
    if (nameOf(callee) !== "typer.Typer()") continue;
    const group = groupOf(callee, calls, definitions, []);
    const [only, second] = group.children;
    // An application with one command and no callback is that command.
    return only && !second && !group.handler && only.children.length === 0 ? { ...only, word: undefined } : group;
  }
  return undefined;
}
