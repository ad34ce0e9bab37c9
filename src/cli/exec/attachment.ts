import { createReadStream, fstatSync, readFileSync, type Stats } from "node:fs";
import type { Readable } from "node:stream";
import { isatty } from "node:tty";
import type { Attachment, End } from "../../runners/exec/streams.js";

/**
 * A terminal sends these signals to every process of a command. Those in `TO_FIRST` usually go to its first process
 * only.
 */
const TO_ALL = ["SIGINT", "SIGQUIT", "SIGHUP", "SIGWINCH", "SIGCONT"] as const;
const TO_FIRST = ["SIGTERM", "SIGUSR1", "SIGUSR2"] as const;

/**
 * A pipe, a socket or a device is handed to the program, which then takes only what it reads. A file or a folder is not: through
 * `/proc`, its descriptor could be opened again for writing. A file is read from its present offset, which is left where it is,
 * so that a shell loop that reads the same file goes on.
 */
function input(stats: Stats): End<Readable> | undefined {
  if (stats.isDirectory() || stats.isBlockDevice()) return undefined;
  if (!stats.isFile() || process.platform !== "linux") return { descriptor: 0, open: () => process.stdin };
  const start = Number(/^pos:\s*(\d+)/.exec(readFileSync("/proc/self/fdinfo/0", "latin1"))?.[1]);
  return { open: () => createReadStream("", { fd: 0, start, autoClose: false, highWaterMark: 1 << 20 }) };
}

/** The jail has its own session, so signals reach it only if this process forwards them. */
function forwardSignals(send: Parameters<NonNullable<Attachment["onStart"]>>[0]): void {
  for (const signal of [...TO_ALL, ...TO_FIRST]) {
    process.removeAllListeners(signal);
    process.on(signal, () => send(signal, (TO_ALL as readonly string[]).includes(signal)));
  }
  process.on("SIGTSTP", () => {
    send("SIGSTOP", true);
    process.kill(process.pid, "SIGSTOP");
  });
}

/** Connects a command to this process's own streams and signals. With `isCollected`, its output goes into the result. */
export function ownAttachment(isCollected: boolean, onStart: () => void): Attachment {
  const [stdin, stdout, stderr] = [0, 1, 2].map((fd) => fstatSync(fd)) as [Stats, Stats, Stats];
  // Programs behave differently at a terminal, so a terminal is passed directly. Other output is piped, so that it can
  // be recorded.
  const output = (fd: 1 | 2) => ({
    descriptor: isatty(fd) ? fd : undefined,
    open: () => (fd === 1 ? process.stdout : process.stderr),
  });
  const isShared = stdout.dev === stderr.dev && stdout.ino === stderr.ino && !stdout.isCharacterDevice();
  return {
    stdin: input(stdin),
    ...(!isCollected && { stdout: output(1), stderr: isShared ? "stdout" : output(2) }),
    onStart(send) {
      onStart();
      forwardSignals(send);
    },
  };
}
