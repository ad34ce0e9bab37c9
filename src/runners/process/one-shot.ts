import { isUtf8 } from "node:buffer";
import type { JsonSchema, Protocol } from "../../contract/contract.js";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import { parseExactJson } from "../../contract/exact-json.js";
import { isRecord } from "../../contract/json.js";
import type { ProgramRequest } from "../../sandbox/jail/request.js";
import { runToEnd } from "../../sandbox/jail/run-to-end.js";
import { programFailure } from "../program-failure.js";
import type { Execution } from "../runner.js";
import { StderrLog } from "../stderr-log.js";

export function parseOutput(printed: string): unknown {
  try {
    return printed.trim() === "" ? null : parseExactJson(printed);
  } catch (error) {
    throw new SkillcellError("invalid_output", `What the program printed is not JSON: ${messageOf(error)}.`, {
      hint: "Print one JSON value, and send logs to standard error. With `protocol: text`, the output is whatever it prints.",
      details: { stdout: printed },
    });
  }
}

/** A new jail for one call. Standard input holds the given text, or else the input as JSON. */
export async function runOnce(
  request: ProgramRequest,
  { protocol, output }: { protocol: Protocol; output?: JsonSchema },
  execution: Execution,
  stdin = `${JSON.stringify(execution.input)}\n`,
): Promise<unknown> {
  const log = new StderrLog(execution.log);
  let stderr = "";
  const { status, stdout, refusal } = await runToEnd(
    execution.traceparent ? { ...request, env: { TRACEPARENT: execution.traceparent, ...request.env } } : request,
    execution,
    execution.usage,
    stdin,
    log.write,
  ).finally(() => {
    stderr = log.end();
  });
  const printed = new TextDecoder("utf-8", { ignoreBOM: protocol === "text" }).decode(stdout);
  if (status !== 0) throw programFailure({ status, stdout: printed, stderr, refusal }, execution.limits);
  if (!isUtf8(stdout) && !(isRecord(output) && output.format === "lossy-text")) {
    throw new SkillcellError("invalid_output", "What the program printed is not UTF-8.", {
      hint: "Convert it, or write it to a file. With `output: {format: lossy-text}` in the manifest, bad bytes are replaced. `skillcell exec` passes bytes as they are.",
      details: { stdout: printed },
    });
  }
  return protocol === "text" ? printed : parseOutput(printed);
}
