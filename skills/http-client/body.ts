import { JsonError, type Parsed, parseJson } from "./libraries.js";

export interface Body extends Parsed {
  data_format: "json" | "text" | "base64";
}

const JSON_TYPE = /^[^;]*[/+]json\s*(?:;|$)/i;
const BINARY_TYPE = /^(?:image\/(?!svg)|audio\/|video\/|font\/|application\/(?:octet-stream|pdf|zip|gzip|wasm))/i;

/** Returns undefined for an unknown character set, or for bytes that are invalid in it. */
function decode(bytes: Uint8Array, contentType: string): string | undefined {
  const charset = /;\s*charset="?([\w.:-]+)/i.exec(contentType)?.[1] ?? "utf-8";
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

function toBase64(bytes: Uint8Array): string {
  const parts: string[] = [];
  for (let at = 0; at < bytes.length; at += 8192) parts.push(String.fromCharCode(...bytes.subarray(at, at + 8192)));
  return btoa(parts.join(""));
}

/** Nothing is lost: broken JSON stays text, and broken text stays bytes. */
export function bodyOf(bytes: Uint8Array, contentType: string): Body {
  const text = bytes.length > 0 && BINARY_TYPE.test(contentType) ? undefined : decode(bytes, contentType);
  if (text === undefined) return { data: toBase64(bytes), data_format: "base64" };
  try {
    if (JSON_TYPE.test(contentType)) return { ...parseJson(text), data_format: "json" };
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
  }
  return { data: text, data_format: "text" };
}
