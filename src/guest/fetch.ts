import type { ResponseHead } from "../contract/messages.js";
import { GuestCall } from "./call.js";

const nativeFetch = globalThis.fetch;

function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Reading a request's body is asynchronous, so the request is marked as open until the body is read. */
async function bodyOf(request: Request, call: GuestCall): Promise<Uint8Array> {
  call.awaiting.set(request, { operation: "fetch", args: { url: request.url }, error: new Error() });
  try {
    return new Uint8Array(await request.arrayBuffer());
  } finally {
    call.awaiting.delete(request);
  }
}

/** The standard `fetch`, performed by the host. A response's body is transferred only as the skill reads it. */
export async function fetch(resource: RequestInfo | URL, init?: RequestInit): Promise<Response> {
  const call = GuestCall.running;
  const request = new Request(resource, init);
  if (/^(?:data|blob):/.test(request.url)) return nativeFetch(request);
  const { url, method, redirect, signal } = request;
  const body = request.body ? await bodyOf(request, call) : undefined;
  signal.throwIfAborted();

  const handle = ++call.lastHandle;
  const cancel = async () => {
    call.giveUp((_operation, args) => args.handle === handle);
    if (GuestCall.current === call) await call.request("fetch.cancel", { handle });
  };
  signal.addEventListener("abort", cancel);
  const args = { handle, url, method, headers: [...request.headers], body, redirect };
  const head = await unlessAborted(call.request<ResponseHead>("fetch", args), signal);

  async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    if (GuestCall.current !== call) throw new Error("A response can be read only by the call that fetched it.");
    const chunk = await unlessAborted(call.request<Uint8Array | null>("fetch.read", { handle }), signal);
    if (chunk) controller.enqueue(chunk);
    else controller.close();
  }

  const stream = head.hasBody ? new ReadableStream({ pull, cancel }, { highWaterMark: 0 }) : null;
  const isStandard = head.status >= 200 && head.status <= 599;
  const response = new Response(stream, { status: isStandard ? head.status : 500, headers: head.headers });
  const facts = { url: head.url, redirected: head.redirected, status: head.status, statusText: head.statusText };
  for (const [name, value] of Object.entries(facts)) Object.defineProperty(response, name, { value });
  return response;
}
