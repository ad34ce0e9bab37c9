import { SkillcellError } from "../contract/errors.js";
import type { Transport } from "../contract/record.js";
import type { Confirmation } from "../contract/result.js";
import { MB } from "../contract/units.js";
import { sha256 } from "../disk/files.js";
import type { Database } from "./database.js";

const KEEP_MS = 7 * 86_400_000;
const MOST_FOR_EACH_CALLER = { calls: 1000, bytes: 256 * MB };

/** A confirmation that a call needs while nobody is there to give it. `key` covers the skill's name, its code and the input. */
export type AwaitedConfirmation = Confirmation & {
  key: string;
  /** The identity of the skill's code. */
  identity?: string;
  /** In a durable run, the checkpoint to write when the person confirms. */
  place?: { scope: string; unit: string; name: string };
};

/** An outermost call that waits for a person. */
export interface ParkedCall {
  id: string;
  caller: string;
  workspace: string;
  /** Where the call's relative paths start. By default, the workspace. */
  cwd?: string;
  parkedAt: string;
  /** The transport. `door` is the stored key. */
  door: Transport;
  reference: string;
  input: unknown;
  /** The folder of the files that came with the call. */
  uploads?: string;
  dryRun?: boolean;
  deny?: readonly string[];
  idempotencyKey: string;
  /** The call that needs the confirmation. It may be a nested one. */
  awaited: AwaitedConfirmation;
  /** The keys of confirmations already given. The call restarts from the top, so it needs them again before `awaited`. */
  confirmed: string[];
  /** The variables whose values may have been taken out of the input. */
  hidden: string[];
  /** Set once the run has been continued, so that its id alone no longer says which call is meant. */
  hasContinued?: boolean;
  /** Why the call is still parked although a person confirmed it. */
  reason?: string;
}

/**
 * An id for the exact call that a run waits on. It changes with the skill's code, the input and the call's position in
 * the run.
 */
export function callIdOf({ id, awaited, confirmed }: ParkedCall): string {
  return sha256(JSON.stringify([id, awaited.key, awaited.place, confirmed.length])).slice(0, 16);
}

/** The call as a person sees it, with the id that confirms this call and no other. */
export function shownCall(parked: ParkedCall): Confirmation & { key: string; call: string; reason?: string } {
  const { skill, input, abilities, key } = parked.awaited;
  return { skill, input, abilities, key, call: callIdOf(parked), reason: parked.reason };
}

/** Only what a list shows is stored in the clear, since an input may hold credentials. */
export function storeParked(database: Database, parked: ParkedCall): void {
  const { id, caller, parkedAt, awaited } = parked;
  const whole = database.encryption.encrypt(JSON.stringify(parked));
  const json = JSON.stringify({ parkedAt, awaited: { skill: awaited.skill }, whole });
  database.transaction(() => {
    database.run("DELETE FROM parked WHERE expires_at <= ?", database.trustedNow());
    const sql = "SELECT count(*) AS calls, total(size) AS bytes FROM parked WHERE caller = ? AND id != ?";
    const { calls = 0, bytes = 0 } = database.get<{ calls: number; bytes: number }>(sql, caller, id) ?? {};
    if (calls >= MOST_FOR_EACH_CALLER.calls || bytes + json.length > MOST_FOR_EACH_CALLER.bytes) {
      throw new SkillcellError("quota_exceeded", "Too many calls already wait for a person's confirmation.", {
        hint: "`skillcell runs confirm` lists them.",
      });
    }
    const values = [id, caller, json.length, Date.parse(parkedAt) + KEEP_MS, json];
    database.run("INSERT OR REPLACE INTO parked VALUES (?, ?, ?, ?, ?)", ...values);
  });
}

export function findParked(database: Database, id: string): ParkedCall | undefined {
  const row = database.get<{ json: string }>("SELECT json FROM parked WHERE id = ? AND expires_at > ?", id, Date.now());
  const stored = row && JSON.parse(row.json);
  return stored?.whole ? JSON.parse(database.encryption.decrypt(stored.whole)) : stored;
}

export type ParkedSummary = Pick<ParkedCall, "id" | "caller" | "parkedAt"> & { skill: string };

/** The oldest first. */
export function listParked(database: Database, caller?: string): ParkedSummary[] {
  return database.all<ParkedSummary>(
    `SELECT id, caller, json ->> 'parkedAt' AS parkedAt, json ->> '$.awaited.skill' AS skill FROM parked
     WHERE expires_at > ? AND caller = coalesce(?, caller) ORDER BY id`,
    Date.now(),
    caller ?? null,
  );
}

/**
 * Removes a parked run. If two processes race, only one gets true. With a `call` id, a run that now waits on another
 * call stays.
 */
export function unpark(database: Database, id: string, call?: string): boolean {
  return database.transaction(() => {
    const parked = call === undefined ? undefined : findParked(database, id);
    if (call !== (parked && callIdOf(parked))) return false;
    return database.run("DELETE FROM parked WHERE id = ?", id) > 0;
  });
}

/** Returns the number removed. It reads first, so that it takes the write lock only when there is work to do. */
export function removeExpiredParked(database: Database, now: number): number {
  if (!database.get("SELECT 1 FROM parked WHERE expires_at <= ?", now)) return 0;
  return database.run("DELETE FROM parked WHERE expires_at <= ?", now);
}
