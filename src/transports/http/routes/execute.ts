import { parseBody } from "../../../delivery/body.js";
import { type CallOptions, startCall } from "../../../runtime/index.js";
import { json, resultAnswer } from "../answers.js";
import { checkRoom, readBody } from "../body.js";
import { callFor, onDisconnect } from "../calls.js";
import type { RouteContext } from "../context.js";
import { isMultipart, readMultipart } from "../multipart.js";
import { isOn, queryOf } from "../query.js";
import { executeStored } from "./stored-call.js";
import { executeWatched } from "./watched-call.js";

interface ReadRequest {
  skill: string;
  /** The input, as JSON. */
  bytes: Buffer;
  options: Pick<CallOptions, "dryRun" | "record" | "received">;
  callback: string | undefined;
}

function accepted(id: string): Response {
  const location = `/runs/${id}`;
  return json({ id, status: "running", run: { id }, location }, 202, {
    location,
    "preference-applied": "respond-async",
  });
}

export async function execute(route: RouteContext): Promise<Response> {
  const { env: context, req } = route;
  const { dryRun, record, callback_url: callback } = queryOf(context, ["dryRun", "record", "callback_url"]);
  const options =
    (dryRun ?? record) === undefined ? {} : { dryRun: isOn("dryRun", dryRun), record: isOn("record", record) };
  const skill = req.param("name") ?? "";
  checkRoom(context.server);
  if (!isMultipart(context)) return answer(route, { skill, bytes: await readBody(context), options, callback });
  const { bytes, uploads } = await readMultipart(context, skill);
  return answer(route, { skill, bytes, options: { ...options, received: uploads }, callback }).catch(
    (error: unknown) => {
      uploads.discard();
      throw error;
    },
  );
}

/** Throws only before the call has started. */
async function answer(route: RouteContext, { skill, bytes, options, callback }: ReadRequest): Promise<Response> {
  const { env: context } = route;
  const {
    "idempotency-key": key,
    prefer = "",
    accept,
  } = context.incoming.headers as Record<string, string | undefined>;
  checkRoom(context.server);
  const input = bytes.length === 0 ? {} : parseBody(bytes);
  const isAsync = callback !== undefined || /(?:^|,)\s*respond-async\s*(?:[,;]|$)/i.test(prefer);
  if (isAsync || key !== undefined) {
    const { id, result, isRepeat } = await executeStored(context, {
      skill,
      input,
      size: bytes.length,
      options,
      key,
      isAsync,
      callback,
    });
    return result ? resultAnswer(result, isRepeat ? { "idempotency-replayed": "true" } : {}) : accepted(id);
  }
  const call = callFor(context, skill, options);
  onDisconnect(context, (reason) => call.cancellation.cancel(reason));
  if (accept === "text/event-stream") return executeWatched(route, call, input);
  return resultAnswer(await startCall(call, input));
}
