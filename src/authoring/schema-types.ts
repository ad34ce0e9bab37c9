import type { JsonSchema } from "../contract/contract.js";
import { isRecord } from "../contract/json.js";
import { resolveLocalRef } from "../contract/schema-fields.js";

type Node = Record<string, unknown>;

const PRIMITIVES: Record<string, string> = {
  string: "string",
  number: "number",
  integer: "number",
  boolean: "boolean",
  null: "null",
};

export function pascalCase(text: string): string {
  const words = text.split(/[^\p{L}\p{N}]+/u).map((word) => word.charAt(0).toUpperCase() + word.slice(1));
  return words.join("").replace(/^(?=\p{N})/u, "_");
}

function docComment(schema: unknown, indent: string): string {
  const text = isRecord(schema) && typeof schema.description === "string" ? schema.description : "";
  return text === "" ? "" : `${indent}/** ${text.replace(/\s+/g, " ").trim().replaceAll("*/", "*\\/")} */\n`;
}

function combine(members: string[], operator: " | " | " & "): string {
  const distinct = [...new Set(members)];
  return distinct.length === 1
    ? (distinct[0] as string)
    : distinct.length === 0
      ? "never"
      : `(${distinct.join(operator)})`;
}

/** TypeScript declarations for a schema and all that it refers to. With `filled`, a field that has a default is present. */
export function declareType(name: string, root: JsonSchema, filled: boolean): string {
  const named = new Map<unknown, string>([[root, name]]);

  function reference(ref: unknown): string {
    const target = resolveLocalRef(root, ref);
    if (!isRecord(target)) return "unknown";
    const wanted = name + pascalCase(String(ref).split("/").at(-1) ?? "");
    if (!named.has(target))
      named.set(target, [...named.values()].includes(wanted) ? `${wanted}_${named.size}` : wanted);
    return named.get(target) as string;
  }

  function objectType(node: Node, indent: string): string {
    const inner = `${indent}  `;
    const required = Array.isArray(node.required) ? (node.required as string[]) : [];
    const properties = { ...Object.fromEntries(required.map((key) => [key, true])), ...(node.properties as Node) };
    const lines = Object.entries(properties).map(([key, schema]) => {
      const isPresent = required.includes(key) || (filled && isRecord(schema) && schema.default !== undefined);
      const shownKey = /^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key);
      return `${docComment(schema, inner)}${inner}${shownKey}${isPresent ? "" : "?"}: ${bare(schema, inner)};\n`;
    });
    const more = node.additionalProperties;
    if (lines.length === 0) return `{ [key: string]: ${bare(node.patternProperties ? true : (more ?? true), indent)} }`;
    if (more || node.patternProperties) lines.push(`${inner}[key: string]: unknown;\n`);
    return `{\n${lines.join("")}${indent}}`;
  }

  function arrayType(node: Node, indent: string): string {
    const [tuple, rest] = Array.isArray(node.items)
      ? [node.items, node.additionalItems]
      : [node.prefixItems, node.items];
    const others = `${typeOf(rest ?? true, indent)}[]`;
    if (!Array.isArray(tuple)) return others;
    const members = tuple.map((item, at) => typeOf(item, indent) + (at < Number(node.minItems ?? 0) ? "" : "?"));
    return `[${[...members, ...(rest === false ? [] : [`...${others}`])].join(", ")}]`;
  }

  function ownType(node: Node, indent: string): string | undefined {
    const choices = "const" in node ? [node.const] : node.enum;
    if (Array.isArray(choices))
      return combine(
        choices.map((choice) => JSON.stringify(choice)),
        " | ",
      );
    const implied = node.properties || node.required ? "object" : node.items || node.prefixItems ? "array" : [];
    const types = [node.type ?? implied, node.nullable === true ? "null" : []].flat() as string[];
    const each = (type: string) =>
      PRIMITIVES[type] ?? (type === "array" ? arrayType(node, indent) : objectType(node, indent));
    return types.length > 0 ? combine(types.map(each), " | ") : undefined;
  }

  function typeOf(schema: unknown, indent: string): string {
    if (!isRecord(schema)) return schema === false ? "never" : "unknown";
    const all = (members: unknown) => (Array.isArray(members) ? members.map((member) => typeOf(member, indent)) : []);
    const unions = [schema.anyOf, schema.oneOf].filter(Array.isArray).map((members) => combine(all(members), " | "));
    const parts = [
      schema.$ref === undefined ? undefined : reference(schema.$ref),
      ownType(schema, indent),
      ...all(schema.allOf),
      ...unions,
    ];
    const known = parts.filter((part): part is string => part !== undefined && part !== "unknown");
    return known.length > 0 ? combine(known, " & ") : "unknown";
  }

  /** The type without outer parentheses, which only a part of a larger type needs. */
  function bare(schema: unknown, indent: string): string {
    return typeOf(schema, indent).replace(/^\((.*)\)$/s, "$1");
  }

  const declarations: string[] = [];
  for (const [schema, typeName] of named)
    declarations.push(`${docComment(schema, "")}export type ${typeName} = ${bare(schema, "")};\n`);
  return declarations.join("\n");
}
