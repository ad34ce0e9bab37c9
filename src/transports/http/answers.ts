import { ERROR_CODES, type Failure, toFailure } from "../../contract/errors.js";
import type { Result } from "../../contract/result.js";

const JSON_HEADERS = {
  "content-type": "application/json",
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
};

export function json(value: unknown, status = 200, headers?: Record<string, string>): Response {
  return new Response(JSON.stringify(value), { status, headers: { ...JSON_HEADERS, ...headers } });
}

/** A response whose body is already JSON. */
export function jsonText(text: string): Response {
  return new Response(text, { headers: { ...JSON_HEADERS } });
}

export function headersFor({ code, retryable, details }: Failure): Record<string, string> {
  if (code === "unauthenticated") return { "www-authenticate": "Bearer" };
  if (code !== "quota_exceeded" && !(code === "unavailable" && retryable)) return {};
  return { "retry-after": String(Math.ceil((Number(details.retryAfterMs) || 1) / 1000)) };
}

function statusOf({ code, details }: Failure): number {
  const isTooLarge = code === "invalid_input" && (details.limit === "body" || details.limit === "files");
  return isTooLarge ? 413 : ERROR_CODES[code].http;
}

export function resultAnswer(result: Result, headers?: Record<string, string>): Response {
  if (result.ok) return json(result, 200, headers);
  return json(result, statusOf(result.error), { ...headersFor(result.error), ...headers });
}

/** The response to a request that failed before any run began. */
export function errorAnswer(error: unknown): Response {
  const failure = toFailure(error);
  return json({ ok: false, error: failure }, statusOf(failure), headersFor(failure));
}
