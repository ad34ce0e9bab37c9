import { parseBody } from "../../../delivery/body.js";
import { startCall } from "../../../runtime/index.js";
import { json, resultAnswer } from "../answers.js";
import { checkRoom, readBody } from "../body.js";
import { callFor, onLeaving } from "../calls.js";
import type { Exchange } from "../context.js";
import { isOn, queryOf } from "../query.js";
import { executeKept } from "./kept-call.js";
import { executeWatched } from "./watched-call.js";

function accepted(id: string): Response {
  const location = `/runs/${id}`;
  return json({ id, status: "running", run: { id }, location }, 202, {
    location,
    "preference-applied": "respond-async",
  });
}

export async function execute({ env: visit, req }: Exchange): Promise<Response> {
  const { dryRun, record, callback_url: callback } = queryOf(visit, ["dryRun", "record", "callback_url"]);
  const terms =
    (dryRun ?? record) === undefined ? {} : { dryRun: isOn("dryRun", dryRun), record: isOn("record", record) };
  const { "idempotency-key": key, prefer = "", accept } = visit.incoming.headers as Record<string, string | undefined>;
  checkRoom(visit.site);
  const bytes = await readBody(visit);
  checkRoom(visit.site);
  const [skill, input] = [req.param("name") ?? "", bytes.length === 0 ? {} : parseBody(bytes)];
  const isAsync = callback !== undefined || /(?:^|,)\s*respond-async\s*(?:[,;]|$)/i.test(prefer);
  if (isAsync || key !== undefined) {
    const { id, result, isRepeat } = await executeKept(visit, {
      skill,
      input,
      size: bytes.length,
      terms,
      key,
      isAsync,
      callback,
    });
    return result ? resultAnswer(result, isRepeat ? { "idempotency-replayed": "true" } : {}) : accepted(id);
  }
  const call = callFor(visit, skill, terms);
  onLeaving(visit, (reason) => call.cancellation.cancel(reason));
  if (accept === "text/event-stream") return executeWatched(visit, call, input);
  return resultAnswer(await startCall(call, input));
}
