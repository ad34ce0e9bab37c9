import { PassThrough, type Readable, type Writable } from "node:stream";
import { KB, MB } from "../../contract/units.js";
import type { Jail, ProgramStreams } from "../../sandbox/jail/jail.js";
import type { Supervision } from "../../sandbox/jail/supervision.js";

const TAIL_BYTES = 16 * KB;
const BUFFERED_BYTES = 64 * MB;

/** A stream, and its descriptor if the program may use that directly. */
export interface End<Stream> {
  open(): Stream;
  descriptor?: number;
}

/** Where a command's streams go. Output that goes nowhere is collected, within `limits.output`. */
export interface Attachment {
  stdin?: End<Readable>;
  stdout?: End<Writable>;
  /** `stdout` sends both through one stream. */
  stderr?: End<Writable> | "stdout";
  /** Paths that lead to the skill's folder through links, and that the command uses. The jail shows them too. */
  aliases?: string[];
  /** Called when the program starts. `send` signals the program, or with `toAll` all of its processes. */
  onStart?(send: (signal: NodeJS.Signals, toAll: boolean) => void): void;
}

/** Keeps the end of a stream, or all of it. */
class Capture {
  readonly #most: number;
  readonly #chunks: Buffer[] = [];
  #bytes = 0;

  constructor(most: number) {
    this.#most = most;
  }

  add(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    while (this.#bytes - (this.#chunks[0] as Buffer).length >= this.#most)
      this.#bytes -= (this.#chunks.shift() as Buffer).length;
  }

  text(): string {
    return Buffer.concat(this.#chunks)
      .subarray(Math.max(0, this.#bytes - this.#most))
      .toString();
  }
}

export function streamsFor({ stdin, stdout, stderr }: Attachment): ProgramStreams {
  return {
    stdin: stdin?.descriptor ?? "pipe",
    stdout: stdout?.descriptor ?? "pipe",
    stderr: stderr === "stdout" ? stderr : (stderr?.descriptor ?? "pipe"),
  };
}

/**
 * The reader may be waiting for a call that waits for this one, as in `exec … | xargs exec …`. So the output is buffered, and the
 * program can end although nobody reads.
 */
function pipeWithRoom(from: Readable, sink: Writable): void {
  from.on("data", (chunk: Buffer) => {
    sink.write(chunk);
    if (sink.writableLength < BUFFERED_BYTES) return;
    from.pause();
    sink.once("drain", () => from.resume());
  });
}

/** For a sandbox whose own first process shares the program's standard error. */
function inBandErrors(jail: Jail): Readable {
  const errors = new PassThrough();
  jail.onStderr = (bytes) => errors.write(bytes);
  jail.gone.then(() => errors.end());
  return errors;
}

/**
 * Connects a running jail's streams. Returns functions that read the captured output. `holdsUpOthers` is set where other calls
 * wait for this program to end.
 */
export function connect(
  jail: Jail,
  supervision: Supervision,
  attachment: Attachment,
  text: string,
  holdsUpOthers: boolean,
): Record<"stdout" | "stderr", () => string> {
  const isOurs = (end: End<unknown> | undefined) => !jail.stderr || end?.descriptor === undefined;
  const source = isOurs(attachment.stdin) ? attachment.stdin?.open() : undefined;
  if (!source) jail.stdin.end(text);
  else {
    source.on("error", () => jail.stdin.end()).pipe(jail.stdin);
    jail.gone.then(() => source.unpipe(jail.stdin).pause());
  }
  function relay(from: Readable, end: End<Writable> | undefined): () => string {
    const capture = new Capture(end ? TAIL_BYTES : Number.POSITIVE_INFINITY);
    from.on("data", (chunk: Buffer) => {
      const excess = end ? undefined : supervision.budget.chargeOutput(chunk.length);
      if (excess) supervision.enforce(excess);
      else capture.add(chunk);
    });
    const sink = isOurs(end) ? end?.open() : undefined;
    // When the reader goes away the pipe is closed, so the program gets `SIGPIPE` as it would in a shell.
    const leave = () => from.destroy();
    sink?.on("error", leave).on("close", leave);
    if (sink && holdsUpOthers) pipeWithRoom(from, sink);
    else if (sink) from.pipe(sink, { end: false });
    from.on("close", () => sink?.off("close", leave));
    return () => capture.text();
  }
  const { stdout, stderr } = attachment;
  return {
    stdout: relay(jail.stdout, stdout),
    stderr: relay(jail.stderr ?? inBandErrors(jail), stderr === "stdout" ? stdout : stderr),
  };
}
