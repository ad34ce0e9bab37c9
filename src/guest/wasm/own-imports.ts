import type { Context } from "../../contract/context.js";
import type { Failure } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { encoder } from "./bytes.js";
import type { Memory } from "./memory.js";
import type { Import, Process } from "./process.js";

type Fields = Record<string, unknown>;

const LEVELS = ["debug", "info", "warn", "error"] as const;

function text(request: Fields, name: string, fallback?: string): string {
  const value = request[name] ?? fallback;
  if (typeof value === "string") return value;
  throw new TypeError(`\`${name}\` must be a string.`);
}

function isBase64(request: Fields, name: string): boolean {
  const encoding = text(request, name, "utf8");
  if (encoding !== "utf8" && encoding !== "base64") throw new TypeError(`\`${name}\` must be \`utf8\` or \`base64\`.`);
  return encoding === "base64";
}

function bytes(request: Fields, name: string): Uint8Array<ArrayBuffer> {
  return isBase64(request, "encoding")
    ? Uint8Array.fromBase64(text(request, name))
    : encoder.encode(text(request, name));
}

async function http(request: Fields): Promise<unknown> {
  const wantsBase64 = isBase64(request, "responseEncoding");
  const response = await fetch(text(request, "url"), {
    method: text(request, "method", "GET"),
    headers: (request.headers ?? {}) as HeadersInit,
    body: (request.body ?? undefined) === undefined ? undefined : bytes(request, "body"),
  });
  const body = wantsBase64 ? (await response.bytes()).toBase64() : await response.text();
  return { status: response.status, url: response.url, headers: Object.fromEntries(response.headers), body };
}

/** Builds an import that takes a JSON object, and returns a pointer to zero-terminated JSON. */
function answering(work: (request: Fields, context: Context) => unknown): Import {
  return async ({ session, memory }: Process, pointer: number, length: number) => {
    const json = memory.text(pointer, length);
    let answer: Fields;
    try {
      const request: unknown = JSON.parse(json);
      if (!isRecord(request)) throw new TypeError("The request must be a JSON object.");
      answer = { ok: true, value: (await work(request, session.context)) ?? null };
    } catch (error) {
      const { code = "invalid_input", message, hint = "", retryable = false } = error as Partial<Failure>;
      answer = { ok: false, error: { code, message, hint, retryable } };
    }
    return memory.place(encoder.encode(JSON.stringify(answer)));
  };
}

export const SKILLCELL_IMPORTS: Record<string, Import> = {
  http_request: answering(http),
  dns_resolve: answering((request, { dns }) => dns.resolve(text(request, "host"))),
  read_file: answering((request, { fs }) =>
    fs.readFile(text(request, "path"), isBase64(request, "encoding") ? "base64" : "utf8"),
  ),
  write_file: answering((request, { fs }) => fs.writeFile(text(request, "path"), bytes(request, "data"))),
  list_dir: answering((request, { fs }) => fs.readdir(text(request, "path"))),
  secret: answering((request, context) => context.secret(text(request, "name"))),
  log: ({ session, memory }, level: number, pointer: number, length: number) =>
    session.context.log[LEVELS[level] ?? "error"](memory.text(pointer, length)),
  fail: ({ session, memory }, pointer: number, length: number) => session.fail(memory.text(pointer, length)),
};

/** AssemblyScript keeps a string as UTF-16, after its length in bytes. */
function stringAt(memory: Memory, pointer: number): string {
  if (pointer < 4) return "";
  return new TextDecoder("utf-16le").decode(memory.bytes(pointer, memory.view(pointer - 4, 4).getUint32(0, true)));
}

/** Every AssemblyScript module imports this, unless it is built for WASI. */
export const ASSEMBLYSCRIPT_IMPORTS: Record<string, Import> = {
  abort({ session, memory }, message: number, file: number, line: number, column: number) {
    const place = `${stringAt(memory, file)}:${line}:${column}`;
    session.stop({ how: "trap", message: `${stringAt(memory, message) || "abort"} at ${place}` });
  },
};
