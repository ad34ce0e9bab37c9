import { SkillcellError } from "../contract/errors.js";
import { failedStepOf } from "../contract/failed-call.js";
import type { RunRecord, RunSummary } from "../contract/record.js";
import type { Database } from "../storage/database.js";
import { type Filter, HistorySearch, matches } from "../storage/history-search.js";
import { type HistoryRow, HistoryTable } from "../storage/history-table.js";
import { CredentialRedactor } from "./credentials.js";
import { liveEntries } from "./live.js";
import { isUnredacted, redacted, redactorFor } from "./older-records.js";
import { contextReader, recordOf, summaryOf } from "./rows.js";

/** A tree shows no more than this many calls, and then the calls that made it fail. */
const MAX_TREE = 2000;

type RecordForm = "redacted" | "as stored";

export interface RunPage {
  runs: RunSummary[];
  /** Pass this as `before` to get the next page. */
  next?: number;
}

/** What is stored beside a run's record. */
interface StoredPayload {
  input?: unknown;
  output?: unknown;
  hasJournal: boolean;
  note?: string;
}

export type RunTree = RunRecord & StoredPayload & { calls: RunTree[]; callsLeftOut?: true };

/** A run, and then each call under it. */
export const withNested = (run: RunTree): RunTree[] => [run, ...run.calls.flatMap(withNested)];

export const ORDERS = ["ended", "started"] as const;

/** Lists runs in progress, and then ended runs, newest first. A resumed run appears once, in its latest state. */
export function listRuns(
  database: Database,
  filter: Filter,
  limit = 50,
  before?: number,
  order: (typeof ORDERS)[number] = "ended",
): RunPage {
  const live =
    before === undefined
      ? liveEntries(database)
          .filter((entry) => matches(entry, filter))
          .slice(0, limit)
      : [];
  const [search, room] = [new HistorySearch(database, filter), limit - live.length + 1];
  const bound = before ?? Number.MAX_SAFE_INTEGER;
  const rows = order === "started" ? search.runsByStart(bound, room) : search.runs(bound, room);
  const more = rows.length + live.length > limit ? rows.pop() : undefined;
  return { runs: [...live, ...rows].map(summaryOf), next: more && more.seq + 1 };
}

export function noSuchRun(id: string): SkillcellError {
  const message =
    id === "last" ? "No run is recorded, other than tests and replays." : `There is no run \`${id.slice(0, 60)}\`.`;
  return new SkillcellError("not_found", message, {
    hint: "`skillcell runs list` shows the runs that are kept.",
  });
}

function payloadOf(table: HistoryTable, seq: number): StoredPayload {
  const row = table.payload(seq);
  const parsed = (json: string | null | undefined) => (json ? JSON.parse(json) : undefined);
  return {
    input: parsed(row?.input),
    output: parsed(row?.output),
    hasJournal: row?.journaled === 1,
    note: row?.note ?? undefined,
  };
}

/**
 * Finds a run with its nested calls. `last` means the newest outermost run. A resumed run appears in its latest state.
 * Only a replay asks for a record `as stored`, which may hold credentials if an older release wrote it.
 */
export function findRun(database: Database, id: string, form: RecordForm = "redacted"): RunTree | undefined {
  const table = new HistoryTable(database);
  const contextAt = contextReader(database);
  const live = liveEntries(database).map((entry) => ({
    ...recordOf(entry, JSON.parse(entry.context.json)),
    hasJournal: false,
  }));
  // Nested calls pass values on, so the whole tree shares what is learned.
  const redactor = new CredentialRedactor();
  function read(row: HistoryRow): RunRecord & StoredPayload {
    const stored = { ...recordOf(row, contextAt(row.context)), ...payloadOf(table, row.seq) };
    if (form === "as stored" || !isUnredacted(stored)) return stored;
    return redacted(stored, redactorFor(table, row.seq, row.id, redactor));
  }
  const row = id === "last" ? table.lastRun() : table.findRun(id);
  const found = live.find((each) => each.id === (row?.id ?? id)) ?? (row && read(row));
  const nodes: RunTree[] = found ? [{ ...found, calls: [] }] : [];
  for (const node of nodes) {
    const room = Math.max(0, MAX_TREE - nodes.length);
    const rows = table.children(node.id, room + 1);
    const shown = rows.slice(0, room);
    if (rows.length > room) {
      node.callsLeftOut = true;
      const cause = node.error && table.failedChild(node.id, failedStepOf(node.error) ?? null);
      if (cause && !shown.some(({ seq }) => seq === cause.seq)) shown.push(cause);
    }
    const children = [...shown.map(read), ...live.filter(({ parent }) => parent === node.id)];
    node.calls = children
      .map((child) => ({ ...child, calls: [] }))
      .sort((a, b) => a.startedAt.localeCompare(b.startedAt));
    nodes.push(...node.calls);
  }
  return nodes[0];
}

export function getRun(database: Database, id: string, form?: RecordForm): RunTree {
  const run = findRun(database, id, form);
  if (run) return run;
  throw noSuchRun(id);
}

/** Finds a run whose input was stored, or throws. The id of a replay leads to the run that was replayed. */
export function getRunWithInput(database: Database, id: string, form?: RecordForm): RunTree {
  const named = getRun(database, id, form);
  const run = named.replayOf ? getRun(database, named.replayOf, form) : named;
  if (run.input !== undefined) return run;
  throw new SkillcellError("not_found", `The input of this run was not kept. ${run.note ?? ""}`.trim(), {
    hint: "A failed run keeps it. To keep it for any run, add `--record`, or set `history.payloads: all`.",
  });
}

/** The newest outermost run, whether it has ended or not. Ids sort by time. */
export function newestRunId(database: Database): string {
  const ids = [liveEntries(database).find(({ parent }) => !parent)?.id, new HistoryTable(database).lastRun()?.id];
  const newest = ids
    .filter((id) => id !== undefined)
    .sort()
    .at(-1);
  if (newest) return newest;
  throw noSuchRun("last");
}

export function storedJournal(database: Database, id: string): string | undefined {
  return new HistoryTable(database).journal(id);
}
