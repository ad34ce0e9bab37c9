import type { SyntaxNode } from "@lezer/common";
import { Expressions, lookUp, memberOf } from "./expressions.js";
import { bracketed, childrenOf, codeOf, docOf, locationOf } from "./syntax.js";
import { type Definition, type Formal, isCommand, type PythonScope, type Trace, type Value } from "./values.js";

function readFormal(run: SyntaxNode[], expressions: Expressions, { source }: PythonScope): Formal[] {
  const name = run.find((node) => node.name === "VariableName");
  if (!name) return [];
  const annotation = run.find((node) => node.name === "TypeDef");
  return [
    {
      name: codeOf(name, source),
      stars: run[0] === name ? undefined : codeOf(run[0], source),
      annotation: annotation && expressions.value(annotation.lastChild),
      default: run.some((node) => node.name === "AssignOp") ? expressions.value(run.at(-1)) : undefined,
    },
  ];
}

function readDecorator(node: SyntaxNode, expressions: Expressions, scope: PythonScope): Value {
  const [first = "", ...rest] = node.getChildren("VariableName").map((part) => codeOf(part, scope.source));
  const named = rest.reduce(memberOf, lookUp(first, scope));
  const list = node.getChild("ArgList");
  return list ? expressions.call(named, list) : named;
}

export function define(node: SyntaxNode, decorators: SyntaxNode[], tracer: Trace, scope: PythonScope): void {
  const body = node.getChild("Body");
  if (!body) return;
  const expressions = new Expressions(tracer, scope);
  const earlier = tracer.calls.length;
  const definition: Definition = {
    kind: "function",
    name: codeOf(node.getChild("VariableName"), scope.source),
    at: locationOf(node, scope.source),
    doc: docOf(body, scope.source),
    formals: bracketed(node.getChild("ParamList")).flatMap((run) => readFormal(run, expressions, scope)),
    decorators: [],
    body,
    scope,
  };
  tracer.definitions.push(definition);
  for (const callee of decorators.map((each) => readDecorator(each, expressions, scope)).reverse()) {
    const callSite = tracer.callSite(node, scope);
    const result = tracer.call({
      kind: "call",
      callee,
      items: [definition],
      keywords: new Map(),
      isOpen: false,
      ...callSite,
    });
    if (result.kind === "function" && result !== definition) definition.decorators.unshift(...result.decorators);
  }
  // Calls in a command's decorators belong to that command, so that other commands do not inherit their permissions.
  if (isCommand(definition)) for (const call of tracer.calls.slice(earlier)) call.root = definition;
  scope.names.set(definition.name, definition);
}

export function defineClass(node: SyntaxNode, tracer: Trace, parent: PythonScope): void {
  const expressions = new Expressions(tracer, parent);
  const bases = bracketed(node.getChild("ArgList")).map((run) => expressions.value(run.at(-1)));
  const scope: PythonScope = { source: parent.source, names: new Map(), parent, isClass: true };
  for (const statement of childrenOf(node.getChild("Body"))) tracer.follow(statement, scope);
  parent.names.set(codeOf(node.getChild("VariableName"), parent.source), { kind: "class", bases, scope });
}
