import { SkillcellError } from "../../../contract/errors.js";
import { sortedJson } from "../../../contract/json.js";
import type { Result } from "../../../contract/result.js";
import { findResult, forgetResult, reserveResult, type StoredResult, storeResult } from "../../../delivery/results.js";
import { sha256 } from "../../../disk/files.js";
import type { Call, CallOptions } from "../../../runtime/index.js";
import { startCall } from "../../../runtime/index.js";
import { hold } from "../body.js";
import { callFor } from "../calls.js";
import { inBackground, type RequestContext } from "../context.js";

interface StoredCallRequest {
  skill: string;
  input: unknown;
  size: number;
  options?: Pick<CallOptions, "dryRun" | "record" | "received">;
  key: string | undefined;
  /** The request's index in a JSON-RPC batch. All requests of a batch share one key. */
  place?: number;
  isAsync?: boolean;
  callback?: string;
}

interface StoredCallOutcome {
  id: string;
  /** Absent while an asynchronous call is still running. */
  result?: Result;
  isRepeat?: boolean;
}

/** Scopes an `Idempotency-Key` to the workspace and the caller. The header's value may be quoted. */
function keyOf({ server, caller }: RequestContext, written: string, place: number): string {
  const key = written.replace(/^"(.*)"$/, "$1");
  if (key.length >= 1 && key.length <= 255) return sha256(JSON.stringify([server.host.workspace, caller, key, place]));
  throw new SkillcellError("usage", "An `Idempotency-Key` has 1 to 255 characters.");
}

async function repeated(
  { server: { host } }: RequestContext,
  earlier: StoredResult,
  fingerprint: string | null,
  isAsync: boolean,
): Promise<StoredCallOutcome> {
  if (earlier.fingerprint !== fingerprint)
    throw new SkillcellError("conflict", "This `Idempotency-Key` was used for another request.", {
      hint: "Make a new key for each piece of work.",
    });
  if (!earlier.result && isAsync) return { id: earlier.id };
  const running = host.calls.find(earlier.id);
  const result = running ? await host.calls.get(running) : findResult(host.database, earlier.id)?.result;
  if (result) return { id: earlier.id, result: result as Result, isRepeat: true };
  throw new SkillcellError("conflict", "A call with this `Idempotency-Key` is still running.", {
    retryable: true,
    details: { runId: earlier.id },
  });
}

/** A call that was refused before its work began leaves its key free for another try. */
function storeOutcome({ host, hasStarted, options }: Call, result: Result, isPromised: boolean): void {
  const isRefused = !result.ok && !hasStarted && result.error.details.runId === undefined;
  if (isRefused) forgetResult(host.database, result.run.id);
  if (!isRefused || isPromised) storeResult(host, options.caller ?? "", result);
}

/**
 * Runs a call and stores its result. The call continues if the client disconnects, because the client can fetch the
 * result later.
 */
export async function executeStored(
  context: RequestContext,
  { skill, input, size, options = {}, key, place = 0, isAsync = false, callback }: StoredCallRequest,
): Promise<StoredCallOutcome> {
  const { server, caller, token } = context;
  const notify =
    callback !== undefined &&
    (await import("../../../delivery/callback.js")).callbackTo(
      await server.host.setup(),
      callback,
      token,
      server.ending,
    );
  const idempotencyKey = key === undefined ? undefined : keyOf(context, key, place);
  const files = options.received?.files.map((file) => [file.field, file.name, file.sha256]) ?? [];
  const fingerprint = key === undefined ? null : sha256(sortedJson([skill, options.dryRun === true, input, ...files]));
  let onAccepted: (() => void) | undefined;
  // Acceptance is reported one tick later, so that a refusal by the queue still becomes this request's response.
  const acceptance = new Promise<void>((resolve) => {
    onAccepted = () => setImmediate(resolve);
  });
  const call = callFor(context, skill, { ...options, idempotencyKey, writeAhead: true, onAccepted });
  const earlier = reserveResult(server.host.database, { id: call.run.id, caller, fingerprint }, idempotencyKey ?? null);
  if (earlier) options.received?.discard();
  if (earlier) return repeated(context, earlier, fingerprint, isAsync);

  let isPromised = false;
  const ending = startCall(call, input).finally(hold(server, size));
  inBackground(
    server,
    ending.then(async (result) => {
      storeOutcome(call, result, isPromised);
      if (notify && (isPromised || result.ok || call.hasStarted)) await notify(result);
    }),
  );
  const early = await (isAsync ? Promise.race([ending, acceptance]) : ending);
  if (early && !(isAsync && (early.ok || call.hasStarted))) return { id: call.run.id, result: early };
  isPromised = true;
  return { id: call.run.id };
}
