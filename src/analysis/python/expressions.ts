import type { SyntaxNode } from "@lezer/common";
import { bracketed, childrenOf, codeOf, split, stringParts } from "./syntax.js";
import {
  itemsOf,
  literal,
  numberOf,
  type PythonCall,
  type PythonScope,
  type Trace,
  textOf,
  UNKNOWN,
  type Value,
} from "./values.js";

const MAX_TEXT = 10_000;
const MAX_PARTS = 16;

export function lookUp(name: string, scope: PythonScope | undefined): Value {
  return scope ? (scope.names.get(name) ?? lookUp(name, scope.parent)) : { kind: "name", name };
}

export function memberOf(of: Value, name: string): Value {
  if (of.kind === "name") return { kind: "name", name: `${of.name}.${name}` };
  const own = of.kind === "module" || of.kind === "class" ? of.scope.names.get(name) : undefined;
  return own ?? (of.kind === "literal" && name === "value" ? of : { kind: "member", of, name });
}

function joined(items: Value[]): Value {
  const texts = items.map(textOf);
  if (!texts.includes(undefined)) return texts.join("").length > MAX_TEXT ? UNKNOWN : literal(texts.join(""));
  return { kind: "mix", items: items.flatMap((item) => (item.kind === "mix" ? item.items : item)).slice(0, MAX_PARTS) };
}

/** Evaluates an expression symbolically, and reports each call in it to the tracer. */
export class Expressions {
  readonly #tracer: Trace;
  readonly #scope: PythonScope;

  constructor(tracer: Trace, scope: PythonScope) {
    this.#tracer = tracer;
    this.#scope = scope;
  }

  value(node: SyntaxNode | null | undefined): Value {
    if (!node) return UNKNOWN;
    const children = childrenOf(node);
    switch (node.name) {
      case "VariableName":
        return this.#tracer.mention(lookUp(this.#code(node), this.#scope));
      case "None":
        return literal(null);
      case "Boolean":
        return literal(this.#code(node) === "True");
      case "Number": {
        const number = Number(this.#code(node).replaceAll("_", ""));
        return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? literal(number) : UNKNOWN;
      }
      case "Ellipsis":
        return { kind: "name", name: "..." };
      case "String":
      case "FormatString":
      case "ContinuedString":
        return joined(stringParts(node, this.#scope.source).map((part) => this.#stringPart(part)));
      case "ParenthesizedExpression":
        return this.value(children[1]);
      case "ArrayExpression":
      case "TupleExpression":
      case "SetExpression":
        return this.#list(bracketed(node));
      case "DictionaryExpression":
        return this.#dict(bracketed(node));
      case "UnaryExpression": {
        const number = numberOf(this.value(children[1]));
        return number !== undefined && this.#code(children[0]) === "-" ? literal(-number) : UNKNOWN;
      }
      case "BinaryExpression":
        return this.#binary(children);
      case "MemberExpression":
        return this.#member(node, children);
      case "CallExpression":
        return this.call(this.value(children[0]), children.at(-1) ?? node);
      default:
        this.#tracer.within(node.name.includes("Comprehension") ? "loop" : "maybe", () => {
          for (const child of children) this.value(child);
        });
        return UNKNOWN;
    }
  }

  /** One expression, or several with commas and no brackets. */
  values(nodes: SyntaxNode[]): Value {
    return nodes.length === 1 ? this.value(nodes[0]) : this.#list(split(nodes));
  }

  call(callee: Value, list: SyntaxNode): Value {
    const callSite = this.#tracer.callSite(list, this.#scope);
    const call: PythonCall = { kind: "call", callee, items: [], keywords: new Map(), isOpen: false, ...callSite };
    for (const [first, second, third] of bracketed(list)) {
      if (second?.name === "AssignOp") call.keywords.set(this.#code(first), this.value(third));
      else if (/^\*\*?$/.test(this.#code(first))) this.#spread(call, this.value(second));
      else call.items.push(this.value(first));
    }
    return this.#tracer.call(call);
  }

  #spread(call: PythonCall, value: Value): void {
    const items = itemsOf(value);
    if (!items) call.isOpen = true;
    else if (value.kind !== "dict") call.items.push(...items);
    else for (const [at, key] of items.entries()) call.keywords.set(textOf(key) ?? "", value.values[at] ?? UNKNOWN);
  }

  #code(node: SyntaxNode | undefined): string {
    return codeOf(node, this.#scope.source);
  }

  #stringPart(part: string | SyntaxNode): Value {
    if (typeof part === "string") return literal(part);
    const [, expression, format] = childrenOf(part);
    const value = this.value(expression);
    if (format?.name.startsWith("Format")) return UNKNOWN;
    return Number.isInteger(numberOf(value)) ? literal(String(numberOf(value))) : value;
  }

  #list(runs: SyntaxNode[][]): Value {
    const items = runs.map((run) => this.value(run.at(-1)));
    return { kind: "list", items, isOpen: runs.some((run) => run.length > 1) };
  }

  #dict(runs: SyntaxNode[][]): Value {
    const values = runs.map((run) => this.value(run.at(-1)));
    const items = runs.map(([key]) => this.value(key));
    return { kind: "dict", items, values, isOpen: runs.some((run) => run.length !== 3) };
  }

  #binary(children: SyntaxNode[]): Value {
    const [left, right] = [this.value(children[0]), this.value(children.at(-1))];
    const operator = this.#code(children[1]);
    if (operator === "+" && left.kind === "list") {
      const isKnown = itemsOf(left) && itemsOf(right) && left.items.length < MAX_TEXT;
      return { kind: "list", items: [...left.items, ...((isKnown && itemsOf(right)) || [])], isOpen: !isKnown };
    }
    if (operator === "+") return joined([left, right]);
    return operator === "|" || operator === "/" ? joined([left, UNKNOWN, right]) : UNKNOWN;
  }

  #member(node: SyntaxNode, children: SyntaxNode[]): Value {
    const [object, next] = children;
    const of = this.value(object);
    if (next?.name === ".") {
      const known = this.#tracer.attributes.get(this.#code(node));
      return this.#tracer.mention(known ?? memberOf(of, this.#code(children[2])));
    }
    const runs = next?.name === "Subscript" ? bracketed(next) : split(children.slice(2, -1));
    const items = runs.map((run) => this.value(run[0]));
    if (of.kind === "name" && of.name === "os.environ") {
      const callSite = this.#tracer.callSite(node, this.#scope);
      return this.#tracer.call({ kind: "call", callee: of, items, keywords: new Map(), isOpen: false, ...callSite });
    }
    return { kind: "index", of, items };
  }
}
