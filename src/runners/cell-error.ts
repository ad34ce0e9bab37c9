import { stripVTControlCharacters } from "node:util";
import { fromFailure, SkillcellError } from "../contract/errors.js";
import { isRecord } from "../contract/json.js";
import { type Limits, limitExceeded } from "../contract/limits.js";
import { notGranted } from "../policy/grant.js";
import type { CellOutcome } from "../sandbox/cell/cell-call.js";
import { clip, skillFailed } from "./thrown.js";

/**
 * Converts the error that a cell reported. A denial is taken from the host's own record, because the cell could forge
 * one.
 */
export function cellError(
  { fault, refusals }: CellOutcome,
  limits: Limits,
  mapStack: (stack: string) => string,
): SkillcellError {
  const said = isRecord(fault) ? fault : {};
  const message = stripVTControlCharacters(clip(typeof said.message === "string" ? said.message : "", 1000));
  const stack = typeof said.stack === "string" ? { stack: mapStack(said.stack) } : {};
  const refusal = said.cause === "request" ? refusals?.get(said.request as number) : undefined;
  if (refusal) return fromFailure({ ...refusal, details: { ...stack, ...refusal.details } });
  switch (said.cause) {
    case "memory":
    case "output":
      return limitExceeded(said.cause, limits);
    case "not-json":
      return new SkillcellError("invalid_output", `The skill's output is not JSON: ${message}.`);
    case "no-export":
      return new SkillcellError("skill_failed", "The skill's entry exports no function to run.", {
        hint: "Write `export async function execute(input, context) { … }`, or export a function by default.",
      });
    case "secret":
      return notGranted({ kind: "secret", target: message }, `use the secret \`${message}\``);
    case "forbidden":
      return new SkillcellError(
        "permission_denied",
        `The skill reached past its cell: ${message.replace(/,? run again with.*/s, "")}.`,
        {
          hint: "A cell has no access of its own. Use `context` and `fetch`, and declare what they need under `permissions`.",
          details: stack,
        },
      );
    default:
      return skillFailed(said, stack);
  }
}
