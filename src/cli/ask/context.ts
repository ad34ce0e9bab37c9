import { fromFailure } from "../../contract/errors.js";
import type { Result } from "../../contract/result.js";
import type { UserRequest } from "../../planner/request.js";
import type { CallOptions } from "../../runtime/index.js";
import { runSkill } from "../../runtime/index.js";
import type { Invocation } from "../command.js";
import { InputReader } from "../run/input-reader.js";
import { listenersFor } from "../run/listeners.js";
import { StatusLine } from "../status-line.js";
import { oneLine, printable } from "../terminal.js";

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

/** The command's invocation, together with what the planner needs for one request. */
export type AskContext = Invocation<AskFlags> & UserRequest;

/** Connects the planner to the terminal. */
export function askContextOf(invocation: Invocation<AskFlags>, request: string, hasModel: boolean): AskContext {
  const { host, signal, canAsk, flags } = invocation;
  const questions = async () => (canAsk ? import("../questions.js") : undefined);
  return {
    ...invocation,
    request,
    hasModel,
    isSaved: Boolean(flags.save),
    askModel: (system, prompt, schema) => askModel(invocation, system, prompt, schema),
    askWhich: async (question, choices) => (await questions())?.askWhich(question, choices, signal),
    askForField: async (name) => (await questions())?.askText(`What is \`${oneLine(printable(name))}\`?`, signal),
    readText: (path, format) => new InputReader(host, signal).text(path, format),
  };
}

export function runFor(
  context: Invocation<AskFlags>,
  reference: string,
  input: unknown,
  more: CallOptions = {},
): Promise<Result> {
  const { host, signal, flags } = context;
  const { yes, allow, deny, dryRun, model, record } = flags;
  const status = new StatusLine(reference);
  const options = { yes, allow, deny, dryRun, model, record, signal, ...listenersFor(context, status), ...more };
  return runSkill(host, reference, input, options).finally(() => status.stop());
}

/** Calls the model through a bundled skill, so that policy, limits and history apply to `ask` too. */
async function askModel<Answer>(
  context: Invocation<AskFlags>,
  system: string,
  prompt: string,
  schema: object,
): Promise<Answer> {
  const options: CallOptions = { from: { scope: "bundled", path: "" }, allow: ["llm"], dryRun: false };
  const result = await runFor(context, "llm-generate", { system, prompt, json_schema: schema }, options);
  // The bundled skill's stack trace is of no use to the user.
  if (!result.ok) throw fromFailure({ ...result.error, details: { ...result.error.details, stack: undefined } });
  return (result.output as { object: Answer }).object;
}
