import { SkillcellError } from "../contract/errors.js";
import type { RunRecord } from "../contract/record.js";
import type { Database, SqlValue } from "../storage/database.js";
import { COLUMNS, digestText, headOf, linkHash } from "./chain.js";
import { type Filter, whereOf } from "./filter.js";
import { contextReader, type HistoryRow, recordOf, SELECTED } from "./rows.js";

const PAGE = 2000;

export type AuditLine = Partial<Omit<RunRecord, "kind">> & {
  seq: number;
  event: HistoryRow["kind"];
  user: string;
  host: string;
  hash: string;
};

/** Every link that the filter matches, oldest first, a page at a time. */
export function* auditLines(database: Database, filter: Filter): Generator<AuditLine> {
  const [where, ...values] = whereOf(database, filter);
  const contextAt = contextReader(database);
  const sql = `SELECT ${SELECTED}, hash FROM history WHERE seq > ? AND ${where} ORDER BY seq LIMIT ${PAGE}`;
  for (let after = 0, count = PAGE; count === PAGE; ) {
    const rows = database.all<HistoryRow & { hash: string }>(sql, after, ...values);
    for (const row of rows) {
      const { logs: _logs, environment, ...record } = recordOf(row, contextAt(row.context));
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

export interface Verification {
  records: number;
  /** The hash of the last link. Kept elsewhere, it lets a later check prove all up to here. */
  head: string;
  /** The links that pruning has removed. */
  pruned: number;
}

function broken(message: string, seq: number): SkillcellError {
  return new SkillcellError("integrity", `The audit chain is broken: ${message}.`, {
    hint: "Something other than Skillcell changed the database.",
    details: { seq },
  });
}

/** Where the chain starts, by the newest prune's own word. That link is checked like any other. */
function startOf(database: Database): { through: number; anchor: string } {
  const last = database.get<{ body: string }>(
    "SELECT body FROM history WHERE kind = 'prune' AND json_valid(body) ORDER BY seq DESC LIMIT 1",
  );
  return last ? JSON.parse(last.body) : { through: 0, anchor: "" };
}

/** Throws `integrity` at the first edit or gap. With `known`, that hash must be a link of the chain. */
export function verifyChain(database: Database, known?: string): Verification {
  return database.snapshot(() => {
    const { through, anchor } = startOf(database);
    const contexts = database.all<{ hash: string; json: string }>("SELECT hash, json FROM contexts");
    const whole = new Set(
      contexts.filter(({ hash, json }) => digestText(json).slice(0, 32) === hash).map(({ hash }) => hash),
    );
    let [seq, before, isKnown] = [through, anchor, known === undefined || known === anchor];
    for (let after = -Number.MAX_SAFE_INTEGER, count = PAGE; count === PAGE; after = seq) {
      const rows = database.all<Record<string, SqlValue>>(
        `SELECT ${COLUMNS}, hash FROM history WHERE seq > ? ORDER BY seq LIMIT ${PAGE}`,
        after,
      );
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
    const head = headOf(database);
    if (head.seq !== seq || head.hash !== before) throw broken(`the records after ${seq} are missing`, seq + 1);
    if (!isKnown)
      throw broken(`no record has the hash \`${known}\`, so it was rewritten, or pruned past that one`, seq);
    return { records: seq - through, head: before, pruned: through };
  });
}
