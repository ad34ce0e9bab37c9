import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { stringify } from "yaml";
import { actionOf, type Catalog } from "../../catalog/catalog.js";
import { winningSkills } from "../../catalog/listing.js";
import { entryPoints, type JsonSchema, qualifiedName } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import type { Field } from "../../contract/schema-fields.js";
import { builtFile } from "../../disk/installation.js";
import { type Cursor, cursorAt } from "./cursor.js";
import { SchemaView } from "./schema-view.js";
import { type ActionNamed, callAround, expressionSchema, sectionOf } from "./steps.js";

interface Suggestion {
  label: string;
  kind: "key" | "value" | "skill" | "name";
  /** What to put in place of the word. */
  text: string;
  type?: string;
  required?: boolean;
  description?: string;
}

/** `from` and `to` are the columns of the word that a suggestion replaces. */
export type Suggestions = Pick<Cursor, "from" | "to"> & { suggestions: Suggestion[] };

const SCHEMA_KEY = /^(?:in|out)put(?:_schema|Schema)?$/;
const BARE_EXPRESSION = /^(?:when|condition|each)$/;

const SUBSCHEMA = { $ref: "#" };
const NUMBER = { type: "number" };

/** The keywords of JSON Schema that manifests mostly use. It only guides typing, and checks nothing. */
const SCHEMA_KEYWORDS: JsonSchema = {
  properties: {
    type: { enum: ["object", "array", "string", "integer", "number", "boolean", "null"] },
    description: { type: "string" },
    properties: { type: "object", additionalProperties: SUBSCHEMA },
    required: { type: "array" },
    additionalProperties: { anyOf: [{ type: "boolean" }, SUBSCHEMA] },
    items: SUBSCHEMA,
    enum: { type: "array" },
    default: {},
    format: { type: "string", examples: ["path", "uri", "email", "date", "date-time"] },
    pattern: { type: "string" },
    minimum: NUMBER,
    maximum: NUMBER,
    minLength: NUMBER,
    maxLength: NUMBER,
    minItems: NUMBER,
    maxItems: NUMBER,
    anyOf: { type: "array", items: SUBSCHEMA },
    oneOf: { type: "array", items: SUBSCHEMA },
  },
};

function fromField({ name, types, required, description }: Field, kind: "key" | "name", text: string): Suggestion {
  return { label: name, kind, text, type: types.join(" | ") || undefined, required, description };
}

function loaderFor(catalog: Catalog, file: string): ActionNamed {
  return async (reference) => {
    if (typeof reference !== "string") return undefined;
    try {
      return actionOf(await catalog.resolve(reference, { scope: "workspace", path: dirname(file) }));
    } catch (error) {
      if (error instanceof SkillcellError) return undefined;
      throw error;
    }
  };
}

async function schemaAtCursor({ path, read }: Cursor, actionNamed: ActionNamed): Promise<SchemaView> {
  const around = callAround(path);
  if (around?.rest[0] === "input")
    return new SchemaView((await actionNamed(read([...around.call, "skill"])))?.input).at(around.rest.slice(1));
  const [key, ...rest] = path.slice(sectionOf(path).length);
  if (SCHEMA_KEY.test(String(key))) return new SchemaView(SCHEMA_KEYWORDS).at(rest);
  return new SchemaView(JSON.parse(readFileSync(builtFile("skill.schema.json"), "utf8"))).at(path);
}

/** The dotted names before the cursor, if the cursor is inside an expression. */
function expressionBefore({ path, before }: Cursor): string[] | undefined {
  const around = callAround(path);
  if (!around && path[sectionOf(path).length] !== "result") return undefined;
  const isOpen = before.lastIndexOf("{{") > before.lastIndexOf("}}");
  if (!isOpen && !BARE_EXPRESSION.test(String(around?.rest[0]))) return undefined;
  return (before.split(/[\s{(:,[]/).at(-1) ?? "").split(".").slice(0, -1);
}

async function suggestionsAt(cursor: Cursor, catalog: Catalog, file: string): Promise<Suggestion[]> {
  const { path, role, before, isQuoted, hasColon } = cursor;
  const actionNamed = loaderFor(catalog, file);
  const written = (value: unknown) => {
    if (isQuoted && typeof value === "string") return JSON.stringify(value).slice(1, -1);
    const plain = stringify(value).trim();
    return /\.json$/i.test(file) || /[\n,[\]{}]/.test(plain) ? JSON.stringify(value) : plain;
  };
  const names = role === "key" ? undefined : expressionBefore(cursor);
  if (names)
    return (await expressionSchema(cursor, names, actionNamed)).fields.map((each) =>
      fromField(each, "name", each.name),
    );
  if (role === "value" && callAround(path)?.rest.join() === "skill") {
    return winningSkills(catalog, await catalog.scan()).flatMap(({ contract }) =>
      entryPoints(contract).flatMap((action): Suggestion[] => {
        const label = qualifiedName(contract, action);
        const text = before === "" ? written(label) : label.slice(before.length);
        return label.startsWith(before) ? [{ label, kind: "skill", text, description: action.description }] : [];
      }),
    );
  }
  if (before !== "") return [];
  const schema = await schemaAtCursor(cursor, actionNamed);
  const keys = (role === "value" ? [] : schema.fields)
    .filter(
      ({ name, description }) =>
        cursor.read([...path, name]) === undefined && !/^Another spelling/.test(description ?? ""),
    )
    .map((field) => fromField(field, "key", written(field.name) + (hasColon || isQuoted ? "" : ": ")));
  const values = role === "key" ? [] : schema.values.filter((value) => value === null || typeof value !== "object");
  return [
    ...keys,
    ...values.map((value): Suggestion => ({ label: String(value), kind: "value", text: written(value) })),
  ];
}

/**
 * Completions for a position in a manifest's text, which need not parse. `cursor.ts` finds the YAML path, and the
 * schema at that path supplies the keys and values. No skill's code runs.
 */
export async function suggestAt(
  catalog: Catalog,
  file: string,
  text: string,
  line: number,
  column: number,
): Promise<Suggestions> {
  const cursor = cursorAt(text, line, column);
  if (!cursor) return { from: column, to: column, suggestions: [] };
  return { from: cursor.from, to: cursor.to, suggestions: await suggestionsAt(cursor, catalog, file) };
}
