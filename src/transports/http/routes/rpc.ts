import { ERROR_CODES, type ErrorCode, type Failure, toFailure } from "../../../contract/errors.js";
import { isRecord } from "../../../contract/json.js";
import type { Result, RunInfo } from "../../../contract/result.js";
import { parseBody } from "../../../delivery/body.js";
import type { Call } from "../../../runtime/index.js";
import { startCall } from "../../../runtime/index.js";
import { headersFor, json } from "../answers.js";
import { checkRoom, readBody } from "../body.js";
import { callFor, onDisconnect } from "../calls.js";
import type { RequestContext, RouteContext } from "../context.js";
import { queryOf } from "../query.js";
import { executeStored } from "./stored-call.js";

type Id = string | number | null;
type Reply = { jsonrpc: "2.0"; id: Id } & (
  | { result: unknown }
  | { error: { code: number; message: string; data?: Partial<Failure> & { run?: RunInfo } } }
);

const PARSE_ERROR = -32700;
const INVALID_REQUEST = -32600;
const METHOD_NOT_FOUND = -32601;
const SERVER_ERROR = -32000;
const STANDARD: Partial<Record<ErrorCode, number>> = {
  not_found: METHOD_NOT_FOUND,
  invalid_input: -32602,
  usage: -32602,
  internal: -32603,
};

const isId = (id: unknown): id is Id => id === null || typeof id === "string" || typeof id === "number";

function invalid(message: string, id: unknown = null): Reply {
  return {
    jsonrpc: "2.0",
    id: isId(id) ? id : null,
    error: { code: INVALID_REQUEST, message, data: { code: "usage" } },
  };
}

/** JSON-RPC's standard codes describe the request itself, so the failure of a nested call never gets one. */
function failed(id: Id, { message, ...data }: Failure, run?: RunInfo, code?: number): Reply {
  const standard = data.details.skill === undefined ? STANDARD[data.code] : undefined;
  return { jsonrpc: "2.0", id, error: { code: code ?? standard ?? SERVER_ERROR, message, data: { ...data, run } } };
}

function replyOf(id: Id, result: Result): Reply {
  if (result.ok) return { jsonrpc: "2.0", id, result: result.output };
  // A run has a version only if its skill was found. An invalid name, such as `tools/list`, is an unknown method.
  const isNoMethod = result.error.code === "usage" && !result.run.version;
  return failed(id, result.error, result.run, isNoMethod ? METHOD_NOT_FOUND : undefined);
}

/** What the requests of one body share. */
interface Batch {
  context: RequestContext;
  /** The calls to cancel if the client disconnects. Notifications are not among them. */
  calls: Call[];
  sizeOfEach: number;
}

/** A notification gets no reply. */
async function serveOne(
  { context, calls, sizeOfEach: size }: Batch,
  request: unknown,
  place: number,
): Promise<Reply | undefined> {
  if (!isRecord(request)) return invalid("A request is an object.");
  const { jsonrpc, method, params = {}, id = null } = request;
  if (jsonrpc !== "2.0") return invalid('`jsonrpc` must be "2.0".', id);
  if (typeof method !== "string") return invalid("`method` must be a skill's name.", id);
  if (!isId(id)) return invalid("`id` must be a string, a number or null.");
  if (!(params instanceof Object)) return invalid("`params` must be an object or an array.", id);
  const key = context.incoming.headers["idempotency-key"] as string | undefined;
  if (key !== undefined) {
    const reply = await executeStored(context, { skill: method, input: params, size, key, place }).then(
      ({ result }) => replyOf(id, result as Result),
      (error: unknown) => failed(id, toFailure(error)),
    );
    return "id" in request ? reply : undefined;
  }
  const call = callFor(context, method);
  if ("id" in request) calls.push(call);
  const result = await startCall(call, params);
  return "id" in request ? replyOf(id, result) : undefined;
}

async function serveBody(context: RequestContext, bytes: Buffer): Promise<Reply | Reply[] | undefined> {
  let body: unknown;
  try {
    body = parseBody(bytes);
  } catch (error) {
    return failed(null, toFailure(error), undefined, PARSE_ERROR);
  }
  const { maxBatch } = context.server.settings;
  if (Array.isArray(body) && (body.length === 0 || body.length > maxBatch))
    return invalid(`A batch has 1 to ${maxBatch} requests.`);
  const requests: unknown[] = Array.isArray(body) ? body : [body];
  const batch: Batch = { context, calls: [], sizeOfEach: Math.floor(bytes.length / requests.length) };
  const serving = Promise.all(requests.map((request, place) => serveOne(batch, request, place)));
  onDisconnect(context, (reason) => {
    for (const call of batch.calls) call.cancellation.cancel(reason);
  });
  const replies = (await serving).filter((reply) => reply !== undefined);
  return Array.isArray(body) && replies.length > 0 ? replies : replies[0];
}

/**
 * Serves JSON-RPC 2.0 (https://www.jsonrpc.org/specification). A failed call is a normal reply with status 200. Only a
 * request that the server cannot accept gets another status.
 */
export async function rpc({ env: context }: RouteContext): Promise<Response> {
  try {
    queryOf(context, []);
    checkRoom(context.server);
    const bytes = await readBody(context);
    checkRoom(context.server);
    const answer = await serveBody(context, bytes);
    return answer ? json(answer) : new Response(null, { status: 204 });
  } catch (error) {
    const failure = toFailure(error);
    const isTooLarge = failure.details.limit === "body";
    const reply = failed(null, failure, undefined, isTooLarge ? INVALID_REQUEST : undefined);
    return json(reply, isTooLarge ? 413 : ERROR_CODES[failure.code].http, headersFor(failure));
  }
}
