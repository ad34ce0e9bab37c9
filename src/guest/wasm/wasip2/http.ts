import type { Failure } from "../../../contract/errors.js";
import { delayMs } from "../clock.js";
import { Fields } from "./http-fields.js";
import { OutgoingBody, OutgoingRequest, RequestOptions } from "./http-request.js";
import { Pollable, ResultError } from "./poll.js";
import { InputStream, type IoError } from "./streams.js";

type Outcome = { tag: "ok" | "err"; val?: unknown };

const BY_CAUSE: Record<string, string> = {
  ECONNREFUSED: "connection-refused",
  ECONNRESET: "connection-terminated",
  ENOTFOUND: "destination-not-found",
};

function errorCodeOf(error: unknown): unknown {
  if (error instanceof ResultError) return error.payload;
  const { code, message, details } = error as Partial<Failure>;
  if (code === "permission_denied") return { tag: "HTTP-request-denied" };
  const tag = code === "timeout" ? "HTTP-response-timeout" : BY_CAUSE[String(details?.cause)];
  return tag ? { tag } : { tag: "internal-error", val: message };
}

/** Ends the exchange if a step of it takes too long. */
async function within<Value>(
  ns: bigint | undefined,
  controller: AbortController,
  step: Promise<Value>,
): Promise<Value> {
  if (ns === undefined) return step;
  const timer = setTimeout(() => controller.abort(new ResultError({ tag: "connection-read-timeout" })), delayMs(ns));
  return step.finally(() => clearTimeout(timer));
}

/** A result that can be taken once, after it has arrived. */
class Future {
  readonly #settled: Promise<void>;
  #outcome: Outcome | undefined;
  #isTaken = false;

  constructor(work: Promise<unknown> | Outcome) {
    const settle = (outcome: Outcome) => {
      this.#outcome = outcome;
    };
    this.#settled =
      work instanceof Promise
        ? work.then(
            (val) => settle({ tag: "ok", val }),
            (error) => settle({ tag: "err", val: errorCodeOf(error) }),
          )
        : Promise.resolve(settle(work));
  }

  subscribe(): Pollable {
    return new Pollable(
      () => this.#outcome !== undefined,
      () => this.#settled,
    );
  }

  get(): Outcome | undefined {
    if (!this.#outcome) return undefined;
    if (this.#isTaken) return { tag: "err" };
    this.#isTaken = true;
    return { tag: "ok", val: this.#outcome };
  }
}

class FutureIncomingResponse extends Future {}
class FutureTrailers extends Future {}

class IncomingBody {
  #stream: InputStream | undefined;

  constructor(stream: InputStream) {
    this.#stream = stream;
  }

  static finish(): FutureTrailers {
    return new FutureTrailers({ tag: "ok" });
  }

  stream(): InputStream {
    const stream = this.#stream;
    this.#stream = undefined;
    if (!stream) throw new ResultError();
    return stream;
  }
}

class IncomingResponse {
  readonly #response: Response;
  #body: IncomingBody | undefined;

  constructor(response: Response, body: IncomingBody) {
    this.#response = response;
    this.#body = body;
  }

  status = (): number => this.#response.status;
  headers = (): Fields => Fields.fromHeaders(this.#response.headers).frozen();

  consume(): IncomingBody {
    const body = this.#body;
    this.#body = undefined;
    if (!body) throw new ResultError();
    return body;
  }
}

async function exchange(url: string, request: OutgoingRequest, options: RequestOptions): Promise<IncomingResponse> {
  const method = request.method().val ?? request.method().tag.toUpperCase();
  const taken = method === "GET" || method === "HEAD" ? undefined : request.takenBody;
  const body = (await taken?.whole) as BodyInit | undefined;
  if (taken && !body) throw new ResultError({ tag: "internal-error", val: "The body was dropped unfinished." });

  const controller = new AbortController();
  const init: RequestInit = { method, headers: request.headers().toHeaders(), body, redirect: "manual" };
  const firstByte = options.firstByteTimeout();
  const headNs = firstByte === undefined ? undefined : firstByte + (options.connectTimeout() ?? 0n);
  const response = await within(headNs, controller, fetch(url, { ...init, signal: controller.signal }));
  const reader = response.body?.getReader();
  async function next(): Promise<Uint8Array> {
    const chunk = reader && (await within(options.betweenBytesTimeout(), controller, reader.read())).value;
    return chunk?.length === 0 ? next() : (chunk ?? new Uint8Array());
  }
  return new IncomingResponse(response, new IncomingBody(new InputStream(next)));
}

export function handle(request: OutgoingRequest, options = new RequestOptions()): FutureIncomingResponse {
  const { tag, val: scheme = tag } = request.scheme() ?? { tag: "HTTPS" };
  const url = `${scheme}://${request.authority()}${request.pathWithQuery() ?? ""}`;
  if (request.authority() === undefined || !URL.canParse(url))
    throw new ResultError({ tag: "HTTP-request-URI-invalid" });
  return new FutureIncomingResponse(exchange(url, request, options));
}

/**
 * Toolchains import the server's types along with the client's. A skill serves no requests, so constructing one traps.
 */
class ServerSide {
  constructor() {
    throw new WebAssembly.RuntimeError("a skill cannot serve HTTP requests");
  }
}

export const HTTP_TYPES = {
  Fields,
  FutureIncomingResponse,
  FutureTrailers,
  IncomingBody,
  IncomingResponse,
  OutgoingBody,
  OutgoingRequest,
  RequestOptions,
  IncomingRequest: ServerSide,
  OutgoingResponse: ServerSide,
  ResponseOutparam: ServerSide,
  httpErrorCode: ({ cause }: IoError): unknown => errorCodeOf(cause),
};
