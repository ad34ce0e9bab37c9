import { type Failure, SkillcellError, toFailure } from "../contract/errors.js";
import type { Door } from "../contract/record.js";
import { MB } from "../contract/units.js";
import type { Database } from "../database/database.js";
import type { Call } from "./call.js";
import type { Confirmation } from "./options.js";

const KEEP_MS = 7 * 86_400_000;
const MOST_FOR_EACH_CALLER = { calls: 1000, bytes: 256 * MB };

/** A confirmation that nobody was there to give. Its key covers the skill's name, its code and the input. */
export type Awaited = Confirmation & {
  key: string;
  /** In a durable run, the checkpoint that a yes becomes. */
  place?: { scope: string; unit: string; name: string };
};

/** An outermost call that waits for a person. */
export interface Parked {
  id: string;
  caller: string;
  workspace: string;
  /** Where its relative paths start. By default, the workspace. */
  cwd?: string;
  parkedAt: string;
  door: Door;
  reference: string;
  input: unknown;
  dryRun?: boolean;
  deny?: readonly string[];
  idempotencyKey: string;
  /** What needs the confirmation, which may be a skill that this one calls. */
  awaited: Awaited;
  /** The keys of the confirmations that it will come to again before that one. */
  confirmed: string[];
  /** The variables whose values may have been taken out of the input. */
  hidden: string[];
}

/** Gives the call's failure, now with what a person needs to know. */
export function park(call: Call, input: unknown, awaited: Awaited, failure: Failure): Failure {
  const { host, run, reference, options, idempotencyKey } = call;
  const { caller = "", door = "api", dryRun, deny } = options;
  // A durable run goes on from its checkpoints. Any other call starts again.
  const again = call.durable ? { input: null, confirmed: [] } : { input, confirmed: call.confirmed };
  const parked: Parked = {
    ...{ id: run.id, caller, workspace: host.workspace, parkedAt: new Date().toISOString(), door, reference },
    ...{ ...again, cwd: call.cwd, dryRun, deny, idempotencyKey, awaited, hidden: host.history.redactor.names },
  };
  const json = JSON.stringify(host.history.redactor.value(parked));
  try {
    host.database.transaction(() => {
      host.database.run("DELETE FROM parked WHERE expires_at <= ?", Date.now());
      const sql = "SELECT count(*) AS calls, total(size) AS bytes FROM parked WHERE caller = ?";
      const { calls = 0, bytes = 0 } = host.database.get<{ calls: number; bytes: number }>(sql, caller) ?? {};
      if (calls >= MOST_FOR_EACH_CALLER.calls || bytes + json.length > MOST_FOR_EACH_CALLER.bytes) {
        throw new SkillcellError("quota_exceeded", "Too many calls already wait for a person's confirmation.", {
          hint: "`skillcell runs confirm` lists them.",
        });
      }
      const values = [run.id, caller, json.length, Date.now() + KEEP_MS, json];
      host.database.run("INSERT OR REPLACE INTO parked VALUES (?, ?, ?, ?, ?)", ...values);
    });
  } catch (error) {
    return toFailure(error);
  }
  const words = call.durable?.words ?? run.id;
  return {
    ...failure,
    hint: `It is parked. A person can run \`skillcell runs confirm ${words}\`, or drop it with \`skillcell runs cancel ${words}\`.`,
    details: { ...failure.details, runId: run.id },
  };
}

export function findParked(database: Database, id: string): Parked | undefined {
  const row = database.get<{ json: string }>("SELECT json FROM parked WHERE id = ? AND expires_at > ?", id, Date.now());
  return row && JSON.parse(row.json);
}

export type ParkedSummary = Pick<Parked, "id" | "caller" | "parkedAt"> & { skill: string };

/** The oldest first. */
export function listParked(database: Database, caller?: string): ParkedSummary[] {
  return database.all<ParkedSummary>(
    `SELECT id, caller, json ->> 'parkedAt' AS parkedAt, json ->> '$.awaited.skill' AS skill FROM parked
     WHERE expires_at > ? AND caller = coalesce(?, caller) ORDER BY id`,
    ...[Date.now(), caller ?? null],
  );
}

/** Of two who ask for one call, only one gets true. */
export function unpark(database: Database, id: string): boolean {
  return database.run("DELETE FROM parked WHERE id = ?", id) > 0;
}
