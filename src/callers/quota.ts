import { SkillcellError } from "../contract/errors.js";
import { formatDuration } from "../contract/units.js";
import type { Database } from "../storage/database.js";
import { type Caller, listCallers } from "./callers.js";

const DAY_MS = 86_400_000;
const micros = (cost: number): number => Math.round(cost * 1e6);

export interface DayUse {
  calls: number;
  cost: number;
}

/** What a call has taken in advance. */
export interface Charge {
  caller: string;
  day: number;
  cost: number;
}

function exceeded(quota: string, message: string, waitMs: number): SkillcellError {
  return new SkillcellError("quota_exceeded", message, {
    hint: `Try again in ${formatDuration(Math.ceil(waitMs))}, or ask the operator for more.`,
    retryable: quota === "rate",
    details: { quota, retryAfterMs: Math.ceil(waitMs) },
  });
}

/** Days are UTC's. */
function usedToday(database: Database, caller: string, now = Date.now()): DayUse {
  const sql = "SELECT calls, cost_micros / 1e6 AS cost FROM caller_days WHERE caller = ? AND day = ?";
  return database.get<DayUse>(sql, caller, Math.floor(now / DAY_MS)) ?? { calls: 0, cost: 0 };
}

export function callersWithUse(database: Database): (Caller & { today: DayUse })[] {
  return listCallers(database).map((caller) => ({ ...caller, today: usedToday(database, caller.name) }));
}

/** A leaky bucket, kept as the time at which it will be empty. It holds one period's calls. */
export function checkRate(database: Database, { name, rate }: Caller, now = Date.now()): void {
  if (!rate) return;
  const step = rate.perMs / rate.calls;
  const latest = now + rate.perMs - step;
  const sql = "UPDATE callers SET rested_at = max(rested_at, ?) + ? WHERE name = ? AND rested_at <= ?";
  if (database.run(sql, now, step, name, latest + step / 1000) > 0) return;
  const restedAt = database.get<{ at: number }>("SELECT rested_at AS at FROM callers WHERE name = ?", name)?.at ?? 0;
  const message = `\`${name}\` may make ${rate.calls} calls in ${formatDuration(rate.perMs)}.`;
  throw exceeded("rate", message, Math.max(1, restedAt - latest));
}

/**
 * Takes one call and its declared cost, under the database's lock, so that no two calls get the last of a quota.
 * A call whose cost is open, since it may use a model, needs some of the quota to be left.
 */
export function charge(database: Database, caller: Caller, cost: number, isOpen: boolean, now = Date.now()): Charge {
  const { name, dailyCalls = Number.POSITIVE_INFINITY, dailyCost = Number.POSITIVE_INFINITY } = caller;
  const day = Math.floor(now / DAY_MS);
  const waitMs = (day + 1) * DAY_MS - now;
  database.transaction(() => {
    const used = usedToday(database, name, now);
    if (used.calls >= dailyCalls)
      throw exceeded("calls", `\`${name}\` has made its ${dailyCalls} calls for today.`, waitMs);
    const needed = Math.max(micros(cost), Number(isOpen));
    if (needed > 0 && micros(used.cost) + needed > micros(dailyCost))
      throw exceeded(
        "cost",
        `\`${name}\` has spent ${used.cost} of today's ${dailyCost}, too much for this call.`,
        waitMs,
      );
    database.run(
      `INSERT INTO caller_days VALUES (?, ?, 1, ?)
       ON CONFLICT DO UPDATE SET calls = calls + 1, cost_micros = cost_micros + excluded.cost_micros`,
      name,
      day,
      micros(cost),
    );
  });
  return { caller: name, day, cost };
}

/** Puts the true cost in place of the declared one. A call that never had its turn is given back. */
export function settle(database: Database, { caller, day, cost }: Charge, trueCost: number, wasServed: boolean): void {
  if (wasServed && trueCost === cost) return;
  const sql = "UPDATE caller_days SET calls = calls - ?, cost_micros = cost_micros + ? WHERE caller = ? AND day = ?";
  database.run(sql, Number(!wasServed), micros(trueCost) - micros(cost), caller, day);
}
