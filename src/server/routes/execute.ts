import { SkillcellError } from "../../contract/errors.js";
import { choiceOf } from "../../history/read-filter.js";
import { startCall } from "../../runtime/call-path.js";
import { resultAnswer } from "../answers.js";
import { checkRoom, parseBody, readBody } from "../body.js";
import { callFor, onLeaving } from "../calls.js";
import type { Exchange } from "../context.js";
import { executeKept } from "./kept-call.js";

/** A misspelt `dryRun` must not run for real, so nothing unknown is ignored. */
function readQuery(exchange: Exchange): { dryRun?: boolean; record?: boolean; callback?: string } {
  if (!exchange.env.incoming.url?.includes("?")) return {};
  const { dryRun, record, callback_url: callback, ...others } = exchange.req.query();
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) {
    throw new SkillcellError("usage", `\`${unknown.slice(0, 100)}\` is not a parameter of this route.`, {
      hint: "It takes `dryRun`, `record` and `callback_url`. The input goes in the body.",
    });
  }
  const isOn = (name: string, typed = "false") =>
    choiceOf(name, { "": "true", 1: "true", 0: "false" }[typed] ?? typed, ["true", "false"]) === "true";
  return { dryRun: isOn("dryRun", dryRun), record: isOn("record", record), callback };
}

export async function execute(exchange: Exchange): Promise<Response> {
  const visit = exchange.env;
  const { callback, ...terms } = readQuery(exchange);
  const { "idempotency-key": key, prefer = "" } = visit.incoming.headers as Record<string, string | undefined>;
  checkRoom(visit.site);
  const bytes = await readBody(visit);
  checkRoom(visit.site);
  const [skill, input] = [exchange.req.param("name") ?? "", bytes.length === 0 ? {} : parseBody(bytes)];
  const isAsync = callback !== undefined || /(?:^|,)\s*respond-async\s*(?:[,;]|$)/i.test(prefer);
  if (isAsync || key !== undefined)
    return executeKept(visit, { skill, input, size: bytes.length, terms, key, isAsync, callback });
  const call = callFor(visit, skill, terms);
  onLeaving(visit, (reason) => call.cancellation.cancel(reason));
  return resultAnswer(await startCall(call, input));
}
