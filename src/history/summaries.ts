import { SkillcellError } from "../contract/errors.js";
import type { Database } from "../storage/database.js";
import type { Filter } from "../storage/history-search.js";
import { HistoryTable } from "../storage/history-table.js";
import { type Block, SummaryTable } from "../storage/summary-table.js";
import { condensed, skillNameOf, type Tally, tallyOf } from "./tally.js";

/*
 * Statistics read summaries, so that their cost hardly grows with the history. The records form a tree of blocks: 1,024
 * records, 16 such blocks, and 16 of those. A full block gets a summary, which is a list of tallies. A query takes the
 * largest blocks that lie wholly inside its time range, and reads single records only at the range's edges and at the
 * end of the history. Counts and costs are therefore exact, and only durations are rounded.
 *
 * A prune, or another try of a run, removes the summaries that it makes wrong. The next reader builds them again, as it
 * does for a history from before there were summaries.
 */

export const BLOCK_SIZE = 1024;
const FAN_OUT = 16;
const SIZES = [BLOCK_SIZE, BLOCK_SIZE * FAN_OUT, BLOCK_SIZE * FAN_OUT ** 2] as const;

/** The blocks of one size that hold some of a range. */
function blocksIn({ first, last }: Block, size: number): Block[] {
  const blocks = [];
  for (let start = first - ((first - 1) % size); start <= last; start += size)
    blocks.push({ first: start, last: start + size - 1 });
  return blocks;
}

function partsOf(block: Block): Block[] {
  const size = block.last - block.first + 1;
  return size > BLOCK_SIZE ? blocksIn(block, size / FAN_OUT) : [];
}

function storedTallies(table: SummaryTable, block: Block, skill?: string): Tally[] | undefined {
  const rows = table.read(block, skill);
  return rows.length > 0 ? rows.flatMap((json) => JSON.parse(json) as Tally[]) : undefined;
}

/** Summarizes a full block. A block with parts is left alone until each part that still has records has its summary. */
function summarize(database: Database, block: Block): void {
  const table = new SummaryTable(database);
  const epoch = table.epoch();
  const oldest = new HistoryTable(database).oldestSeq() ?? 0;
  const parts = partsOf(block).flatMap((part) => (part.last < oldest ? [] : [storedTallies(table, part)]));
  if (parts.includes(undefined)) return;
  const bySkill = new Map<string, Tally[]>();
  for (const tally of condensed(parts.length > 0 ? (parts.flat() as Tally[]) : table.runs(block).map(tallyOf))) {
    const name = skillNameOf(tally.skill);
    bySkill.get(name)?.push(tally) ?? bySkill.set(name, [tally]);
  }
  table.store(block, new Map(Array.from(bySkill, ([name, own]) => [name, JSON.stringify(own)])), epoch);
}

/** Summarizes the blocks that some new records have filled. Most batches fill none. */
export function summarizeWritten(database: Database, written: Block): void {
  if (written.last < written.first) return;
  for (const size of SIZES)
    for (const block of blocksIn(written, size)) if (block.last <= written.last) summarize(database, block);
}

/** Builds every missing summary. If they cannot be stored, as on a full disk, the records still give the figures. */
export function summarizeMissing(database: Database): void {
  const [history, table] = [new HistoryTable(database), new SummaryTable(database)];
  const kept = { first: history.oldestSeq() ?? 1, last: history.head().seq };
  function complete(block: Block): void {
    if (block.last < kept.first || block.first > kept.last || table.has(block)) return;
    partsOf(block).forEach(complete);
    if (block.last <= kept.last) summarize(database, block);
  }
  try {
    blocksIn(kept, SIZES[2]).forEach(complete);
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
  }
}

function isNamed({ skill }: Tally, wanted: string): boolean {
  return wanted.includes(":") ? skill === wanted : skillNameOf(skill) === wanted;
}

/** Whether a tally has any run that passes a filter. */
function overlaps(tally: Tally, filter: Filter): boolean {
  const { skill, caller = tally.caller, status = tally.status, code = tally.code } = filter;
  return (
    (skill === undefined || isNamed(tally, skill)) &&
    tally.caller === caller &&
    tally.status === status &&
    tally.code === code &&
    !(filter.top && tally.isNested) &&
    !(filter.isWaiting && tally.outcome !== "unconfirmed") &&
    tally.to >= (filter.since ?? 0) &&
    tally.from < (filter.until ?? Number.POSITIVE_INFINITY)
  );
}

/** Adds up the runs that pass a filter. With `periodMs`, all the runs of a tally started in the same period since 1970. */
export function talliesOf(database: Database, filter: Filter, periodMs = Number.POSITIVE_INFINITY): Tally[] {
  const [history, table] = [new HistoryTable(database), new SummaryTable(database)];
  const { since = 0, until = Number.POSITIVE_INFINITY } = filter;
  const skill = filter.skill === undefined ? undefined : skillNameOf(filter.skill);
  const isWhole = ({ from, to }: Tally) =>
    from >= since && to < until && Math.floor(from / periodMs) === Math.floor(to / periodMs);
  const passing = (tallies: Tally[]) => tallies.filter((tally) => overlaps(tally, filter));
  return database.snapshot(() => {
    // A run is written after it starts, so no record that was written before `since` can pass.
    const first = history.lastWhere(({ written_at }) => written_at < since) + 1;
    const range = { first: Math.max(first, history.oldestSeq() ?? 1), last: history.head().seq };
    function visit(block: Block): Tally[] {
      if (block.last < range.first || block.first > range.last) return [];
      const stored = storedTallies(table, block, skill);
      const tallies = stored && passing(stored);
      if (tallies?.every(isWhole)) return tallies;
      const parts = partsOf(block);
      return parts.length > 0 ? parts.flatMap(visit) : passing(table.runs(block, skill).map(tallyOf));
    }
    return blocksIn(range, SIZES[2]).flatMap(visit);
  });
}
