import { itemsOf, literal, methodOf, nameOf, numberOf, type PythonCall, textOf, type Value } from "./values.js";

const MAX_RANGE = 1000;

function rangeOf({ items }: PythonCall): Value | undefined {
  const [from, to, step = 1] = [
    ...(items.length === 1 ? [0] : []),
    ...items.map((item) => numberOf(item) ?? Number.NaN),
  ];
  const length = Math.ceil(((to ?? 0) - (from ?? 0)) / step);
  if (!(length >= 0 && length <= MAX_RANGE)) return undefined;
  return { kind: "list", items: Array.from({ length }, (_, at) => literal((from ?? 0) + at * step)) };
}

function methodResult(object: Value, method: string): Value | undefined {
  if (method === "strip" && textOf(object) !== undefined) return literal(textOf(object)?.trim() ?? "");
  if (object.kind !== "dict" && object.kind !== "list") return undefined;
  if (/^(?:append|extend|insert|add|update|setdefault|pop|remove)$/.test(method)) object.isOpen = true;
  if (object.kind !== "dict" || object.isOpen) return undefined;
  if (method === "keys") return { kind: "list", items: object.items };
  if (method === "values") return { kind: "list", items: object.values };
  const pair = (key: Value, at: number): Value => ({ kind: "list", items: [key, ...object.values.slice(at, at + 1)] });
  return method === "items" ? { kind: "list", items: object.items.map(pair) } : undefined;
}

/** The result of the few built-ins with which scripts prepare a parser's choices and texts. */
export function builtinResult(call: PythonCall): Value | undefined {
  const name = nameOf(call.callee);
  const [first] = call.items;
  const items = itemsOf(first);
  if (name === "range") return rangeOf(call);
  if (name === "reversed" && items) return { kind: "list", items: items.toReversed() };
  if (/^(?:list|tuple|set|frozenset|sorted)$/.test(name) && items) return { kind: "list", items };
  if (/^(?:_|gettext\.gettext|textwrap\.dedent|inspect\.cleandoc)$/.test(name)) return first;
  if (name === "dict" && !first && !call.isOpen) {
    return { kind: "dict", items: [...call.keywords.keys()].map(literal), values: [...call.keywords.values()] };
  }
  return methodResult(...methodOf(call));
}
