import { SkillcellError } from "../contract/errors.js";
import type { Database } from "../storage/database.js";
import type { Filter } from "../storage/history-search.js";
import { type HistoryColumns, HistoryTable } from "../storage/history-table.js";
import { type Block, SummaryTable } from "../storage/summary-table.js";
import { outcomeOfEntry, skillNameOf, type Tally, TallySums, tallyOf, tallyOfRow } from "./tally.js";

/*
 * Statistics read summaries, so that their cost hardly grows with the history. The records form a tree of blocks: 1,024
 * records, 16 such blocks, and 16 of those. A full block gets a summary, which is a list of tallies. A query takes the
 * largest blocks that lie wholly inside its time range, and reads single records only at the range's edges and at the
 * end of the history. Counts and costs are therefore exact, and only durations are rounded.
 *
 * A prune, or another try of a run, removes the summaries that it makes wrong. The next reader builds them again, as it
 * does for a history from before there were summaries.
 */

const BLOCK_SIZE = 1024;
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

function store(table: SummaryTable, block: Block, sums: TallySums, epoch: number): void {
  const bySkill = new Map<string, Tally[]>();
  for (const tally of sums.tallies()) {
    const name = skillNameOf(tally.skill);
    bySkill.get(name)?.push(tally) ?? bySkill.set(name, [tally]);
  }
  table.store(block, new Map(Array.from(bySkill, ([name, own]) => [name, JSON.stringify(own)])), epoch);
}

/** Summarizes a full block. A block with parts is left alone until each part that still has records has its summary. */
function summarize(database: Database, block: Block): void {
  const table = new SummaryTable(database);
  const epoch = table.epoch();
  const oldest = new HistoryTable(database).oldestSeq() ?? 0;
  const parts = partsOf(block).flatMap((part) => (part.last < oldest ? [] : [storedTallies(table, part)]));
  if (parts.includes(undefined)) return;
  const sums = new TallySums();
  for (const tally of parts.length > 0 ? (parts.flat() as Tally[]) : table.runs(block).map(tallyOfRow)) sums.add(tally);
  store(table, block, sums, epoch);
}

/** A batch of records that has just been added to the chain. */
interface Written {
  entries: (HistoryColumns & { context: { hash: string }; body: string; mayBeRetry?: true })[];
  first: number;
  /** The chain's head before the batch, and after it. */
  hashes: { before: string; after: string };
}

/**
 * The sums of the unfilled block, while this connection has written all of it. They save reading the block back. The hash
 * shows whether another process has written since, or the last batch was rolled back.
 */
const OPEN_BLOCKS = new WeakMap<Database, { sums: TallySums; hash: string }>();

/** Summarizes the blocks that a batch has filled. Call this within the batch's transaction. */
export function summarizeWritten(database: Database, { entries, first, hashes }: Written): void {
  const open = OPEN_BLOCKS.get(database);
  // Another try or a prune changes what earlier records count for.
  const onlyAdds = entries.every(({ kind, mayBeRetry }) => kind !== "prune" && !mayBeRetry);
  let sums = onlyAdds && open?.hash === hashes.before ? open.sums : undefined;
  OPEN_BLOCKS.delete(database);
  entries.forEach((entry, at) => {
    const seq = first + at;
    if (seq % BLOCK_SIZE === 1) sums = onlyAdds ? new TallySums() : undefined;
    if (entry.kind === "run" && entry.door !== "test" && entry.door !== "replay")
      sums?.add(tallyOf(entry, seq, entry.context.hash, entry.parent !== null, outcomeOfEntry(entry)));
    if (seq % BLOCK_SIZE === 0) summarizeFilled(database, seq, sums);
  });
  if (sums) OPEN_BLOCKS.set(database, { sums, hash: hashes.after });
}

function summarizeFilled(database: Database, last: number, sums: TallySums | undefined): void {
  const table = new SummaryTable(database);
  for (const size of SIZES.filter((each) => last % each === 0)) {
    const block = { first: last - size + 1, last };
    if (sums && size === BLOCK_SIZE) store(table, block, sums, table.epoch());
    else summarize(database, block);
  }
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
      return parts.length > 0 ? parts.flatMap(visit) : passing(table.runs(block, skill).map(tallyOfRow));
    }
    return blocksIn(range, SIZES[2]).flatMap(visit);
  });
}
