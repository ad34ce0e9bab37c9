import { ERROR_CODES, type ErrorCode, SkillcellError } from "../contract/errors.js";
import { listOf } from "../contract/nearest.js";
import { STATUSES } from "../contract/record.js";
import { parseDuration, parseTime } from "../contract/units.js";
import type { Filter } from "../storage/history-search.js";

/** A filter as a person types it, in flags or in a query. */
export type TypedFilter = Partial<Record<"skill" | "caller" | "status" | "since" | "until", string>>;

export function choiceOf<Choice extends string>(name: string, typed: string, choices: readonly Choice[]): Choice {
  if (choices.includes(typed as Choice)) return typed as Choice;
  throw new SkillcellError("usage", `\`${typed}\` is not a value of \`${name}\`.`, {
    hint: `Use one of ${listOf([...choices])}.`,
  });
}

export function countOf(name: string, typed: string, most: number): number {
  if (/^\d+$/.test(typed) && Number(typed) >= 1 && Number(typed) <= most) return Number(typed);
  throw new SkillcellError("usage", `\`${name}\` must be a whole number from 1 to ${most}.`);
}

/** Parses a duration ago, such as `2h`, or a date. A date with no zone is local. */
function timeOf(typed: string | undefined): number | undefined {
  if (typed === undefined) return undefined;
  const ago = parseDuration(typed);
  const time = ago === undefined ? parseTime(typed) : Date.now() - ago;
  if (time !== undefined) return time;
  throw new SkillcellError("usage", `\`${typed}\` is not a time.`, {
    hint: "Write it like `2h`, `7d`, `2030-01-02` or `2030-01-02T15:00Z`.",
  });
}

export function readFilter({ skill, caller, status, since, until }: TypedFilter): Filter {
  // Lists show a failed run's error code as its status, so `status` accepts those codes too.
  const code = Object.hasOwn(ERROR_CODES, status ?? "") ? (status as ErrorCode) : undefined;
  const choice =
    status === undefined ? undefined : choiceOf("status", code ? "failed" : status, [...STATUSES, "waiting"]);
  return {
    skill: skill?.normalize("NFC"),
    caller,
    status: choice === "waiting" ? "failed" : choice,
    isWaiting: choice === "waiting" || undefined,
    code,
    since: timeOf(since),
    until: timeOf(until),
  };
}
