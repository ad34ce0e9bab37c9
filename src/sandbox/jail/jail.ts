import type { ChildProcess, IOType } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cancellation } from "../../contract/cancellation.js";
import { SkillcellError } from "../../contract/errors.js";
import { pathToBytes } from "../../disk/any-name.js";
import { spawnApart } from "../inherited.js";
import { killQuietly } from "../processes.js";
import type { Launch } from "./backends/backend.js";
import { ENDED, STARTED } from "./backends/init.js";
import { holdMounts } from "./mount-holder.js";
import { openPipes } from "./pipes.js";
import { commandOf, processTree } from "./process-tree.js";
import { TreeMeter } from "./tree-meter.js";

const START_MS = 60_000;
/** How long the first process has to notice that all under it were killed, before it is killed too. */
const KILL_ROUNDS = 40;
/** Output still arrives for a moment after the end. A process that got away must not hold the call open with it. */
const DRAIN_MS = 1000;
/** A program's helpers, such as the other end of `>(…)`, often end a moment after it. */
const GRACE_MS = 500;

/** How to connect a program's standard streams, apart from the jail's own. A number is a descriptor of the host's. */
export interface ProgramStreams {
  stdin: number | "pipe";
  stdout: number | "pipe";
  /** `stdout` shares that stream, which keeps the order of the two. */
  stderr: number | "pipe" | "stdout";
}

type Ends = Awaited<ReturnType<typeof openPipes>>;

/** The child's descriptors up to 6: its standard streams, one for its arguments, and a program's streams if they are apart. */
function descriptorsFor(pipes: Ends, streams: ProgramStreams | undefined): (IOType | number)[] {
  const piped = (at: number) => pipes?.theirs[at] ?? "pipe";
  if (!streams) return [piped(0), piped(1), piped(2), "pipe", "ignore", "ignore", "ignore"];
  const [stdin, stdout, stderr] = [streams.stdin, streams.stdout, streams.stderr].map((each, at) =>
    typeof each === "number" ? each : piped(at),
  ) as [IOType | number, IOType | number, IOType | number];
  const isShared = streams.stderr === "stdout" && typeof stdout === "number";
  return ["pipe", "ignore", "pipe", "pipe", stdin, stdout, isShared ? stdout : stderr];
}

/** One running jail: its pipes, its meter and its end. */
export class Jail {
  /** The program's streams. One that was given a descriptor of the host's carries nothing. */
  readonly stdin: Socket;
  readonly stdout: Socket;
  /** Only where the streams are apart. Otherwise `onStderr` gets what the program writes there. */
  readonly stderr: Socket | undefined;
  /** The program's exit status, once its whole tree has ended and its output is read. */
  readonly gone: Promise<number>;
  /** By the jail's own account, once it has ended. It is finer than the meter's, and a program could forge it. */
  reportedCpuMs = 0;
  /** Where the streams are apart: the commands of the processes that outlasted the program, and were ended. */
  leftRunning: string[] = [];
  meter: TreeMeter | undefined;
  onStderr: ((bytes: Buffer) => void) | undefined;
  readonly #pid: number | undefined;
  readonly #control: Socket;
  readonly #started: Promise<void>;
  /** Settles once the sandbox can read its arguments to their end. It builds nothing before that. */
  readonly #hasArguments: Promise<void>;
  readonly #isApart: boolean;
  readonly #hasOverlay: boolean;
  readonly #unsized: string[];
  /** How many of the sandbox's processes stand above the jail's first. */
  readonly #depth: number;
  /** The sandbox's own processes, which were there before the program. */
  #own = new Set<number>();
  #said = "";
  #hasStarted = false;
  #hasEnded = false;
  #hasExited = false;
  #killer: NodeJS.Timeout | undefined;

  static async open(launch: Launch, streams?: ProgramStreams): Promise<Jail> {
    return new Jail(launch, launch.needsSockets ? undefined : await openPipes(), streams);
  }

  private constructor(launch: Launch, given: Ends, streams: ProgramStreams | undefined) {
    const { file, args, env = {}, cwd = "/", secretArgs, opened = [] } = launch;
    let child: ChildProcess;
    const files: number[] = [];
    try {
      for (const path of opened) files.push(openSync(path, "r"));
      child = spawnApart(file, args, { env, cwd }, [...descriptorsFor(given, streams), ...files]);
    } catch (error) {
      for (const pipe of given?.ours ?? []) pipe.destroy();
      if ((error as NodeJS.ErrnoException).code !== "E2BIG") throw error;
      throw new SkillcellError("invalid_input", "The program's arguments are longer than the system allows.", {
        hint: "Pass long text on standard input, or in a file.",
      });
    } finally {
      for (const fd of [...(given?.theirs ?? []), ...files]) closeSync(fd);
    }
    const made = child.stdio as unknown as (Socket | null)[];
    const ours = (at: number) => given?.ours[at] ?? made[streams ? at + 4 : at] ?? new Socket().destroy();
    const [stdin, stdout, stderr, extra] = [ours(0), ours(1), ours(2), made[3] as Socket];
    const [control, account] = streams ? [made[0] as Socket, made[2] as Socket] : [stdin, stderr];
    const pipes = [...new Set([stdin, stdout, stderr, extra, control, account])];
    child.unref();
    for (const pipe of pipes) pipe.unref().on("error", () => pipe.destroy());
    this.#hasArguments = new Promise((resolve) =>
      secretArgs === undefined ? resolve() : extra.on("close", resolve).end(pathToBytes(secretArgs), resolve),
    );
    [this.stdin, this.stdout, this.#control, this.#pid] = [stdin, stdout, control, child.pid];
    [this.stderr, this.#isApart, this.#hasOverlay] = [
      streams && stderr,
      streams !== undefined,
      launch.hasOverlay === true,
    ];
    this.#unsized = launch.unsized ?? [];
    this.#depth = launch.isNested ? 2 : 1;
    this.#started = new Promise((resolve) =>
      account.setEncoding("latin1").on("data", (text: string) => this.#hear(text, resolve)),
    );
    child.on("error", (error) => this.#hear(error.message));
    child.on("exit", () => {
      const wasKilled = this.#killer !== undefined || !this.#hasStarted;
      this.#hasExited = true;
      clearInterval(this.#killer);
      if (secretArgs === undefined) this.#killGroup();
      for (const pipe of [stdin, control, extra]) pipe.destroy();
      // What waits only for a slow reader is the program's own output, and is not cut off.
      const cutOff = () => pipes.map((pipe) => (wasKilled || !streams || !pipe.isPaused()) && pipe.destroy());
      const timer = setInterval(cutOff, this.#hasStarted ? DRAIN_MS : 50);
      this.gone.then(() => clearInterval(timer));
    });
    const closings = [child, ...new Set([stdout, stderr, account])].map(
      (each) => new Promise((resolve) => ("closed" in each && each.closed ? resolve(0) : each.on("close", resolve))),
    );
    this.gone = Promise.all(closings).then(() => {
      stdin.destroy();
      return this.#finish(child.exitCode ?? 137);
    });
  }

  get isAlive(): boolean {
    return !this.#hasExited && this.#killer === undefined;
  }

  /** The id of the first process within the jail, once that has started. */
  get firstPid(): number | undefined {
    return this.meter?.idlePids[this.#depth];
  }

  /**
   * Waits until the jail is ready, measures its idle usage, and starts the program. If `meanwhile` throws, the program
   * never starts.
   */
  async start(memoryLimit: number, cancellation: Cancellation, meanwhile?: () => void): Promise<void> {
    const timer = setTimeout(() => this.kill(), START_MS);
    const unwatch = cancellation.watch(() => this.kill());
    try {
      await this.#hasArguments;
      meanwhile?.();
      await Promise.race([this.#started, this.gone]);
      cancellation.throwIfCancelled();
      if (!this.isAlive || !this.#hasStarted) {
        const said = Buffer.from(this.#said, "latin1").toString().trim().slice(-600);
        throw new SkillcellError("sandbox_unavailable", `The jail did not start: ${said}`, {
          hint: "`skillcell doctor` shows which sandboxes work here.",
        });
      }
      this.meter = new TreeMeter(this.#pid as number, memoryLimit, this.#unsized, this.#depth);
      this.#own = new Set(this.meter.idlePids);
      const letGo = () => this.#control.write("\n");
      if (this.#hasOverlay) holdMounts(this.firstPid as number, letGo, this.gone);
      else letGo();
    } catch (error) {
      this.kill();
      for (const pipe of [this.stdout, this.stderr]) pipe?.resume();
      await this.gone;
      throw error;
    } finally {
      clearTimeout(timer);
      unwatch();
    }
  }

  /** Sends a signal to the program, or with `toAll` to all of its processes. Returns their ids. */
  signal(name: NodeJS.Signals, toAll: boolean): number[] {
    const pids = this.programPids().slice(0, toAll ? undefined : 1);
    for (const pid of pids) killQuietly(pid, name);
    return pids;
  }

  /** Stops the program's processes until they get `SIGCONT`, those included that start meanwhile. */
  pause(): void {
    for (let [last, now] = ["", "?"]; now !== last; ) [last, now] = [now, this.signal("SIGSTOP", true).join()];
  }

  /** Kills from within, so that each process is reaped, and the outermost exits only once all are gone. */
  kill(): void {
    const root = this.#pid;
    if (this.#hasExited && this.#isApart) for (const pipe of [this.stdout, this.stderr]) pipe?.destroy();
    if (!this.isAlive || root === undefined) return;
    let rounds = 0;
    const strike = () => {
      if (++rounds > KILL_ROUNDS) this.#killGroup();
      else for (const { pid, isZombie } of processTree(root).slice(this.#depth)) if (!isZombie) killQuietly(pid);
    };
    this.#killer = setInterval(strike, 5);
    strike();
  }

  programPids(): number[] {
    const tree = this.isAlive && this.#pid !== undefined ? processTree(this.#pid) : [];
    return tree.filter(({ pid, isZombie }) => !isZombie && !this.#own.has(pid)).map(({ pid }) => pid);
  }

  #killGroup(): void {
    if (this.#pid !== undefined) killQuietly(-this.#pid);
  }

  /** The first process waits for a line before it exits, which ends all that is left. */
  async #noteLeftovers(): Promise<void> {
    const until = performance.now() + GRACE_MS;
    let left = this.programPids();
    for (; left.length > 0 && performance.now() < until; left = this.programPids()) await sleep(10);
    this.leftRunning = left.map(commandOf);
    this.#control.end("\n");
  }

  /** `text` has one character for each byte. */
  #hear(text: string, onStart?: () => void): void {
    this.#said += text;
    if (!this.#hasStarted) {
      this.#hasStarted = this.#said.includes(STARTED);
      this.#said = this.#hasStarted ? "" : this.#said.slice(-4000);
      if (this.#hasStarted) onStart?.();
      return;
    }
    // Text that may be the shell's final `times` report is held back, so that it is not taken for the program's output.
    const at = this.#said.lastIndexOf(ENDED);
    const cut = at >= 0 && this.#said.length - at < 200 ? at : this.#said.length;
    const words = this.#said.slice(0, cut);
    this.#said = this.#said.slice(cut);
    if (!this.#isApart) return void (words !== "" && this.onStderr?.(Buffer.from(words, "latin1")));
    if (at < 0 || this.#hasEnded) return;
    this.#hasEnded = true;
    this.#noteLeftovers().catch(() => this.kill());
  }

  #finish(status: number): number {
    this.#hasExited = true;
    const [, , ...children] = this.#hasStarted ? this.#said.matchAll(/(\d+)m([\d.]+)s/g) : [];
    this.reportedCpuMs = children.reduce(
      (sum, [, minutes, seconds]) => sum + Number(minutes) * 60e3 + Number(seconds) * 1e3,
      0,
    );
    return status;
  }
}
