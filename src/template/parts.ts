import { isRecord } from "../contract/json.js";

/** Fixed text, or the expression between `{{` and `}}`. */
export type TemplatePart = string | { expression: string };

const PLAIN_PATH = /^[A-Za-z_][\w-]*(?:\.[A-Za-z_][\w-]*)*$/;
/** Liquid computes these properties for lists and texts, so they are not plain lookups. */
const COMPUTED = /\.(?:size|first|last)\b/;

/** Up to the first `}}` that is not in quotes. */
const INSIDE = /(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^"'}]+|\}(?!\}))*/sy;

/** As in Liquid, `{{-` and `-}}` drop the space beside them. A `{{` that is never closed stays text. */
export function splitTemplate(text: string): TemplatePart[] {
  const parts: TemplatePart[] = [];
  let rest = text;
  for (let open = rest.indexOf("{{"); open >= 0; open = rest.indexOf("{{")) {
    INSIDE.lastIndex = open + 2;
    INSIDE.test(rest);
    const close = rest.indexOf("}}", INSIDE.lastIndex);
    if (close < 0) break;
    const [before, inside, after] = [rest.slice(0, open), rest.slice(open + 2, close), rest.slice(close + 2)];
    const bare = inside.replace(/^-(?!\d)|-$/g, "").trim();
    parts.push(/^-(?!\d)/.test(inside) ? before.trimEnd() : before, { expression: bare.replace(/^\.(?!\d)/, "") });
    rest = inside.endsWith("-") ? after.trimStart() : after;
    // This expression has an unclosed quote, which is already an error. Continuing could scan the whole text for each
    // `{{`.
    if (close > INSIDE.lastIndex) break;
  }
  return [...parts, rest].filter((part) => part !== "");
}

export type Evaluate = (expression: string, scope: object) => unknown;

function lookUp(expression: string, scope: object): unknown {
  return expression
    .split(".")
    .reduce<unknown>((node, key) => (isRecord(node) && Object.hasOwn(node, key) ? node[key] : undefined), scope);
}

/** Most expressions are a plain path, and for those Liquid is not even loaded. */
export async function evaluatorFor(parts: TemplatePart[]): Promise<Evaluate> {
  const isPlain = parts.every(
    (part) => typeof part === "string" || (PLAIN_PATH.test(part.expression) && !COMPUTED.test(part.expression)),
  );
  if (isPlain) return lookUp;
  return (await import("./liquid.js")).evaluateText;
}
