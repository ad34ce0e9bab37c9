import { isRecord } from "../contract/json.js";

/** Fixed text, or what stood between `{{` and `}}`. */
export type Part = string | { expression: string };

const PLAIN_PATH = /^[A-Za-z_][\w-]*(?:\.[A-Za-z_][\w-]*)*$/;
/** Liquid works these out for lists and texts. */
const COMPUTED = /\.(?:size|first|last)\b/;

export function splitTemplate(text: string): Part[] {
  const pieces = text.split(/\{\{(.*?)\}\}/s);
  return pieces
    .map((piece, at) => (at % 2 ? { expression: piece.trim().replace(/^\./, "") } : piece))
    .filter((part) => part !== "");
}

export type Evaluate = (expression: string, scope: object) => unknown;

function lookUp(expression: string, scope: object): unknown {
  return expression
    .split(".")
    .reduce<unknown>((node, key) => (isRecord(node) && Object.hasOwn(node, key) ? node[key] : undefined), scope);
}

/** Most expressions are a plain path, and for those Liquid is not even loaded. */
export async function evaluatorFor(parts: Part[]): Promise<Evaluate> {
  const isPlain = parts.every(
    (part) => typeof part === "string" || (PLAIN_PATH.test(part.expression) && !COMPUTED.test(part.expression)),
  );
  if (isPlain) return lookUp;
  return (await import("./liquid.js")).evaluateText;
}
