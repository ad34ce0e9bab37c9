import { ERROR_CODES, type Failure, toFailure } from "../../contract/errors.js";
import type { WorkerReport } from "../../contract/fleet.js";
import type { Result } from "../../contract/result.js";
import type { Link } from "./link.js";
import { fits, putObject } from "./objects.js";
import { PROTOCOL } from "./subjects.js";

const encode = (result: Result, worker: WorkerReport): string =>
  `{"v":${PROTOCOL},${JSON.stringify(result).slice(1, -1)},"worker":${JSON.stringify(worker)}}`;

/**
 * The failure for a result that cannot be sent. It is not retryable, because a retry would repeat the call's effects.
 */
function unsendable({ ok }: Result, { code, message, hint, details }: Failure): Failure {
  const outcome = ok ? "succeeded" : "failed";
  const words = `The call ${outcome}, and its result cannot be sent. ${message}`;
  return { code, message: words, hint, retryable: false, details: { ...details, outcome } };
}

/** Sends a call's result. A failure gets the service error headers that NATS's own tools recognise. */
export async function sendResult(link: Link, reply: string, result: Result, worker: WorkerReport): Promise<void> {
  let json = encode(result, worker);
  let failure = result.ok ? undefined : result.error;
  try {
    if (!fits(link, json)) json = JSON.stringify({ v: PROTOCOL, result_object: await putObject(link, "result", json) });
  } catch (error) {
    failure = unsendable(result, toFailure(error));
    json = encode({ ok: false, error: failure, run: result.run }, worker);
  }
  const headers = failure && link.client.headers();
  if (failure) {
    headers?.set("Nats-Service-Error", failure.code);
    headers?.set("Nats-Service-Error-Code", String(ERROR_CODES[failure.code].http));
  }
  link.publish(reply, json, headers && { headers });
}
