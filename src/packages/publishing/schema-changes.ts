import { isDeepStrictEqual } from "node:util";
import type { JsonSchema } from "../../contract/contract.js";
import { isRecord } from "../../contract/json.js";
import { resolveLocalRef } from "../../contract/schema-fields.js";

type Node = Record<string, unknown>;

const LOWER = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const NOTES = [
  "title",
  "description",
  "default",
  "examples",
  "deprecated",
  "readOnly",
  "writeOnly",
  "$comment",
  "$schema",
  "$id",
];
const STRUCTURE = [
  "type",
  "enum",
  "const",
  "required",
  "properties",
  "additionalProperties",
  "items",
  "anyOf",
  "$ref",
  "$defs",
  "definitions",
];
const UNDERSTOOD = new Set([...LOWER, ...UPPER, ...NOTES, ...STRUCTURE]);

const listAt = (value: unknown): unknown[] => (value === undefined ? [] : [value].flat());
const choicesOf = (node: Node) => ("const" in node ? [node.const] : Array.isArray(node.enum) ? node.enum : undefined);

function typesOf(node: Node): unknown[] | undefined {
  const typeOf = (value: unknown) =>
    value === null ? "null" : Array.isArray(value) ? "array" : Number.isInteger(value) ? "integer" : typeof value;
  return node.type === undefined ? choicesOf(node)?.map(typeOf) : listAt(node.type);
}

/**
 * Finds values that the producer's schema (`given`) allows and the consumer's (`taken`) may refuse. A change that
 * cannot be analysed counts as breaking.
 */
class Comparison {
  readonly #roots: [given: JsonSchema, taken: JsonSchema];
  readonly #isInput: boolean;
  readonly #open: string[] = [];

  constructor(given: JsonSchema, taken: JsonSchema, isInput: boolean) {
    this.#roots = [given, taken];
    this.#isInput = isInput;
  }

  breaks(path: string, one: unknown, other: unknown): string[] {
    const pair = JSON.stringify([one, other].map((each) => (isRecord(each) && each.$ref) || each));
    if (one === false || this.#open.includes(pair)) return [];
    if (other === false) return [`\`${path}\` ${this.#isInput ? "is no longer allowed" : "may now appear"}`];
    const [given, taken] = [this.#followed(one, 0), this.#followed(other, 1)];
    this.#open.push(pair);
    const found = this.#alternatives(path, given, taken) ?? [
      ...this.#own(path, given, taken),
      ...this.#inner(path, given, taken),
    ];
    this.#open.pop();
    return found;
  }

  #followed(schema: unknown, side: 0 | 1): Node {
    let node = isRecord(schema) ? schema : {};
    for (let hops = 0; "$ref" in node && hops < 32; hops++) {
      const { $ref, ...rest } = node;
      const target = resolveLocalRef(this.#roots[side], $ref);
      node = { ...(isRecord(target) ? target : { reference: $ref }), ...rest };
    }
    return node;
  }

  #alternatives(path: string, given: Node, taken: Node): string[] | undefined {
    const spread = ({ anyOf, ...rest }: Node, side: 0 | 1) =>
      listAt(anyOf).map((each) => ({ ...rest, ...this.#followed(each, side) }));
    if (given.anyOf) return spread(given, 0).flatMap((each) => this.breaks(path, each, taken));
    if (!taken.anyOf) return undefined;
    return spread(taken, 1).some((each) => this.breaks(path, given, each).length === 0)
      ? []
      : [`\`${path}\` changes its \`anyOf\``];
  }

  #own(path: string, given: Node, taken: Node): string[] {
    const [types, allowed, choices, kept] = [typesOf(given), typesOf(taken), choicesOf(given), choicesOf(taken)];
    const isAllowed = (type: unknown) => allowed?.includes(type) || (type === "integer" && allowed?.includes("number"));
    const changed = [
      ...(allowed && !types?.every(isAllowed) ? ["type"] : []),
      ...(kept && !choices?.every((each) => kept.some((other) => isDeepStrictEqual(each, other))) ? ["enum"] : []),
      ...LOWER.filter((key) => key in taken && !(Number(given[key]) >= Number(taken[key]))),
      ...UPPER.filter((key) => key in taken && !(Number(given[key]) <= Number(taken[key]))),
      ...Object.keys(taken).filter(
        (key) => !UNDERSTOOD.has(key) && !key.startsWith("x-") && !this.#isSame(given[key], taken[key]),
      ),
    ];
    return changed.map((key) => `\`${path}\` changes its \`${key}\``);
  }

  /** Whether two schemas are equal as written, and no `$ref` in them leads to a breaking change. */
  #isSame(given: unknown, taken: unknown): boolean {
    if (!isDeepStrictEqual(given, taken)) return false;
    const refs = Array.from(JSON.stringify(taken).matchAll(/"\$ref":("[^"]*")/g), ([, text = ""]) => JSON.parse(text));
    return refs.every(
      (ref) =>
        this.breaks("", ...(this.#roots.map((root) => resolveLocalRef(root, ref)) as [unknown, unknown])).length === 0,
    );
  }

  #inner(path: string, given: Node, taken: Node): string[] {
    const [offered, known] = [given, taken].map(({ properties }) => (isRecord(properties) ? properties : {})) as [
      Node,
      Node,
    ];
    const hasDefault = (name: string) => this.#isInput && "default" in this.#followed(known[name], 1);
    const required = listAt(taken.required).filter(
      (name) => !listAt(given.required).includes(name) && !hasDefault(String(name)),
    );
    const [before, after] = this.#isInput ? [offered, known] : [known, offered];
    const removed = Object.keys(before).filter((name) => !Object.hasOwn(after, name));
    const rest = taken.additionalProperties;
    const tuple = Array.isArray(taken.items) && !this.#isSame(given.items, taken.items);
    return [
      ...removed.map((name) => `\`${path}.${name}\` is removed`),
      ...required.map((name) => `\`${path}.${name}\` is ${this.#isInput ? "now required" : "no longer promised"}`),
      ...Object.keys(offered)
        .filter((name) => !removed.includes(name))
        .flatMap((name) =>
          this.breaks(`${path}.${name}`, offered[name], Object.hasOwn(known, name) ? known[name] : rest),
        ),
      ...(rest === undefined ? [] : this.breaks(`${path}.*`, given.additionalProperties, rest)),
      ...(taken.items === undefined ? [] : this.breaks(`${path}[]`, given.items, taken.items)),
      ...(tuple ? [`\`${path}\` changes its \`items\``] : []),
    ];
  }
}

/**
 * Lists the changes that would break a caller: an input that is no longer accepted, or an output that was not promised.
 */
export function schemaBreaks(side: "input" | "output", before: JsonSchema = true, after: JsonSchema = true): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  const [given, taken] = side === "input" ? [before, after] : [after, before];
  // With no schema, a caller still sends an object.
  const start = side === "input" && given === true ? { type: "object" } : given;
  return [...new Set(new Comparison(given, taken, side === "input").breaks(side, start, taken))];
}
