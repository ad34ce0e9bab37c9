import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SkillcellError } from "../contract/errors.js";
import { DEFAULT_LIMITS } from "../contract/limits.js";
import { unlessSystemError } from "../disk/file-errors.js";
import { writeAtomically } from "../disk/files.js";
import { exclusively } from "../disk/mutex.js";
import { isInside, statOf } from "../disk/paths.js";
import { isOnePipeline, isPiped } from "../disk/pipelines.js";
import { isProcessAlive, machineId, thisProcess } from "../disk/process-identity.js";
import { removeTree } from "../disk/transaction/entries.js";

/*
 * Two programs that write directly to one folder can overwrite each other's changes, and nothing shows afterwards which
 * of them wrote a file. So their calls run one after another, in the order of their arrival, across processes.
 *
 * Each call has a ticket, which is a folder in the home folder. A call does not wait for its own caller, nor for another
 * stage of its shell pipeline, since either would deadlock. It never runs beside any other call: it waits, or gives up.
 */

/** A waiting call touches its ticket at each poll. One that has stopped, as after Ctrl-Z, holds up nobody. */
const SILENT_MS = 10_000;
/** A wait is reported after this long. */
const QUIET_MS = 2000;
/** Beyond its time limit, a call needs time to start, and to compare the folders afterwards. */
const OVERHEAD_MS = 15_000;
const POLL_MS = { least: 5, forEachAhead: 10, most: 250 };

export interface Writer {
  /** The ids of the outermost run, of each call below it, and last of the run itself. */
  runs: string[];
  /** The paths that the call may write. */
  roots: string[];
  skill: string;
  isCommand: boolean;
  /** Identifies the jail. A warm program that serves several calls at once orders their writes itself. */
  jail?: string;
}

export interface Ticket extends Writer {
  folder: string;
  number: number;
  owner: string;
  /** The process id of a command whose standard input or output is a pipe. */
  pipedPid?: number;
  /** Absent while the call waits. */
  startedMs?: number;
}

/** Only this machine's processes can be checked, so each machine that shares a home folder has a queue of its own. */
const queueOf = (home: string): string => join(home, "locks", `writers-${machineId()}`);
const ticketFile = (folder: string): string => join(folder, "ticket.json");

/** Lists the live tickets, and removes those of dead processes. */
function ticketsIn(home: string): Ticket[] {
  const queue = queueOf(home);
  return (statOf(queue) ? readdirSync(queue) : []).flatMap((name) => {
    const folder = join(queue, name);
    const text = unlessSystemError(() => readFileSync(ticketFile(folder), "utf8"));
    const ticket: Ticket | undefined = text && JSON.parse(text);
    if (!ticket || isProcessAlive(ticket.owner)) return ticket ? [{ ...ticket, folder }] : [];
    unlessSystemError(() => removeTree(folder));
    return [];
  });
}

const overlaps = (a: Pick<Writer, "roots">, b: Pick<Writer, "roots">): boolean =>
  a.roots.some((one) => b.roots.some((other) => isInside(one, other) || isInside(other, one)));

type Party = Pick<Ticket, "runs" | "roots" | "jail" | "pipedPid">;

/** Whether two calls work together by design, so that neither may wait for the other. */
function cooperates(a: Party, b: Party): boolean {
  if (a.runs.includes(b.runs.at(-1) ?? "") || b.runs.includes(a.runs.at(-1) ?? "")) return true;
  if (a.jail !== undefined && a.jail === b.jail) return true;
  return a.pipedPid !== undefined && b.pipedPid !== undefined && isOnePipeline(a.pipedPid, b.pipedPid);
}

/** The running calls that write directly where `party` writes, and do not work together with it. */
export function rivalsOf(home: string, party: Party): Ticket[] {
  return ticketsIn(home).filter(
    (other) => other.startedMs !== undefined && overlaps(party, other) && !cooperates(party, other),
  );
}

function ticketsAhead(home: string, own: Ticket): Ticket[] {
  const others = ticketsIn(home).filter((other) => other.folder !== own.folder && overlaps(own, other));
  const partners = others.filter((other) => cooperates(own, other));
  const running = partners.filter(({ startedMs }) => startedMs !== undefined);
  return others.filter((other) => {
    if (partners.includes(other)) return false;
    if (other.startedMs !== undefined) return true;
    // Those who wait for a running partner of this call would wait for this call too, so it passes them.
    if (!running.every((partner) => cooperates(partner, other))) return false;
    return other.number < own.number && Date.now() - (statOf(other.folder)?.mtimeMs ?? 0) < SILENT_MS;
  });
}

function store(ticket: Ticket): void {
  writeAtomically(ticketFile(ticket.folder), JSON.stringify(ticket));
}

/**
 * Waits until a call may write. The caller removes the ticket's folder when the call ends. At each poll, `onBlocked` gets the
 * running call that has been in the way for longest, and throws to give up.
 */
export async function waitToWrite(
  home: string,
  writer: Writer,
  signal: AbortSignal,
  onBlocked: (by: Writer, forMs: number) => void,
): Promise<Ticket & { hasWaited: boolean }> {
  const folder = join(queueOf(home), randomUUID());
  const pipedPid = writer.isCommand && isPiped() ? process.pid : undefined;
  const own: Ticket = { ...writer, folder, number: 0, owner: thisProcess(), pipedPid };
  const startIfFree = (): boolean => {
    if (ticketsAhead(home, own).length === 0) own.startedMs = Date.now();
    store(own);
    return own.startedMs !== undefined;
  };
  const locked = (work: () => boolean) => exclusively(`${queueOf(home)}.lock`, work);
  try {
    const isFree = await locked(() => {
      own.number = 1 + Math.max(0, ...ticketsIn(home).map(({ number }) => number));
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      return startIfFree();
    });
    let blocked: { by: Ticket; since: number } | undefined;
    while (own.startedMs === undefined) {
      const ahead = ticketsAhead(home, own);
      if (ahead.length === 0 && (await locked(startIfFree))) break;
      const running = ahead.filter(({ startedMs }) => startedMs !== undefined);
      if (!running.some(({ folder }) => folder === blocked?.by.folder))
        blocked = running[0] && { by: running[0], since: performance.now() };
      if (blocked) onBlocked(blocked.by, performance.now() - blocked.since);
      await sleep(Math.min(POLL_MS.most, POLL_MS.least + ahead.length * POLL_MS.forEachAhead));
      signal.throwIfAborted();
      utimesSync(folder, new Date(), new Date());
    }
    return { ...own, hasWaited: !isFree };
  } catch (error) {
    removeTree(folder);
    throw error;
  }
}

/**
 * Returns an `onBlocked` that reports a long wait once. It gives up when one call has been in the way for longer than the waiting
 * call's own time limit, or the default one. So calls of one skill always outwait each other. A remote caller is told no names.
 */
export function watchWait(timeoutMs: number, isRemote: boolean, warn: (message: string) => void) {
  const patienceMs = Math.max(timeoutMs, DEFAULT_LIMITS.timeout) + OVERHEAD_MS;
  let hasWarned = false;
  return ({ skill, runs }: Writer, forMs: number): void => {
    if (forMs < QUIET_MS) return;
    const other = `${isRemote ? "another call" : `\`${skill}\` (run ${runs.at(-1)})`}, which writes directly to the same files`;
    const wayOut = isRemote
      ? ""
      : ` To let that skill run beside others: \`skillcell approve ${skill} --writes direct\``;
    if (forMs > patienceMs) {
      throw new SkillcellError("conflict", `The program did not run. It waited too long for ${other}.`, {
        hint: `Try again when that call has ended.${wayOut}`,
        retryable: true,
      });
    }
    if (!hasWarned) warn(`Waiting for ${other}.${wayOut}`);
    hasWarned = true;
  };
}
