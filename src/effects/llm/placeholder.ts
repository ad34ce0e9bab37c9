import type { JsonSchema } from "../../contract/contract.js";
import { isRecord } from "../../contract/json.js";
import { resolveLocalRef } from "../../contract/schema-fields.js";

export const DRY_RUN_TEXT = "(dry run)";
const MAX_NODES = 1000;
const FORMATS = new Map([
  ["uri", "https://example.com/"],
  ["email", "someone@example.com"],
  ["date", "2000-01-01"],
  ["date-time", "2000-01-01T00:00:00Z"],
]);

/** Returns the smallest value that fits an ordinary schema. A dry run uses it as the model's answer. */
export function placeholderFor(root: JsonSchema): unknown {
  let room = MAX_NODES;
  const least = (given: unknown) => Math.min(Number(given) || 0, MAX_NODES);
  function make(node: unknown): unknown {
    if (!isRecord(node) || room-- <= 0) return null;
    const given = [node.const, node.default, node.enum, node.examples].map((each, at) =>
      at < 2 ? each : [each].flat()[0],
    );
    if (given.some((each) => each !== undefined)) return given.find((each) => each !== undefined);
    const other = resolveLocalRef(root, node.$ref) ?? [node.anyOf ?? node.oneOf ?? node.allOf].flat()[0];
    const [type = node.properties ? "object" : undefined] = [node.type].flat();
    if (type === "string")
      return (
        FORMATS.get(String(node.format)) ??
        DRY_RUN_TEXT.padEnd(least(node.minLength), ".").slice(0, node.maxLength as number | undefined)
      );
    if (type === "integer" || type === "number") return node.minimum ?? Number(node.exclusiveMinimum ?? -1) + 1;
    if (type === "array") return Array.from({ length: least(node.minItems) }, () => make(node.items));
    if (type !== "object") return type === "boolean" ? false : make(other);
    const fields = isRecord(node.properties) ? node.properties : {};
    return Object.fromEntries([node.required ?? []].flat().map((name) => [name, make(fields[String(name)])]));
  }
  return make(root);
}
