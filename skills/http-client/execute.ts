import { type Body, bodyOf } from "./body.js";
import { type RequestInput, requestOf } from "./request.js";

interface Output extends Body {
  status: number;
  url: string;
  headers: Record<string, string>;
  timings: { headers_ms: number; total_ms: number };
}

/** A cookie's date contains a comma, so repeated headers are joined with line breaks. */
function headersOf({ headers }: Response): Record<string, string> {
  const all = new Map<string, string>();
  headers.forEach((value, name) => {
    all.set(name, all.has(name) ? `${all.get(name)}\n${value}` : value);
  });
  return Object.fromEntries(all);
}

function retryableError({ status, url, headers }: Response): Error {
  return Object.assign(new Error(`\`${new URL(url).origin}\` answered with status ${status}.`), {
    type: "http_error",
    retryable: true,
    details: { status, retry_after: headers.get("retry-after") ?? undefined },
  });
}

export async function execute(input: RequestInput & { retryable: boolean }): Promise<Output> {
  const request = requestOf(input);
  const start = performance.now();
  const elapsed = () => Math.round((performance.now() - start) * 10) / 10;
  const response = await fetch(request);
  const headers_ms = elapsed();
  const { status, url } = response;
  if (input.retryable && (status === 429 || status >= 500)) throw retryableError(response);
  const bytes = new Uint8Array(await response.arrayBuffer());
  const timings = { headers_ms, total_ms: elapsed() };
  const body = bodyOf(bytes, response.headers.get("content-type") ?? "");
  return { status, url, headers: headersOf(response), ...body, timings };
}
