import { encodeFrame, FrameReader } from "../contract/frames.js";
import type { GuestMessage, HostMessage } from "../contract/messages.js";

const { stdin, stdout, exit } = Deno;
const write = stdout.writeSync.bind(stdout);
const buffer = new Uint8Array(256 * 1024);
const memoryLimit = Number(Deno.args[0]);
const inbox: HostMessage[] = [];
const reader = new FrameReader({ receive: (message) => inbox.push(message as HostMessage) }, memoryLimit / 16);

let reading: Promise<void> | undefined;

/**
 * Exits on a broken pipe, which means that the host is gone. A jail that was still starting at that time is not killed
 * with the host.
 */
function orExit<Value>(work: () => Value): Value {
  try {
    return work();
  } catch {
    return exit(0);
  }
}

function take(count: number | null, from: Uint8Array = buffer): void {
  if (count === null) exit(0);
  else reader.push(from.subarray(0, count));
}

export function send(message: GuestMessage): void {
  for (const piece of encodeFrame(message)) {
    for (let written = 0; written < piece.length; )
      written += orExit(() => write(written === 0 ? piece : piece.subarray(written)));
  }
}

/** Blocks the whole cell, so nothing that a skill left behind can run between calls. */
export function receiveBlocking(): HostMessage {
  while (inbox.length === 0) {
    const into = reader.room ?? buffer;
    take(
      orExit(() => stdin.readSync(into)),
      into,
    );
  }
  return inbox.shift() as HostMessage;
}

/** Returns the read in progress, if any. A read cannot be cancelled, so the host must send a message to end it. */
export function openRead(): Promise<void> | undefined {
  return reading;
}

/** Delivers messages while `isWanted` returns true. Timers and promises keep running meanwhile. */
export function listen(isWanted: () => boolean, deliver: (message: HostMessage) => void): void {
  while (isWanted() && inbox.length > 0) deliver(inbox.shift() as HostMessage);
  if (reading || !isWanted()) return;
  reading = stdin
    .read(buffer)
    .catch(() => null)
    .then((count) => {
      reading = undefined;
      take(count);
      listen(isWanted, deliver);
    });
}
