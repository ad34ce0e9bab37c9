import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { systemCode } from "../../contract/errors.js";

/*
 * Node gives a child sockets, and Linux cannot open a socket by a name such as `/dev/stderr`, as many scripts do.
 * Node cannot make a pipe, so a shell does.
 */

/** A program's standard input, output and error. */
export interface Pipes {
  /** Descriptors for the program, which the host closes once that has started. */
  theirs: number[];
  ours: Socket[];
}

/**
 * One stage of a shell pipeline. It holds its input pipe on descriptor 5, prints its process id, and exits when the
 * shell's input closes.
 */
const STAGE = ' | { exec 5<&0; read id _ </proc/self/stat; echo "$id" >&4; read _ <&3; }';
/** Starting a shell costs far more than a pipe, so later batches make enough pipes for several jails. */
const BATCH = { first: 3, later: 24 };

/** The reading ends of pipes that were never used. */
const stock: number[] = [];
let batch = BATCH.first;
let restocking: Promise<boolean> | undefined;

async function restock(count: number): Promise<boolean> {
  const script = `exec 3<&0 4>&1; :${STAGE.repeat(count)}`;
  const maker = spawn("/bin/sh", ["-c", script], { env: {}, cwd: "/", stdio: ["pipe", "pipe", "ignore"] });
  let made = 0;
  try {
    await once(maker, "spawn");
    // A shell that could not start all of its stages leaves the others waiting.
    maker.on("exit", () => maker.stdin.destroy());
    // Each stage writes its whole line at once, so a chunk never ends within one.
    for await (const lines of maker.stdout.setEncoding("utf8")) {
      for (const id of (lines as string).trim().split("\n")) {
        stock.push(openSync(`/proc/${id}/fd/5`, constants.O_RDONLY));
        made++;
      }
      if (made === count) break;
    }
    maker.stdin.destroy();
  } catch (error) {
    maker.stdin?.destroy();
    if (systemCode(error) === undefined) throw error;
  }
  batch = BATCH.later;
  return made === count;
}

function restockOnce(): Promise<boolean> {
  restocking ??= restock(batch).finally(() => (restocking = undefined));
  return restocking;
}

/** Starts making the first jail's pipes, in parallel with the loading of the command. */
export function preparePipes(): void {
  if (process.platform === "linux") restockOnce().catch(() => undefined);
}

/** Returns undefined where sockets work as well, or where no pipe can be made. */
export async function openPipes(): Promise<Pipes | undefined> {
  if (process.platform !== "linux") return undefined;
  while (stock.length < 3) if (!(await restockOnce())) return undefined;
  const opened = stock.splice(0, 3);
  try {
    for (const fd of [...opened]) opened.push(openSync(`/proc/self/fd/${fd}`, constants.O_WRONLY));
  } catch (error) {
    for (const fd of opened) closeSync(fd);
    throw error;
  }
  const end = (pipe: number, writes: boolean) => opened[pipe + (writes ? 3 : 0)] as number;
  const streams = [0, 1, 2];
  return {
    theirs: streams.map((at) => end(at, at > 0)),
    ours: streams.map((at) => new Socket({ fd: end(at, at === 0), readable: at > 0, writable: at === 0 })),
  };
}
