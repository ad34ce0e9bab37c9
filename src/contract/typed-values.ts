import type { JsonSchema } from "./contract.js";
import { messageOf, SkillcellError } from "./errors.js";
import { parseExactJson } from "./exact-json.js";
import { type Shape, shapeOf } from "./schema-fields.js";

const NUMBER = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;

function tryJson(field: string, text: string): { value: unknown } | { problem: string } {
  try {
    return { value: parseExactJson(text) };
  } catch (error) {
    if (error instanceof RangeError) throw invalid(field, `cannot be passed on unchanged: ${error.message}`, "");
    return { problem: messageOf(error) };
  }
}

function invalid(field: string, problem: string, hint: string): SkillcellError {
  return new SkillcellError("invalid_input", `\`${field}\` ${problem}.`, { hint, details: { field } });
}

/** Converts a flag's text to the field's type. Text that does not convert stays text, so that the schema check reports it. */
export function typedValue(field: string, text: string, { types, choices }: Shape): unknown {
  const choice = choices?.find((each) => each === text) ?? choices?.find((each) => String(each) === text);
  if (choice !== undefined) return choice;
  if (types.includes("string")) return text;
  const word = text.trim();
  if ((types.includes("number") || types.includes("integer")) && NUMBER.test(word)) {
    if (/^[+-]?\d+$/.test(word) && !Number.isSafeInteger(Number(word))) {
      throw invalid(
        field,
        "has more digits than a JSON number keeps",
        "The skill must take such a number as a string.",
      );
    }
    return Number(word);
  }
  const json = tryJson(field, word);
  if ("value" in json)
    return types.length === 0 && typeof json.value === "number" && String(json.value) !== word ? text : json.value;
  if (!types.includes("object")) return text;
  throw invalid(
    field,
    `takes JSON, and this is none: ${json.problem}`,
    `Put it in single quotes: \`--${field} '{"key": "value"}'\`.`,
  );
}

/** Whether one value means a list of one, as it does unless the field also takes a text or an object. */
export function isList({ types }: Shape): boolean {
  return types.includes("array") && !types.includes("string") && !types.includes("object");
}

/** Builds an array from a repeated flag. A single value that is a JSON array of the right items is accepted too. */
export function typedArray(field: string, texts: string[], shape: Shape, root: JsonSchema): unknown[] {
  const item = shapeOf(root, shape.items);
  const json = texts.length === 1 && texts[0]?.trimStart().startsWith("[") ? tryJson(field, texts[0]) : undefined;
  const fits = (value: unknown) =>
    item.types.includes("array") ? Array.isArray(value) : !item.types.includes("string") || typeof value === "string";
  if (json && "value" in json && Array.isArray(json.value) && json.value.every(fits)) return json.value;
  return texts.map((text) => typedValue(field, text, item));
}
