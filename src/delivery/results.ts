import { SkillcellError, toFailure } from "../contract/errors.js";
import { blankRun, type Result } from "../contract/result.js";
import type { Host } from "../runtime/index.js";
import type { Database } from "../storage/database.js";
import { type ResultRow, ResultTable } from "../storage/result-table.js";

/*
 * This folder gets results to callers who are not waiting on a connection. `callback.ts` posts a result to a URL. This
 * file stores one to be collected by polling, by an idempotency key or through a link. Stored results are separate from
 * history.
 */

export interface StoredResult {
  id: string;
  caller: string;
  /** A hash of the request that first used the idempotency key. */
  fingerprint: string | null;
  /** Absent while the call runs. */
  result?: Result;
}

function lost(id: string, code: "unavailable" | "not_found", message: string): Result {
  const hint = `\`skillcell runs show ${id}\` shows what it did.`;
  return { ok: false, error: toFailure(new SkillcellError(code, message, { hint })), run: blankRun(id, "") };
}

function storedOf(database: Database, { process, json, ...row }: ResultRow): StoredResult {
  if (json) return { ...row, result: JSON.parse(json) };
  if (json === "")
    return {
      ...row,
      result: lost(row.id, "not_found", "The call has ended, and its result was removed to make room for newer ones."),
    };
  if (database.presence.isAlive(process)) return row;
  return {
    ...row,
    result: lost(row.id, "unavailable", "The server stopped during this call, so its outcome is unknown."),
  };
}

export function findResult(database: Database, id: string): StoredResult | undefined {
  const row = new ResultTable(database).find(id);
  return row && storedOf(database, row);
}

/** Marks a call as running. If the caller has used the idempotency key before, returns that earlier call instead. */
export function reserveResult(
  database: Database,
  { id, caller, fingerprint }: StoredResult,
  key: string | null,
): StoredResult | undefined {
  const earlier = new ResultTable(database).reserve(id, caller, key, fingerprint);
  return earlier && storedOf(database, earlier);
}

export function forgetResult(database: Database, id: string): void {
  new ResultTable(database).remove(id);
}

function storable({ history }: Host, result: Result): string {
  const json = JSON.stringify(result);
  if (!history.redactor.holds(json)) return json;
  const message =
    "The call succeeded, but its output holds a granted variable or a secret, and those are never stored.";
  const error = toFailure(
    new SkillcellError("requirement_missing", message, { hint: "Call it again, and wait for the answer." }),
  );
  return JSON.stringify({ ok: false, error, run: result.run });
}

export function storeResult(host: Host, caller: string, result: Result): void {
  new ResultTable(host.database).store(result.run.id, caller, storable(host, result));
}
