import { SkillcellError } from "../contract/errors.js";
import type { RunRecord } from "../contract/record.js";
import { sha256 } from "../disk/files.js";
import type { Database } from "../storage/database.js";
import { type Filter, HistorySearch } from "../storage/history-search.js";
import { type HistoryRow, HistoryTable } from "../storage/history-table.js";
import { linkHash } from "./chain.js";
import { isUnredacted, redacted, redactorFor } from "./older-records.js";
import { contextReader, recordOf } from "./rows.js";

const PAGE = 2000;

export type AuditLine = Partial<Omit<RunRecord, "kind">> & {
  seq: number;
  event: HistoryRow["kind"];
  user: string;
  host: string;
  hash: string;
};

/** Yields every record that the filter matches, oldest first. It reads one page at a time, to bound memory. */
export function* auditLines(database: Database, filter: Filter): Generator<AuditLine> {
  const search = new HistorySearch(database, filter);
  const table = new HistoryTable(database);
  const contextAt = contextReader(database);
  for (let after = 0, count = PAGE; count === PAGE; ) {
    const rows = search.records(after, PAGE);
    for (const row of rows) {
      const stored = recordOf(row, contextAt(row.context));
      const shown = isUnredacted(stored) ? redacted(stored, redactorFor(table, row.seq, row.id)) : stored;
      const { logs: _logs, environment, ...record } = shown;
      yield {
        seq: row.seq,
        event: row.kind,
        user: environment?.user,
        host: environment?.host,
        ...record,
        hash: row.hash,
      };
      after = row.seq;
    }
    count = rows.length;
  }
}

interface Verification {
  records: number;
  /** The hash of the newest record. If the user stores it elsewhere, a later check can prove that nothing up to here changed. */
  head: string;
  /** The number of records that pruning has removed. */
  pruned: number;
}

function broken(message: string, seq: number): SkillcellError {
  return new SkillcellError("integrity", `The audit chain is broken: ${message}.`, {
    hint: "Something other than Skillcell changed the database.",
    details: { seq },
  });
}

/** Where the chain starts, according to the newest prune record. That record is then verified like any other. */
function startOf(table: HistoryTable): { through: number; anchor: string } {
  const body = table.lastPruneBody();
  return body === undefined ? { through: 0, anchor: "" } : JSON.parse(body);
}

/** Throws `integrity` at the first edit or gap. If `known` is given, some record must have that hash. */
export function verifyChain(database: Database, known?: string): Verification {
  const table = new HistoryTable(database);
  return database.snapshot(() => {
    const { through, anchor } = startOf(table);
    const contexts = table.contexts();
    const whole = new Set(
      contexts.filter(({ hash, json }) => sha256(json).slice(0, 32) === hash).map(({ hash }) => hash),
    );
    let [seq, before, isKnown] = [through, anchor, known === undefined || known === anchor];
    for (let after = -Number.MAX_SAFE_INTEGER, count = PAGE; count === PAGE; after = seq) {
      const rows = table.hashedRows(after, PAGE);
      for (const { hash, ...row } of rows) {
        if (row.seq !== ++seq) throw broken(`record ${seq} is missing`, seq);
        before = linkHash(before, Object.values(row));
        if (before !== hash) throw broken(`record ${seq} was changed`, seq);
        if (!whole.has(row.context as string))
          throw broken(`the grant or the environment of record ${seq} was changed`, seq);
        isKnown ||= hash === known;
      }
      count = rows.length;
    }
    const head = table.head();
    if (head.seq !== seq || head.hash !== before) throw broken(`the records after ${seq} are missing`, seq + 1);
    if (!isKnown)
      throw broken(`no record has the hash \`${known}\`, so it was rewritten, or pruned past that one`, seq);
    return { records: seq - through, head: before, pruned: through };
  });
}
