import type { SyntaxNode } from "@lezer/common";
import type { ScriptFile } from "../model.js";
import { builtinResult } from "./builtins.js";
import { Imports } from "./imports.js";
import { Statements } from "./statements.js";
import { docOf, locationOf, treeOf } from "./syntax.js";
import {
  type CallSite,
  type Definition,
  isCommand,
  literal,
  nameOf,
  type PythonCall,
  type PythonScope,
  type Trace,
  UNKNOWN,
  type Value,
} from "./values.js";

/*
 * Python is analysed by abstract interpretation. `statements.ts` and `expressions.ts` walk the syntax tree, computing
 * the symbolic values of `values.ts`, and the tracer records every call. `argparse.ts`, `click.ts` and `typer.ts`
 * rebuild the command-line parser from those calls, and `needs.ts` guesses the permissions.
 */

const MAX_CALLS = 50_000;
const MAX_DEPTH = 12;
const MAX_VISITS = 100;

function bindArguments({ formals, scope }: Definition, call: PythonCall | undefined): Map<string, Value> {
  const names = new Map<string, Value>();
  const items = [...(scope.isClass ? [UNKNOWN] : []), ...(call?.items ?? [])];
  const keywords = new Map(call?.keywords);
  const isOpen = call?.isOpen ?? true;
  for (const { name, stars, default: fallback } of formals) {
    if (stars === "*") names.set(name, { kind: "list", items: items.splice(0), isOpen });
    else if (stars === "**") {
      names.set(name, {
        kind: "dict",
        items: [...keywords.keys()].map(literal),
        values: [...keywords.values()],
        isOpen,
      });
    } else names.set(name, items.shift() ?? keywords.get(name) ?? (isOpen ? UNKNOWN : (fallback ?? UNKNOWN)));
    keywords.delete(name);
  }
  return names;
}

/** Lists the calls that a script would make, through its own functions and its sibling modules. Nothing is run. */
export class Tracer implements Trace {
  readonly entry: ScriptFile;
  readonly imports: Imports;
  readonly calls: PythonCall[] = [];
  readonly definitions: Definition[] = [];
  /** What was assigned to `self.x`, by that text. Instances are not told apart. */
  readonly attributes = new Map<string, Value>();
  flow: CallSite["flow"] = "always";
  readonly #visits = new Map<Definition, number>();
  readonly #mentioned = new Set<Value>();
  readonly #stack: Definition[] = [];
  #root: Definition | undefined;
  #steps = 0;

  constructor(entry: ScriptFile, siblings: ScriptFile[]) {
    this.entry = entry;
    this.imports = new Imports(entry, siblings, (scope) => this.#load(scope));
    this.#load({ source: entry, names: new Map() });
    for (let next = this.#nextUnvisited(); next; next = this.#nextUnvisited()) {
      this.#root = next;
      this.#enter(next, undefined);
    }
  }

  get hasBudget(): boolean {
    return this.#steps < MAX_CALLS;
  }

  follow(node: SyntaxNode, scope: PythonScope): void {
    new Statements(this, scope).follow(node);
  }

  callSite(node: SyntaxNode, { source }: PythonScope): CallSite {
    return { at: locationOf(node, source), root: this.#root, flow: this.flow };
  }

  within(flow: "maybe" | "loop", work: () => void): void {
    const outer = this.flow;
    this.#steps++;
    if (outer !== "loop") this.flow = flow;
    work();
    this.flow = outer;
  }

  mention(value: Value): Value {
    if (value.kind === "function") this.#mentioned.add(value);
    return value;
  }

  call(call: PythonCall): Value {
    this.calls.push(call);
    this.#steps++;
    const callee = this.#methodFor(call.callee) ?? call.callee;
    const [first] = call.items;
    if (callee.kind === "function" && !isCommand(callee)) return this.#enter(callee, call);
    const initializer = callee.kind === "class" ? callee.scope.names.get("__init__") : undefined;
    if (initializer?.kind === "function") this.#enter(initializer, call);
    const decorates = callee.kind === "call" || /\.(?:command|group)$/.test(nameOf(callee));
    if (!decorates || first?.kind !== "function") return builtinResult(call) ?? call;
    first.decorators.unshift(callee);
    return first;
  }

  /** The script's own method, on an instance that was just made or on `self`. */
  #methodFor(callee: Value): Definition | undefined {
    if (callee.kind !== "member") return undefined;
    const { of, name } = callee;
    if (of.kind === "call" && of.callee.kind === "class") {
      const method = of.callee.scope.names.get(name);
      return method?.kind === "function" ? method : undefined;
    }
    const caller = this.#stack.at(-1)?.scope;
    const method = of === UNKNOWN && caller?.isClass ? caller.names.get(name) : undefined;
    return method?.kind === "function" ? method : undefined;
  }

  #load(scope: PythonScope): void {
    const tree = treeOf(scope.source);
    scope.names.set("__doc__", literal(docOf(tree, scope.source) ?? null));
    this.follow(tree, scope);
  }

  #enter(definition: Definition, call: PythonCall | undefined): Value {
    const visits = this.#visits.get(definition) ?? 0;
    const isSpent = visits >= MAX_VISITS || !this.hasBudget || this.#stack.length >= MAX_DEPTH;
    if (call && (isSpent || this.#stack.includes(definition))) return UNKNOWN;
    this.#visits.set(definition, visits + 1);
    const { source } = definition.scope;
    const scope: PythonScope = { source, names: bindArguments(definition, call), parent: definition.scope };
    this.#stack.push(definition);
    this.follow(definition.body, scope);
    this.#stack.pop();
    return scope.result ?? UNKNOWN;
  }

  /**
   * The next function to trace although no call of it was found, since frameworks call handlers and methods. A function
   * in an imported module is traced only if the code names it.
   */
  #nextUnvisited(): Definition | undefined {
    const waiting = this.definitions.filter((each) => !this.#visits.has(each));
    return (
      waiting.find((each) => isCommand(each) || this.#mentioned.has(each)) ??
      waiting.find(({ scope }) => scope.source === this.entry || scope.isClass)
    );
  }
}
