import { basename, resolve } from "node:path";
import type { JsonSchema } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { isRecord, setOwn } from "../contract/json.js";
import { listOf } from "../contract/nearest.js";
import { type Field, fieldsOf, takesPath } from "../contract/schema-fields.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import { extensionOf } from "./media-types.js";
import type { Upload, Uploads } from "./uploads.js";

/** The start of a `data:` URL. See https://www.rfc-editor.org/rfc/rfc2397 */
const DATA_URL = /^data:([\w.+-]+\/[\w.+-]+)?((?:;[\w-]+=[^;,]*)*)(;base64)?,/i;

const invalid = (message: string, field: string, hint = ""): SkillcellError =>
  new SkillcellError("invalid_input", message, { hint, details: { field } });

/** The fields of an input that take a path, or a list of them. */
export function pathFieldsOf(schema: JsonSchema = true): Field[] {
  return fieldsOf(schema).filter((field) => takesPath(schema, field));
}

export const takesList = ({ types, items }: Field): boolean => types.includes("array") || items !== undefined;

export function fieldNamed(fields: Field[], name: string): Field {
  const field = fields.find((each) => each.name === name);
  if (field) return field;
  const hint =
    fields.length > 0
      ? `Name each file after one of these fields: ${listOf(fields.map((each) => each.name))}.`
      : "This skill has no field with `format: path`.";
  throw invalid(`\`${name.slice(0, 100)}\` is not a field that takes a file.`, name.slice(0, 100), hint);
}

/** Puts the paths of uploads into an input. For a list, they go after the paths that it already has. */
export function fillFields(input: Record<string, unknown>, fields: Field[], uploads: Upload[]): void {
  for (const name of new Set(uploads.map(({ field }) => field))) {
    const field = fieldNamed(fields, name);
    const paths = uploads.filter((each) => each.field === name).map(({ path }) => path);
    const given = Object.hasOwn(input, name) ? input[name] : undefined;
    const isSingle = paths.length === 1 && given === undefined && (!takesList(field) || field.types.includes("string"));
    if (!isSingle && !takesList(field))
      throw invalid(
        `\`${name}\` takes one file, and is given ${given === undefined ? paths.length : "a value too"}.`,
        name,
      );
    setOwn(input, name, isSingle ? paths[0] : [...[given ?? []].flat(), ...paths]);
  }
}

const valuesOf = (input: unknown, { name }: Field): unknown[] => (isRecord(input) ? [input[name]].flat() : []);
const isDataUrl = (value: unknown): value is string => typeof value === "string" && /^data:/i.test(value);

export const hasDataUrls = (input: unknown, fields: Field[]): boolean =>
  fields.some((field) => valuesOf(input, field).some(isDataUrl));

/** Node's own decoder skips what is not base64, which would store a damaged file without a word. */
function decodeBase64(text: string): Buffer | undefined {
  const packed = text.replace(/\s+/g, "").replace(/={1,2}$/, "");
  return /[^\w+/-]/.test(packed) || packed.length % 4 === 1 ? undefined : Buffer.from(packed, "base64");
}

function percentDecoded(text: string): Buffer {
  const bytes = Buffer.from(text).toString("latin1");
  const decoded = bytes.replace(/%([\da-f]{2})/gi, (_all, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  return Buffer.from(decoded, "latin1");
}

function readDataUrl(field: string, url: string): { name: string; bytes: Buffer } {
  const [start, type = "text/plain", parameters = "", isBase64] = DATA_URL.exec(url.slice(0, 4096)) ?? [];
  const text = url.slice(start?.length);
  const bytes = start && (isBase64 ? decodeBase64(text) : percentDecoded(text));
  if (!bytes)
    throw invalid(
      `\`${field}\` is not a valid \`data:\` URL.`,
      field,
      "Write `data:text/csv;name=a.csv;base64,<content>`.",
    );
  const named = /;(?:file)?name=([^;]*)/i.exec(parameters)?.[1];
  return { name: named ? percentDecoded(named).toString() : `upload.${extensionOf(type) ?? "bin"}`, bytes };
}

/** Stores each file that an input has as a `data:` URL, and puts the path of the copy in its place. */
export async function storeDataUrls(input: Record<string, unknown>, fields: Field[], uploads: Uploads): Promise<void> {
  for (const field of fields) {
    const values = valuesOf(input, field);
    if (!values.some(isDataUrl)) continue;
    for (const [at, value] of values.entries()) {
      if (!isDataUrl(value)) continue;
      const { name, bytes } = readDataUrl(field.name, value);
      values[at] = (await uploads.store(name, [bytes])).path;
    }
    setOwn(input, field.name, Array.isArray(input[field.name]) ? values : values[0]);
  }
}

/** The reverse of `fillFields`, for a call that is sent on to another machine with its files. */
export function takeUploads(
  input: unknown,
  fields: Field[],
  folder: string,
): { input: unknown; files: Omit<Upload, "sha256">[] } {
  // A skill above may have put a link among the uploads, and this process would follow it with the user's rights.
  const isUpload = (value: unknown): value is string =>
    typeof value === "string" &&
    value.startsWith(folder) &&
    isInside(folder, realPath(resolve(value))) &&
    statOf(value)?.isFile() === true;
  const files = fields.flatMap((field) =>
    valuesOf(input, field)
      .filter(isUpload)
      .map((path) => ({ field: field.name, name: basename(path), path: realPath(resolve(path)) })),
  );
  if (!isRecord(input)) return { input, files };
  const rest = Object.entries(input).flatMap(([name, value]) => {
    if (!files.some(({ field }) => field === name)) return [[name, value]];
    return Array.isArray(value) ? [[name, value.filter((each) => !isUpload(each))]] : [];
  });
  return { input: Object.fromEntries(rest), files };
}
