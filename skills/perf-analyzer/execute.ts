import { cachingOf } from "./caching.js";

interface Input {
  status?: number;
  headers: Record<string, string>;
  data?: unknown;
  data_format: "json" | "text" | "base64";
  timings: { headers_ms: number; total_ms: number };
}

const SLOW_MS = 800;
const LARGE_BYTES = 1024 * 1024;
/** A smaller body fits in one packet either way. */
const WORTH_COMPRESSING_BYTES = 1400;
const COMPRESSIBLE = /^(?:text\/|[^;]*(?:json|xml|script|wasm))/i;

function sizeOf({ data = "", data_format }: Input): number {
  if (data_format === "base64") return Math.floor((String(data).replace(/=?=$/, "").length * 3) / 4);
  return new TextEncoder().encode(data_format === "json" ? JSON.stringify(data) : String(data)).length;
}

export function execute(input: Input): object {
  const { status = 200, timings } = input;
  const headers = new Map(Object.entries(input.headers).map(([name, value]) => [name.toLowerCase(), value]));
  const size = sizeOf(input);
  const length = headers.get("content-length") ?? "";
  const transfer = /^\d+$/.test(length) ? Number(length) : null;
  const encoding = headers.get("content-encoding")?.toLowerCase();
  const compression = encoding && encoding !== "identity" ? encoding : null;
  const caching = cachingOf(headers);
  const sent = transfer ?? (compression ? 0 : size);
  const messages = {
    error_status: status >= 400 && `The status is ${status}, so these are the figures of an error page.`,
    slow_first_byte:
      timings.headers_ms > SLOW_MS &&
      `The first byte took more than ${SLOW_MS} ms. Look at the server, and at redirects.`,
    large: sent > LARGE_BYTES && "More than 1 MB is sent. Split it, or load parts later.",
    uncompressed:
      !compression &&
      sent > WORTH_COMPRESSING_BYTES &&
      COMPRESSIBLE.test(headers.get("content-type") ?? "") &&
      "It is sent uncompressed. Turn on gzip or Brotli.",
    uncached:
      (!caching.storable || (!caching.fresh_for_s && !caching.validator)) &&
      "It is downloaded whole each time. Unless it is private, set `Cache-Control: max-age` or an `ETag`.",
  };
  return {
    ttfb_ms: timings.headers_ms,
    download_ms: Math.round((timings.total_ms - timings.headers_ms) * 10) / 10,
    size_bytes: size,
    transfer_bytes: transfer,
    compression,
    caching,
    findings: Object.entries(messages).flatMap(([type, message]) => (message ? [{ type, message }] : [])),
  };
}
