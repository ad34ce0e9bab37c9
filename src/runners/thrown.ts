import { SkillcellError } from "../contract/errors.js";
import { isRecord, NotJson, toJson } from "../contract/json.js";
import { MB } from "../contract/units.js";

const MAX_MESSAGE = 8192;

/** Cuts a text to a length, between characters. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;
}

function boundedDetails(details: unknown): Record<string, unknown> {
  if (details === undefined || details === null) return {};
  try {
    const { value } = toJson(details, { depth: 40, size: MB });
    return isRecord(value) ? value : { value };
  } catch (error) {
    if (!(error instanceof NotJson)) throw error;
    return { leftOut: error.message };
  }
}

/** A failure in a skill's own words. The skill chooses its `type`, and never the code. */
export function skillFailed(said: Record<string, unknown>, more: Record<string, unknown> = {}): SkillcellError {
  const textOf = (key: string) => (typeof said[key] === "string" ? clip(said[key], MAX_MESSAGE) : undefined);
  const type = textOf("type");
  return new SkillcellError("skill_failed", textOf("message") || type || "The skill failed, and did not say why.", {
    hint: textOf("hint"),
    retryable: said.retryable === true,
    details: { ...boundedDetails(said.details), ...(type !== undefined && { type }), ...more },
  });
}
