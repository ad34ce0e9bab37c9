import { fromFailure } from "../../contract/errors.js";
import type { Result } from "../../contract/result.js";
import { runSkill } from "../../runtime/call-path.js";
import type { CallOptions } from "../../runtime/options.js";
import type { Invocation } from "../command.js";
import { listenersFor } from "../run/listeners.js";
import { StatusLine } from "../status-line.js";

export interface AskFlags {
  explain?: boolean;
  plan?: boolean;
  save?: string | true;
  input?: string;
  model?: string;
  yes?: boolean;
  allow?: string[];
  deny?: string[];
  dryRun?: boolean;
  record?: boolean;
  verbose?: boolean;
}

/** One request, and the person who made it. */
export interface Asking extends Invocation<AskFlags> {
  request: string;
  hasModel: boolean;
}

export function runFor(asking: Asking, reference: string, input: unknown, more: CallOptions = {}): Promise<Result> {
  const { host, signal, flags } = asking;
  const { yes, allow, deny, dryRun, model, record } = flags;
  const status = new StatusLine(reference);
  const options = { yes, allow, deny, dryRun, model, record, signal, ...listenersFor(asking, status), ...more };
  return runSkill(host, reference, input, options).finally(() => status.stop());
}

/** Through a bundled skill, so that policy, limits and history hold for `ask` as for any use of a model. */
export async function askModel<Answer>(
  asking: Asking,
  system: string,
  prompt: string,
  schema: object,
): Promise<Answer> {
  const terms: CallOptions = { from: { scope: "bundled", path: "" }, allow: ["llm"], dryRun: false };
  const result = await runFor(asking, "llm-generate", { system, prompt, json_schema: schema }, terms);
  // That skill's stack says nothing to the person who asked.
  if (!result.ok) throw fromFailure({ ...result.error, details: { ...result.error.details, stack: undefined } });
  return (result.output as { object: Answer }).object;
}
