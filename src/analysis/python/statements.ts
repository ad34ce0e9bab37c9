import type { SyntaxNode } from "@lezer/common";
import { define, defineClass } from "./definitions.js";
import { Expressions } from "./expressions.js";
import { childrenOf, codeOf, split } from "./syntax.js";
import { itemsOf, type PythonScope, type Trace, UNKNOWN, type Value } from "./values.js";

export const MAIN_TEST = /^[\s(]*(?:__name__\s*==\s*["']__main__["']|["']__main__["']\s*==\s*__name__)/;
const MAX_ROUNDS = 64;

/** Follows statements in order. It takes every branch, and a loop's body once for each item that is known. */
export class Statements {
  readonly #tracer: Trace;
  readonly #scope: PythonScope;
  readonly #expressions: Expressions;

  constructor(tracer: Trace, scope: PythonScope) {
    this.#tracer = tracer;
    this.#scope = scope;
    this.#expressions = new Expressions(tracer, scope);
  }

  follow(node: SyntaxNode): void {
    const children = childrenOf(node);
    const handlers: Record<string, (() => unknown) | undefined> = {
      ImportStatement: () => this.#tracer.imports.follow(node, this.#scope),
      FunctionDefinition: () => define(node, [], this.#tracer, this.#scope),
      ClassDefinition: () => defineClass(node, this.#tracer, this.#scope),
      DecoratedStatement: () => this.#decorated(children),
      AssignStatement: () => this.#assignment(children),
      UpdateStatement: () => this.#update(children),
      ReturnStatement: () => this.#return(children),
      IfStatement: () => this.#if(children),
      ForStatement: () => this.#for(children),
      WhileStatement: () => this.#tracer.within("loop", () => this.#all(children)),
      MatchStatement: () => this.#tracer.within("maybe", () => this.#all(children)),
      TryStatement: () => this.#try(children),
      WithStatement: () => this.#with(children),
    };
    const handler = handlers[node.name];
    if (handler) handler();
    else if (/Statement|Body$|^Script$|^MatchClause$/.test(node.name)) this.#all(children);
    else this.#expressions.value(node);
  }

  #all(nodes: SyntaxNode[]): void {
    for (const node of nodes) this.follow(node);
  }

  #code(node: SyntaxNode | undefined): string {
    return codeOf(node, this.#scope.source);
  }

  #decorated(children: SyntaxNode[]): void {
    const last = children.at(-1);
    if (last?.name === "FunctionDefinition") define(last, children.slice(0, -1), this.#tracer, this.#scope);
    else if (last) this.follow(last);
  }

  #bind(targets: SyntaxNode[], value: Value): void {
    const [target] = targets;
    if (!target) return;
    if (targets.length > 1 || /^(?:Tuple|Array)Expression$/.test(target.name)) {
      const runs = split(targets.length > 1 ? targets : childrenOf(target).slice(1, -1));
      for (const [at, run] of runs.entries()) this.#bind(run.slice(-1), itemsOf(value)?.[at] ?? UNKNOWN);
    } else if (target.name === "VariableName") this.#scope.names.set(this.#code(target), value);
    else if (/^self\.\w+$/.test(this.#code(target))) this.#tracer.attributes.set(this.#code(target), value);
    else {
      const changed = this.#expressions.value(target.firstChild);
      if (changed.kind === "list" || changed.kind === "dict") changed.isOpen = true;
    }
  }

  #assignment(children: SyntaxNode[]): void {
    const runs = split(
      children.filter(({ name }) => name !== "TypeDef"),
      "AssignOp",
    );
    if (runs.length < 2) return;
    const value = this.#expressions.values(runs.pop() ?? []);
    for (const targets of runs) {
      const isRival = this.#tracer.flow !== "always" && this.#scope.names.has(this.#code(targets[0]));
      if (isRival && (value.kind === "list" || value.kind === "dict")) value.isOpen = true;
      this.#bind(targets, isRival && value.kind === "literal" ? UNKNOWN : value);
    }
  }

  #update([target, , ...rest]: SyntaxNode[]): void {
    const old = this.#expressions.value(target);
    this.#expressions.values(rest);
    if (old.kind === "list" || old.kind === "dict") old.isOpen = true;
    else if (target) this.#bind([target], UNKNOWN);
  }

  #return(children: SyntaxNode[]): void {
    const value = this.#expressions.values(children.slice(1));
    this.#scope.result = this.#scope.result && value.kind !== "call" ? UNKNOWN : value;
  }

  #if(children: SyntaxNode[]): void {
    const test = this.#code(children[1]);
    const isMainTest = MAIN_TEST.test(test);
    if (isMainTest && this.#scope.source === this.#tracer.entry) this.#all(children.slice(2, 3));
    else {
      const isDead = isMainTest || /^(?:\w+\.)?TYPE_CHECKING$/.test(test);
      this.#tracer.within("maybe", () => this.#all(children.slice(isDead ? 3 : 1)));
    }
  }

  #for(children: SyntaxNode[]): void {
    const [start, middle, body] = ["for", "in", "Body"].map((name) => children.findIndex((node) => node.name === name));
    const over = this.#expressions.values(children.slice((middle ?? 0) + 1, body));
    const items = itemsOf(over);
    const isKnown = items?.length && items.length <= MAX_ROUNDS && this.#tracer.hasBudget;
    this.#tracer.within("loop", () => {
      for (const item of isKnown ? items : [{ kind: "index", of: over, items: [] } satisfies Value]) {
        this.#bind(children.slice((start ?? 0) + 1, middle), item);
        this.#all(children.slice(body));
      }
    });
  }

  #try([, body, ...handlers]: SyntaxNode[]): void {
    const fallback = handlers.map((node) => this.#code(node)).join(" ");
    const isOptional = /ImportError|ModuleNotFoundError/.test(fallback) && !/exit\(|\braise\b|\bpip\b/i.test(fallback);
    this.#tracer.imports.attempt(isOptional, () => body && this.follow(body));
    const succeeded = new Map(this.#scope.names);
    this.#tracer.within("maybe", () => this.#all(handlers));
    for (const [name, value] of succeeded) if (value.kind === "name") this.#scope.names.set(name, value);
  }

  #with(children: SyntaxNode[]): void {
    let last = UNKNOWN;
    for (const [at, node] of children.entries()) {
      if (node.name === "Body") this.follow(node);
      else if (children[at - 1]?.name === "as") this.#bind([node], last);
      else if (node.name !== "as") last = this.#expressions.value(node);
    }
  }
}
