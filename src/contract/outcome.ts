import type { RunDetails, Status } from "./record.js";

/*
 * This file is the one definition of a call and of a failure. Statistics, service levels, canaries and metrics all
 * count by it. Stored summaries hold its results, so a change to it needs a migration that empties `run_summaries`.
 */

/** The runs that are counted apart from a skill's calls, because they say nothing of how well it works. */
export const APART = ["refused", "unconfirmed", "cancelled", "dryRun"] as const;
export type Apart = (typeof APART)[number];

/** A call is a run that is `ok` or `failed`. A run that is `uncounted` adds only its cost. */
export type RunOutcome = "ok" | "failed" | Apart | "uncounted";

export interface OutcomeFacts {
  door: string;
  status: Status;
  code?: string | null;
  /** Empty if the run's name led to no skill. */
  version: string;
  isNested: boolean;
  isDryRun: boolean;
  /** Whether the run is a command or the handler of a prompt. */
  isPart: boolean;
  /** Whether the run's error is that of a call which it made. */
  hasNestedError: boolean;
}

export const isCall = (outcome: RunOutcome): boolean => outcome === "ok" || outcome === "failed";

export function outcomeFactsOf({
  dryRun,
  part,
  error,
}: Partial<RunDetails>): Pick<OutcomeFacts, "isDryRun" | "isPart" | "hasNestedError"> {
  return { isDryRun: dryRun === true, isPart: part === true, hasNestedError: error?.details.skill !== undefined };
}

/** Before a name has led to a skill, these are the only errors that are not the caller's own doing. */
const BROKEN = ["invalid_manifest", "invalid_config", "incompatible", "integrity", "untrusted", "internal"];
/** These refuse a caller wherever in its run they arise. */
const REFUSALS = ["quota_exceeded", "unauthenticated", "approval_required"];

export function outcomeOf(run: OutcomeFacts): RunOutcome {
  const { door, status, code } = run;
  if (door === "test" || door === "replay" || run.isPart) return "uncounted";
  if (run.isDryRun) return "dryRun";
  if (status === "ok") return "ok";
  if (status === "interrupted") return "failed";
  if (code === "cancelled") return "cancelled";
  // The outermost run is the one that waits. A nested call is made again under a new id once it is confirmed.
  if (code === "confirmation_required") return run.isNested ? "uncounted" : "unconfirmed";
  if (run.version === "") return BROKEN.includes(code ?? "") ? "failed" : "refused";
  // A skill that passes a bad input to another has failed.
  if (code === "invalid_input") return run.hasNestedError ? "failed" : "refused";
  return REFUSALS.includes(code ?? "") ? "refused" : "failed";
}

/** Such as `5 refused, 1 dry run`. It is empty if there are none. */
export function apartInWords(counts: Record<Apart, number>): string {
  const words = (name: Apart) => (name !== "dryRun" ? name : counts[name] === 1 ? "dry run" : "dry runs");
  return APART.flatMap((name) => (counts[name] > 0 ? `${counts[name].toLocaleString("en")} ${words(name)}` : [])).join(
    ", ",
  );
}
