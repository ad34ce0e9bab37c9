export interface RequestInput {
  url: string;
  method: string;
  headers?: Record<string, string>;
  body?: unknown;
}

function invalidRequest(message: string, hint?: string): Error {
  return Object.assign(new Error(message), { type: "invalid_request", hint });
}

/** At the command line, JSON arrives as text. Sending that text keeps each digit of its numbers. */
function isJsonText(text: string): boolean {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

export function requestOf({ url, method, headers, body }: RequestInput): Request {
  if (!/^\s*https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw invalidRequest("`url` is not an HTTP URL.", "Write it in full, such as `https://example.com/path`.");
  }
  const { username, password } = new URL(url);
  if (username || password) throw invalidRequest("`url` holds a login.", "Send it in an `Authorization` header.");
  if (body !== undefined && /^(?:GET|HEAD)$/i.test(method)) {
    throw invalidRequest(`A ${method.toUpperCase()} request has no body.`, "Set `method`, for example to `POST`.");
  }
  const text = typeof body === "string" || body === undefined ? body : JSON.stringify(body);
  try {
    const all = new Headers(headers);
    const isJson = text !== undefined && (typeof body !== "string" || isJsonText(text));
    if (isJson && !all.has("content-type")) all.set("content-type", "application/json");
    return new Request(url, { method: method.toUpperCase(), headers: all, body: text ?? null });
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw invalidRequest(`Cannot make the request: ${error.message}`);
  }
}
