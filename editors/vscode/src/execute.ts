import { Refusal, type Result } from "./answers.js";
import { answerTo, folderFor } from "./command-line.js";
import { log } from "./messages.js";

const LONGEST_TIMEOUT = 2 ** 31 - 1;

/** Any error other than a `Refusal` comes from an input that cannot be serialised as JSON. */
function failed(error: Error): Result {
  const refusal = error instanceof Refusal ? error : new Refusal({ code: "invalid_input", message: error.message });
  return { ok: false, error: refusal.failure };
}

async function run(name: unknown, input: unknown, timeout: number | undefined): Promise<Result> {
  if (typeof name !== "string" || name === "") throw new Refusal({ code: "usage", message: "Give a skill's name." });
  if (timeout !== undefined && !(typeof timeout === "number" && timeout > 0 && timeout <= LONGEST_TIMEOUT))
    throw new Refusal({ code: "usage", message: "`timeout` must be a number of milliseconds above zero." });
  const signal = timeout === undefined ? undefined : AbortSignal.timeout(Math.ceil(timeout));
  const args = ["run", "--input", "-", "--", name];
  const result = await answerTo<Result>({
    folder: folderFor(),
    args,
    stdin: JSON.stringify(input),
    signal,
    onLog: log.appendLine,
  }).catch(failed);
  if (result.ok || result.error.code !== "cancelled" || !signal?.aborted) return result;
  const message = `\`${name}\` was stopped after ${timeout} ms.`;
  return { ...result, error: { ...result.error, code: "timeout", message, retryable: true } };
}

/** The entry point for other extensions. It returns the result of `run --json`, and never throws, asks or approves. */
export function execute(name: unknown, input: unknown = {}, options?: { timeout?: number }): Promise<Result> {
  return run(name, input, options?.timeout).catch(failed);
}
