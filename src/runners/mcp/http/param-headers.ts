import { SkillcellError } from "../../../contract/errors.js";
import { isRecord } from "../../../contract/json.js";
import { MAX_VALUE_DEPTH } from "../../../contract/limits.js";
import { hasVariable } from "../../../effects/net/exchange.js";
import { hasPlaceholder } from "../../../effects/net/secrets.js";

/*
 * From the 2026-07-28 revision, a tool's schema can mark an argument with `x-mcp-header`, and a client over HTTP then repeats
 * that argument in a header. A client on standard input sends no headers, and the SDK does not export its code for them.
 */

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const PLAIN = /^[\x21-\x7e](?:[\t\x20-\x7e]*[\x21-\x7e])?$/;

const isTemplate = (text: string) => hasPlaceholder(text) || hasVariable(text);

/** Text that looks like a secret's or a variable's placeholder is encoded too, so that an argument cannot have one filled in. */
function encoded(text: string): string {
  const isPlain = PLAIN.test(text) && !/^=\?base64\?.*\?=$/.test(text) && !isTemplate(text);
  return isPlain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

function textOf(value: unknown): string | undefined {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return ["string", "boolean", "number"].includes(typeof value) && !isRounded ? String(value) : undefined;
}

export function paramHeaders(schema: unknown, value: unknown, depth = 0): [string, string][] {
  if (!isRecord(schema) || !isRecord(schema.properties) || !isRecord(value) || depth > MAX_VALUE_DEPTH) return [];
  return Object.entries(schema.properties).flatMap(([key, property]): [string, string][] => {
    if (!isRecord(property) || !Object.hasOwn(value, key)) return [];
    const [name, text] = [property["x-mcp-header"], textOf(value[key])];
    if (typeof name === "string" && HEADER_NAME.test(name) && text !== undefined)
      return [[`Mcp-Param-${name}`, encoded(text)]];
    return paramHeaders(property, value[key], depth + 1);
  });
}

/**
 * Only the manifest's headers may have placeholders filled in. The others hold text that a client or the server has chosen,
 * such as a resource's URI or a session's id.
 */
export function withoutPlaceholders(headers: Headers): Headers {
  for (const [name, value] of [...headers].filter(([, value]) => isTemplate(value))) {
    if (name !== "mcp-name")
      throw new SkillcellError("invalid_output", `The value for the header \`${name}\` names a secret or a variable.`);
    headers.set(name, encoded(value));
  }
  return headers;
}
