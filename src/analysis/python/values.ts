import type { SyntaxNode } from "@lezer/common";
import type { Scalar, ScriptFile } from "../model.js";

/** The symbolic value of an expression. Two values are the same object here only if they are in Python too. */
export type Value =
  | { kind: "unknown" }
  | { kind: "literal"; value: Scalar | null }
  | { kind: "list"; items: Value[]; isOpen?: boolean }
  | { kind: "dict"; items: Value[]; values: Value[]; isOpen?: boolean }
  /** A built-in or an import, under its full name: `argparse.ArgumentParser`, whatever the alias. */
  | { kind: "name"; name: string }
  | { kind: "member"; of: Value; name: string }
  | { kind: "index"; of: Value; items: Value[] }
  /** Made from its items by an operator or an f-string. */
  | { kind: "mix"; items: Value[] }
  | { kind: "class"; bases: Value[]; scope: PythonScope }
  | { kind: "module"; name: string; scope: PythonScope }
  | PythonCall
  | Definition;

export interface CallSite {
  /** `path:line`. */
  at: string;
  /** The outermost function around the call, if no caller of that function was found. Absent for top-level code. */
  root?: Definition;
  flow: "always" | "maybe" | "loop";
}

export interface PythonCall extends CallSite {
  kind: "call";
  callee: Value;
  items: Value[];
  keywords: Map<string, Value>;
  /** A `*` or `**` hides some of its arguments. */
  isOpen: boolean;
}

export interface Formal {
  name: string;
  annotation?: Value;
  default?: Value;
  stars?: string;
}

export interface Definition {
  kind: "function";
  name: string;
  at: string;
  doc?: string;
  formals: Formal[];
  /** In source order. */
  decorators: Value[];
  body: SyntaxNode;
  scope: PythonScope;
}

export interface PythonScope {
  source: ScriptFile;
  names: Map<string, Value>;
  parent?: PythonScope;
  isClass?: boolean;
  result?: Value;
}

/** What the statement and expression readers need from the `Tracer` that drives them. */
export interface Trace {
  /** The script being analysed, as opposed to a module that it imports. */
  readonly entry: ScriptFile;
  readonly imports: {
    follow(node: SyntaxNode, scope: PythonScope): void;
    attempt(isOptional: boolean, work: () => void): void;
  };
  readonly calls: PythonCall[];
  readonly definitions: Definition[];
  readonly attributes: Map<string, Value>;
  readonly flow: CallSite["flow"];
  /** False once tracing has taken too many steps. Calls are then no longer followed, nor loops unrolled. */
  readonly hasBudget: boolean;
  follow(node: SyntaxNode, scope: PythonScope): void;
  callSite(node: SyntaxNode, scope: PythonScope): CallSite;
  /** Runs `work` with its calls marked as conditional or repeated. */
  within(flow: "maybe" | "loop", work: () => void): void;
  /** Notes that the code names a function, so that the function is traced even if no call of it is found. */
  mention(value: Value): Value;
  /** Records a call, follows it into the script's own functions, and returns its result. */
  call(call: PythonCall): Value;
}

export const UNKNOWN: Value = { kind: "unknown" };

export function literal(value: Scalar | null): Value {
  return { kind: "literal", value };
}

export function scalarOf(value: Value | undefined): Scalar | undefined {
  return value?.kind === "literal" ? (value.value ?? undefined) : undefined;
}

export function textOf(value: Value | undefined): string | undefined {
  const scalar = scalarOf(value);
  return typeof scalar === "string" ? scalar : undefined;
}

export function numberOf(value: Value | undefined): number | undefined {
  const scalar = scalarOf(value);
  return typeof scalar === "number" ? scalar : undefined;
}

/** The items that a loop over the value would yield, if all of them are known. */
export function itemsOf(value: Value | undefined): Value[] | undefined {
  return (value?.kind === "list" || value?.kind === "dict") && !value.isOpen ? value.items : undefined;
}

export function scalarsOf(values: Value[] | undefined): Scalar[] | undefined {
  const scalars = values?.map(scalarOf);
  return scalars?.length && scalars.every((each) => each !== undefined) ? scalars : undefined;
}

/** Such as `requests.Session().get`. A part that has no name is `?`. */
export function nameOf(value: Value | undefined): string {
  if (value?.kind === "name") return value.name;
  if (value?.kind === "member") return `${nameOf(value.of)}.${value.name}`;
  return value?.kind === "call" ? `${nameOf(value.callee)}()` : "?";
}

/** The object and the method of `object.method`, called or not. */
export function methodOf(value: Value): [object: Value, method: string] {
  const callee = value.kind === "call" ? value.callee : value;
  return callee.kind === "member" ? [callee.of, callee.name] : [UNKNOWN, ""];
}

export function isCommand({ decorators }: Definition): boolean {
  return decorators.some((decorator) => /\.(?:command|group)(?:\(\))?$/.test(nameOf(decorator)));
}

export function argumentOf(call: Value | undefined, keyword: string, position = -1): Value | undefined {
  return call?.kind === "call" ? (call.keywords.get(keyword) ?? call.items[position]) : undefined;
}

export function isSet(call: Value | undefined, keyword: string): boolean {
  return Boolean(scalarOf(argumentOf(call, keyword)));
}

/** The text that a value is known to start with. A final `\0` means that unknown text follows. */
export function startOf(value: Value | undefined): string {
  if (value?.kind !== "mix") return textOf(value) ?? "\0";
  let start = "";
  for (const item of value.items) if (!start.endsWith("\0")) start += startOf(item);
  return start;
}

/** The name or text that a path is built on: `__file__` for `Path(__file__).parent / "a"`. */
export function baseOf(value: Value | undefined): string {
  if (value?.kind === "member" || value?.kind === "index") return baseOf(value.of);
  if (value?.kind === "mix") return baseOf(value.items[0]);
  if (value?.kind !== "call") return value?.kind === "name" ? value.name : (textOf(value) ?? "");
  return baseOf(/^(?:str|os\.path\.\w+|pathlib\.\w+)$/.test(nameOf(value.callee)) ? value.items[0] : value.callee);
}
