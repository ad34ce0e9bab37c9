import { SkillcellError } from "../contract/errors.js";
import { formatDuration } from "../contract/units.js";
import { CallerTable, type DailyUsage } from "../storage/caller-table.js";
import type { Database } from "../storage/database.js";
import { type Caller, listCallers } from "./callers.js";

const DAY_MS = 86_400_000;
/** Daily quotas start again at midnight UTC. */
const dayOf = (time: number): number => Math.floor(time / DAY_MS);
const micros = (cost: number): number => Math.round(cost * 1e6);

/** The cost that was charged before a call ran. `settle` corrects it afterwards. */
export interface Charge {
  caller: string;
  day: number;
  cost: number;
  /** Set for a caller with no daily limit. Nothing has been written yet, and `settle` counts the call in a batch. */
  isDeferred?: true;
}

/** Database work that is done with the next batch of records. */
interface Batch {
  addToBatch(work: () => void): void;
  flush(): void;
}

/** The use that waits for each host's next batch, by day and caller. One statement then counts many calls. */
const UNWRITTEN = new WeakMap<Batch, Map<string, { calls: number; costMicros: number }>>();

function countLater(database: Database, batch: Batch, { caller, day }: Charge, calls: number, cost: number): void {
  const unwritten = UNWRITTEN.get(batch) ?? new Map();
  UNWRITTEN.set(batch, unwritten);
  const key = `${day} ${caller}`;
  const use = unwritten.get(key) ?? { calls: 0, costMicros: 0 };
  use.calls += calls;
  use.costMicros += micros(cost);
  if (unwritten.has(key)) return;
  unwritten.set(key, use);
  batch.addToBatch(() => {
    unwritten.delete(key);
    new CallerTable(database).addCalls(caller, day, use.calls, use.costMicros);
  });
}

/** What charging needs of a host. */
interface Books {
  database: Database;
  history: Batch;
}

function exceeded(quota: string, message: string, waitMs: number): SkillcellError {
  return new SkillcellError("quota_exceeded", message, {
    hint: `Try again in ${formatDuration(Math.ceil(waitMs))}, or ask the operator for more.`,
    retryable: quota === "rate",
    details: { quota, retryAfterMs: Math.ceil(waitMs) },
  });
}

export function callersWithUse(database: Database): (Caller & { today: DailyUsage })[] {
  const [table, day] = [new CallerTable(database), dayOf(Date.now())];
  return listCallers(database).map((caller) => ({ ...caller, today: table.usage(caller.name, day) }));
}

const CLOCK_SLACK_MS = 60_000;

/** Applies the rate limit. It is a leaky bucket that holds one period's calls, stored as the time at which it will be empty. */
export function checkRate(database: Database, { name, rate }: Caller, now = Date.now()): void {
  if (!rate) return;
  const step = rate.perMs / rate.calls;
  const latest = now + rate.perMs - step;
  const table = new CallerTable(database);
  if (table.addToBucket(name, now, step, latest + step / 1000)) return;
  // Only a clock that was ahead, or a rate that has since been changed, leaves a bucket more than full.
  if (table.bucketEmptyAt(name) > now + rate.perMs + CLOCK_SLACK_MS) return void table.setBucket(name, now + step);
  const message = `\`${name}\` may make ${rate.calls} calls in ${formatDuration(rate.perMs)}.`;
  throw exceeded("rate", message, Math.max(1, table.bucketEmptyAt(name) - latest));
}

/**
 * Charges one call and its declared cost in a transaction, so that two calls cannot both take the last of a quota.
 * `isOpen` marks a call whose cost is unknown because it may use a model. Such a call needs some quota to be left.
 */
export function charge(
  { database, history }: Books,
  caller: Caller,
  cost: number,
  isOpen: boolean,
  now = Date.now(),
): Charge {
  const { name, dailyCalls = Number.POSITIVE_INFINITY, dailyCost = Number.POSITIVE_INFINITY } = caller;
  const [table, day] = [new CallerTable(database), dayOf(now)];
  if (caller.dailyCalls === undefined && caller.dailyCost === undefined)
    return { caller: name, day, cost, isDeferred: true };
  // The limit may be new, and the calls from just before it must count.
  if (UNWRITTEN.get(history)?.has(`${day} ${name}`)) history.flush();
  const waitMs = (day + 1) * DAY_MS - now;
  database.transaction(() => {
    const used = table.usage(name, day);
    if (used.calls >= dailyCalls)
      throw exceeded("calls", `\`${name}\` has made its ${dailyCalls} calls for today.`, waitMs);
    const needed = Math.max(micros(cost), Number(isOpen));
    if (needed > 0 && micros(used.cost) + needed > micros(dailyCost))
      throw exceeded(
        "cost",
        `\`${name}\` has spent ${used.cost} of today's ${dailyCost}, too much for this call.`,
        waitMs,
      );
    table.addCalls(name, day, 1, micros(cost));
  });
  return { caller: name, day, cost };
}

/** Replaces the declared cost with the true one. A call that never started is refunded. */
export function settle({ database, history }: Books, charged: Charge, trueCost: number, wasServed: boolean): void {
  const { caller, day, cost, isDeferred } = charged;
  if (isDeferred) countLater(database, history, charged, Number(wasServed), trueCost);
  else if (!wasServed || trueCost !== cost)
    new CallerTable(database).correctUsage(caller, day, Number(!wasServed), micros(trueCost) - micros(cost));
}
