import type { EffectRecord } from "../contract/record.js";
import { isProcessAlive, thisProcess } from "../disk/process-identity.js";
import type { Database } from "../storage/database.js";
import { append, type HistoryEntry } from "./chain.js";

/* A run that is about to act on the outside is written here first, and moves to the chain when it ends. */

export function markLive(database: Database, entry: HistoryEntry): void {
  database.run(
    "INSERT OR REPLACE INTO live_runs (id, process, entry) VALUES (?, ?, ?)",
    entry.id,
    thisProcess(),
    JSON.stringify(entry),
  );
}

export function addLiveEffect(database: Database, id: string, effect: EffectRecord): void {
  database.run("INSERT INTO live_effects VALUES (?, ?)", id, JSON.stringify(effect));
}

export function dropLive(database: Database, id: string): void {
  database.run("DELETE FROM live_runs WHERE id = ?", id);
  database.run("DELETE FROM live_effects WHERE run = ?", id);
}

function withEffects(database: Database, json: string): HistoryEntry {
  const entry: HistoryEntry = JSON.parse(json);
  const rows = database.all<{ effect: string }>(
    "SELECT effect FROM live_effects WHERE run = ? ORDER BY rowid",
    entry.id,
  );
  const effects = rows.map(({ effect }) => JSON.parse(effect) as EffectRecord);
  return { ...entry, body: JSON.stringify({ ...JSON.parse(entry.body), effects }) };
}

/** Newest first. */
export function liveEntries(database: Database): HistoryEntry[] {
  return database
    .all<{ entry: string }>("SELECT entry FROM live_runs ORDER BY id DESC")
    .map(({ entry }) => withEffects(database, entry));
}

/** Chains the runs whose process has died, with the effects that they had begun. */
export function settleInterrupted(database: Database): void {
  const dead = database
    .all<{ process: string }>("SELECT DISTINCT process FROM live_runs")
    .filter(({ process }) => !isProcessAlive(process));
  for (const { process } of dead) {
    database.transaction(() => {
      const rows = database.all<{ entry: string }>(
        "SELECT entry FROM live_runs WHERE process = ? ORDER BY id DESC",
        process,
      );
      const entries = rows.map(
        ({ entry }): HistoryEntry => ({ ...withEffects(database, entry), status: "interrupted" }),
      );
      append(database, entries);
      for (const { id } of entries) dropLive(database, id);
    });
  }
}
