import type { EffectRecord } from "../contract/record.js";
import type { Database } from "../storage/database.js";
import { LiveTable } from "../storage/live-table.js";
import { append, type HistoryEntry } from "./chain.js";

/* A run is written to the live table before its first outside effect, and moves to the chain when it ends. */

function withEffects(table: LiveTable, json: string): HistoryEntry {
  const entry: HistoryEntry = JSON.parse(json);
  const effects = table.effects(entry.id).map((effect) => JSON.parse(effect) as EffectRecord);
  return { ...entry, body: JSON.stringify({ ...JSON.parse(entry.body), effects }) };
}

/** The runs in progress, newest first. */
export function liveEntries(database: Database): HistoryEntry[] {
  const table = new LiveTable(database);
  return table.entries().map((json) => withEffects(table, json));
}

/** Records the runs of dead processes as `interrupted`, with the effects that they had begun. */
export function settleInterrupted(database: Database): void {
  const table = new LiveTable(database);
  for (const process of table.processes().filter((each) => !database.presence.isAlive(each))) {
    database.transaction(() => {
      const entries = table
        .entriesOf(process)
        .map((json): HistoryEntry => ({ ...withEffects(table, json), status: "interrupted", mayBeRetry: true }));
      append(database, entries);
      for (const { id } of entries) table.remove(id);
    });
  }
}
