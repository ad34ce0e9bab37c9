import { stripVTControlCharacters } from "node:util";
import { fromFailure, messageOf, SkillcellError } from "../../contract/errors.js";
import { parseExactJson } from "../../contract/exact-json.js";
import { isRecord, tryParse } from "../../contract/json.js";
import { type Limits, limitExceeded } from "../../contract/limits.js";
import type { CellOutcome } from "../../sandbox/cell/cell-call.js";
import { cellError } from "../cell-error.js";
import { structuredError } from "../program-failure.js";
import { clip, skillFailed } from "../thrown.js";
import { notWebAssembly, type WasmBody } from "./load.js";

const MAX_TAIL = 4096;

function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

function parseOutput(text: string): unknown {
  try {
    return parseExactJson(text);
  } catch (error) {
    const reason = text.trim() === "" ? "it is empty" : stripVTControlCharacters(messageOf(error));
    throw new SkillcellError("invalid_output", `The skill's output is not JSON: ${reason}.`, {
      hint: "Print one JSON value, and log to standard error. For plain text, set `protocol: text`.",
      details: { stdout: clip(text, 1000) },
    });
  }
}

function failureOf({ output, refusals }: CellOutcome, { entry }: WasmBody, limits: Limits): SkillcellError {
  const said = isRecord(output) ? output : {};
  const message = stripVTControlCharacters(clip(textOf(said.message), 1000));
  if (said.how === "memory" || said.how === "output") return limitExceeded(said.how, limits);
  if (said.how === "unloadable") return notWebAssembly(entry, message);
  if (said.how === "not-text") return new SkillcellError("invalid_output", `The skill's output ${message}.`);

  const stderr = stripVTControlCharacters(textOf(said.stderr)).trimEnd();
  const exitCode = said.how === "exit" ? Number(said.status) : undefined;
  const details = {
    ...(exitCode !== undefined && { exitCode, stdout: textOf(said.stdout) }),
    ...(stderr && { stderr }),
  };
  const lastLine = stderr.slice(stderr.lastIndexOf("\n") + 1);
  const texts = exitCode === undefined ? [] : [textOf(said.stdout), lastLine];
  const described = texts.map((text) => structuredError(tryParse(text), details)).find(Boolean);
  if (described?.details.type !== undefined) return described;
  // WASI shows a module only an errno for a denial, so the host's error is more useful than the module's.
  const refusal = [...(refusals?.values() ?? [])].findLast(({ code }) => code === "permission_denied");
  if (refusal) return fromFailure({ ...refusal, details: { ...details, ...refusal.details } });
  if (exitCode === undefined) return skillFailed({ message: `The skill trapped: ${message}.` }, details);
  const plain = { message: `The skill exited with status ${exitCode}${lastLine ? `: ${clip(lastLine, 500)}` : "."}` };
  return described ?? skillFailed(plain, details);
}

/** The output of a call, or its error. */
export function outputOf(outcome: CellOutcome, body: WasmBody, limits: Limits): unknown {
  if (outcome.fault !== undefined) throw cellError(outcome, limits, (stack) => clip(stack, MAX_TAIL));
  if (typeof outcome.output !== "string") throw failureOf(outcome, body, limits);
  return body.protocol === "text" ? outcome.output : parseOutput(outcome.output);
}
