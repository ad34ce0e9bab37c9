import { SkillcellError } from "../contract/errors.js";
import type { Transport } from "../contract/record.js";
import type { Confirmation } from "../contract/result.js";
import { MB } from "../contract/units.js";
import { sha256 } from "../disk/files.js";
import type { Database } from "./database.js";

const KEEP_MS = 7 * 86_400_000;
const MOST_FOR_EACH_CALLER = { calls: 1000, bytes: 256 * MB };

/** A confirmation that nobody was there to give. Its key covers the skill's name, its code and the input. */
export type AwaitedConfirmation = Confirmation & {
  key: string;
  /** The identity of the skill's code. */
  identity?: string;
  /** In a durable run, the checkpoint that a yes becomes. */
  place?: { scope: string; unit: string; name: string };
};

/** An outermost call that waits for a person. */
export interface ParkedCall {
  id: string;
  caller: string;
  workspace: string;
  /** Where its relative paths start. By default, the workspace. */
  cwd?: string;
  parkedAt: string;
  door: Transport;
  reference: string;
  input: unknown;
  dryRun?: boolean;
  deny?: readonly string[];
  idempotencyKey: string;
  /** What needs the confirmation, which may be a skill that this one calls. */
  awaited: AwaitedConfirmation;
  /** The keys of the confirmations that it will come to again before that one. */
  confirmed: string[];
  /** The variables whose values may have been taken out of the input. */
  hidden: string[];
  /** Why it still waits after a person said yes. */
  reason?: string;
}

/** Names the one call that a run waits on. It changes with the skill's code, the input and the call's place in the run. */
export function callIdOf({ id, awaited, confirmed }: ParkedCall): string {
  return sha256(JSON.stringify([id, awaited.key, awaited.place, confirmed.length])).slice(0, 16);
}

/** What a person is shown, with the id by which to confirm exactly that. */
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
    database.run("DELETE FROM parked WHERE expires_at <= ?", Date.now());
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
    ...[Date.now(), caller ?? null],
  );
}

/** Of two who ask for one call, only one gets true. Given the id of a `call`, it leaves a run that now waits on another. */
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
