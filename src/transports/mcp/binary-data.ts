import type { ContentBlock } from "@modelcontextprotocol/server";
import type { JsonSchema } from "../../contract/contract.js";
import { isRecord } from "../../contract/json.js";
import { flatten } from "../../contract/schema-fields.js";
import { IMAGE_TYPES } from "./run-files.js";

/** Whether a value is an MCP block of binary data, which a model does not read as text. */
export function isBinaryBlock(value: unknown): value is ContentBlock {
  if (!isRecord(value)) return false;
  const { type, data, mimeType, resource } = value;
  if (type === "image" || type === "audio") return typeof data === "string" && typeof mimeType === "string";
  return (
    type === "resource" && isRecord(resource) && typeof resource.blob === "string" && typeof resource.uri === "string"
  );
}

/**
 * Moves the binary data out of a value that is about to be cut, since the start of such data is of no use. That is each MCP block
 * of it, and each text whose schema has `contentEncoding: base64`. An empty text stays in the place of each.
 */
export function liftBinary(whole: unknown, root: JsonSchema, uri: string): { rest: unknown; blocks: ContentBlock[] } {
  const blocks: ContentBlock[] = [];
  function visit(value: unknown, schemas: unknown[], pointer: string): unknown {
    if (isBinaryBlock(value)) {
      blocks.push(value);
      return value.type === "resource"
        ? { ...value, resource: { ...value.resource, blob: "" } }
        : { ...value, data: "" };
    }
    const nodes = schemas.flatMap((schema) => flatten(root, schema, ["allOf", "anyOf", "oneOf"]));
    const encoded = nodes.find(({ contentEncoding }) => String(contentEncoding).toLowerCase() === "base64");
    // Many encoders break their lines, as RFC 2045 asks, and MCP takes base64 without breaks.
    const data = typeof value === "string" && encoded ? value.replace(/[\r\n]/g, "") : "";
    if (encoded && data !== "" && !/[^A-Za-z\d+/=]/.test(data)) {
      const mimeType = String(encoded.contentMediaType ?? "application/octet-stream");
      blocks.push(
        IMAGE_TYPES.includes(mimeType)
          ? { type: "image", mimeType, data }
          : { type: "resource", resource: { uri: `${uri}#${pointer}`, mimeType, blob: data } },
      );
      return "";
    }
    if (Array.isArray(value)) {
      const items = nodes.map((node) => node.items);
      return value.map((item, at) => visit(item, items, `${pointer}/${at}`));
    }
    if (!isRecord(value)) return value;
    const schemasOf = (key: string) =>
      nodes.map(
        ({ properties, additionalProperties }) => (isRecord(properties) && properties[key]) || additionalProperties,
      );
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        key,
        visit(item, schemasOf(key), `${pointer}/${encodeURIComponent(key.toWellFormed())}`),
      ]),
    );
  }
  return { rest: visit(whole, [root], ""), blocks };
}
