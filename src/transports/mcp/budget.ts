import { isRecord } from "../../contract/json.js";

/** A token is about four bytes of UTF-8, which for Chinese is about one character. */
export const BYTES_FOR_EACH_TOKEN = 4;

/** Between characters. */
export function cutText(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, bytes))).read);
}

function shortened(value: unknown, length: number): unknown {
  if (typeof value === "string") return Buffer.byteLength(value) > length ? `${cutText(value, length)}…` : value;
  if (Array.isArray(value)) return value.slice(0, Math.ceil(length / 50)).map((item) => shortened(item, length));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, shortened(item, length)]));
}

/** The same fields with shorter texts and lists, if that makes them fit. */
export function cutValue(value: unknown, bytes: number): unknown {
  let current = value;
  for (let length = Math.floor(bytes * 0.9); length >= 50; length = Math.floor(length * 0.6)) {
    current = shortened(current, length);
    if (Buffer.byteLength(JSON.stringify(current)) <= bytes) return current;
  }
  return undefined;
}
