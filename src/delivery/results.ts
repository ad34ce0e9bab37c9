import { SkillcellError, toFailure } from "../contract/errors.js";
import { blankRun, type Result } from "../contract/result.js";
import { MB } from "../contract/units.js";
import { isProcessAlive, thisProcess } from "../disk/process-identity.js";
import type { Host } from "../runtime/index.js";
import type { Database } from "../storage/database.js";

/* Results that wait to be collected: by polling, by an idempotency key, or through a link. They are no part of history. */

const KEEP_MS = 24 * 3_600_000;
const BYTES_FOR_EACH_CALLER = 256 * MB;

export interface StoredResult {
  id: string;
  caller: string;
  /** Of the request that an idempotency key first came with. */
  fingerprint: string | null;
  /** Absent while the call runs. */
  result?: Result;
}

type Row = Omit<StoredResult, "result"> & { process: string; json: string | null };

const SELECT = "SELECT id, caller, fingerprint, process, json FROM results WHERE expires_at > ?";

function lost(id: string, code: "unavailable" | "not_found", message: string): Result {
  const hint = `\`skillcell runs show ${id}\` shows what it did.`;
  return { ok: false, error: toFailure(new SkillcellError(code, message, { hint })), run: blankRun(id, "") };
}

function storedOf({ encryption }: Database, { process, json, ...row }: Row): StoredResult {
  if (json) return { ...row, result: JSON.parse(encryption.decrypt(json)) };
  if (json === "")
    return {
      ...row,
      result: lost(row.id, "not_found", "The call has ended, and its result has given way to newer ones."),
    };
  if (isProcessAlive(process)) return row;
  return {
    ...row,
    result: lost(row.id, "unavailable", "The server stopped during this call, so its outcome is unknown."),
  };
}

export function findResult(database: Database, id: string): StoredResult | undefined {
  return database.all<Row>(`${SELECT} AND id = ?`, Date.now(), id).map((row) => storedOf(database, row))[0];
}

/** Marks a call as under way. Where the caller has used the key before, this gives that call instead. */
export function reserveResult(
  database: Database,
  { id, caller, fingerprint }: StoredResult,
  key: string | null,
): StoredResult | undefined {
  const now = Date.now();
  return database.transaction(() => {
    database.run("DELETE FROM results WHERE expires_at <= ?", now);
    const [earlier] = database
      .all<Row>(`${SELECT} AND caller = ? AND key = ?`, now, caller, key)
      .map((row) => storedOf(database, row));
    const values = [id, caller, key, fingerprint, thisProcess(), now + KEEP_MS];
    if (!earlier) database.run("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, 0, NULL)", ...values);
    return earlier;
  });
}

export function forgetResult(database: Database, id: string): void {
  database.run("DELETE FROM results WHERE id = ?", id);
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

/** Past a caller's share the oldest results go. Their keys stay, so that no call is made twice. */
export function storeResult(host: Host, caller: string, result: Result): void {
  const { database } = host;
  const json = storable(host, result);
  database.transaction(() => {
    database.run("DELETE FROM results WHERE expires_at <= ?", Date.now());
    database.run(
      `INSERT INTO results VALUES (?, ?, NULL, NULL, '', ?, ?, ?)
       ON CONFLICT (id) DO UPDATE SET json = excluded.json, size = excluded.size, expires_at = excluded.expires_at`,
      result.run.id,
      caller,
      Date.now() + KEEP_MS,
      json.length,
      database.encryption.encrypt(json),
    );
    // Adding up is slow, so it is done about once for each megabyte stored.
    if (Math.random() * MB > json.length) return;
    database.run(
      `UPDATE results SET json = '', size = 0 WHERE rowid IN (SELECT at FROM (
         SELECT rowid AS at, sum(size) OVER (ORDER BY expires_at DESC) AS kept FROM results WHERE caller = ? AND size > 0
       ) WHERE kept > ?)`,
      caller,
      BYTES_FOR_EACH_CALLER,
    );
  });
}
