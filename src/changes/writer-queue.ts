import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DEFAULT_LIMITS } from "../contract/limits.js";
import { unlessSystemError } from "../disk/file-errors.js";
import { writeAtomically } from "../disk/files.js";
import { exclusively } from "../disk/mutex.js";
import { isInside, statOf } from "../disk/paths.js";
import { isOnePipeline, ownPipeEnds, type PipeEnds } from "../disk/pipelines.js";
import { isProcessAlive, machineId, thisProcess } from "../disk/process-identity.js";
import { removeTree } from "../disk/transaction/entries.js";

/*
 * Two programs that write directly to one folder can overwrite each other's changes, and nothing shows afterwards which
 * of them wrote a file. So their calls run one after another, in the order of their arrival, across processes.
 *
 * Each call has a ticket, which is a folder in the home folder. A call does not wait for its own caller, nor for another
 * stage of its shell pipeline, since either would deadlock. It waits for any other call only until that one has run for a
 * set time. From then on `overwrites.ts` watches over the two.
 */

/** A call under the default time limit is always waited for. A command may be a server, or wait for its user. */
const EXCLUSIVE_MS = { call: DEFAULT_LIMITS.timeout + 5000, command: 10_000 };
/** A waiting call touches its ticket at each poll. One that has stopped, as after Ctrl-Z, holds up nobody. */
const SILENT_MS = 10_000;
const POLL_MS = { least: 5, forEachAhead: 10, most: 250 };

export interface Writer {
  /** The ids of the outermost run, of each call below it, and last of the run itself. */
  runs: string[];
  /** The paths that the call may write. */
  roots: string[];
  isCommand: boolean;
  /** Identifies the jail. A warm program that serves several calls at once orders their writes itself. */
  jail?: string;
}

export interface Ticket extends Writer {
  folder: string;
  number: number;
  owner: string;
  pipes?: PipeEnds;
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

type Party = Pick<Ticket, "runs" | "roots" | "jail" | "pipes">;

/** Whether two calls work together by design, so that neither may wait for the other. */
function cooperates(a: Party, b: Party): boolean {
  if (a.runs.includes(b.runs.at(-1) ?? "") || b.runs.includes(a.runs.at(-1) ?? "")) return true;
  if (a.jail !== undefined && a.jail === b.jail) return true;
  return a.pipes !== undefined && b.pipes !== undefined && isOnePipeline(a.pipes, b.pipes);
}

/** The running calls that write directly where `party` writes, and do not work together with it. */
export function rivalsOf(home: string, party: Party): Ticket[] {
  return ticketsIn(home).filter(
    (other) => other.startedMs !== undefined && overlaps(party, other) && !cooperates(party, other),
  );
}

function countAhead(home: string, own: Ticket): number {
  const others = ticketsIn(home).filter((other) => other.folder !== own.folder && overlaps(own, other));
  const partners = others.filter((other) => cooperates(own, other));
  const running = partners.filter(({ startedMs }) => startedMs !== undefined);
  return others.filter((other) => {
    if (partners.includes(other)) return false;
    if (other.startedMs !== undefined)
      return Math.abs(Date.now() - other.startedMs) < EXCLUSIVE_MS[other.isCommand ? "command" : "call"];
    // Those who wait for a running partner of this call would wait for this call too, so it passes them.
    if (!running.every((partner) => cooperates(partner, other))) return false;
    return other.number < own.number && Date.now() - (statOf(other.folder)?.mtimeMs ?? 0) < SILENT_MS;
  }).length;
}

function store(ticket: Ticket): void {
  writeAtomically(ticketFile(ticket.folder), JSON.stringify(ticket));
}

/** Waits until a call may write. The caller removes the ticket's folder when the call ends. */
export async function waitToWrite(
  home: string,
  writer: Writer,
  signal: AbortSignal,
): Promise<Ticket & { hasWaited: boolean }> {
  const folder = join(queueOf(home), randomUUID());
  const pipes = writer.isCommand ? ownPipeEnds() : undefined;
  const own: Ticket = { ...writer, folder, number: 0, owner: thisProcess(), pipes };
  const startIfFree = (): boolean => {
    if (countAhead(home, own) === 0) own.startedMs = Date.now();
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
    while (own.startedMs === undefined) {
      const ahead = countAhead(home, own);
      if (ahead === 0 && (await locked(startIfFree))) break;
      await sleep(Math.min(POLL_MS.most, POLL_MS.least + ahead * POLL_MS.forEachAhead));
      signal.throwIfAborted();
      utimesSync(folder, new Date(), new Date());
    }
    return { ...own, hasWaited: !isFree };
  } catch (error) {
    removeTree(folder);
    throw error;
  }
}
