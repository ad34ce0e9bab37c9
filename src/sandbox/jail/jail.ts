import type { ChildProcess } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import type { Cancellation } from "../../contract/cancellation.js";
import { SkillcellError } from "../../contract/errors.js";
import { spawnApart } from "../inherited.js";
import { killQuietly } from "../processes.js";
import type { Launch } from "./backend.js";
import { ENDED, STARTED } from "./init.js";
import { openPipes, type Pipes } from "./pipes.js";
import { processTree } from "./process-tree.js";
import { TreeMeter } from "./tree-meter.js";

const START_MS = 60_000;
/** How long the first process has to notice that all under it were killed, before it is killed too. */
const KILL_ROUNDS = 40;
/** Output still arrives for a moment after the end. A process that got away must not hold the call open with it. */
const DRAIN_MS = 1000;

/** One running jail: its pipes, its meter and its end. */
export class Jail {
  readonly stdin: Socket;
  readonly stdout: Socket;
  /** The program's exit status, once its whole tree has ended and its output is read. */
  readonly gone: Promise<number>;
  /** By the jail's own account, once it has ended. It is finer than the meter's, and a program could forge it. */
  reportedCpuMs = 0;
  meter: TreeMeter | undefined;
  onStderr: ((text: string) => void) | undefined;
  readonly #pid: number | undefined;
  readonly #started: Promise<void>;
  #said = "";
  #hasStarted = false;
  #hasExited = false;
  #killer: NodeJS.Timeout | undefined;

  static async open(launch: Launch): Promise<Jail> {
    return new Jail(launch, launch.needsSockets ? undefined : await openPipes());
  }

  private constructor({ file, args, env = {}, cwd = "/", secretArgs, opened = [] }: Launch, given: Pipes | undefined) {
    let child: ChildProcess;
    const files: number[] = [];
    const standard = given?.theirs ?? (["pipe", "pipe", "pipe"] as const);
    try {
      for (const path of opened) files.push(openSync(path, "r"));
      child = spawnApart(file, args, { env, cwd }, [...standard, "pipe", ...files]);
    } catch (error) {
      for (const pipe of given?.ours ?? []) pipe.destroy();
      if ((error as NodeJS.ErrnoException).code !== "E2BIG") throw error;
      throw new SkillcellError("invalid_input", "The program's arguments are longer than the system allows.", {
        hint: "Pass long text on standard input, or in a file.",
      });
    } finally {
      for (const fd of [...(given?.theirs ?? []), ...files]) closeSync(fd);
    }
    const pipes = child.stdio.slice(0, 4).map((made, at) => given?.ours[at] ?? made) as [
      Socket,
      Socket,
      Socket,
      Socket,
    ];
    const [stdin, stdout, stderr, extra] = pipes;
    child.unref();
    for (const pipe of pipes) pipe.unref().on("error", () => pipe.destroy());
    if (secretArgs !== undefined) extra.end(secretArgs);
    [this.stdin, this.stdout, this.#pid] = [stdin, stdout, child.pid];
    this.#started = new Promise((resolve) =>
      stderr.setEncoding("utf8").on("data", (text: string) => this.#hear(text, resolve)),
    );
    child.on("error", (error) => this.#hear(error.message));
    child.on("exit", () => {
      this.#hasExited = true;
      clearInterval(this.#killer);
      if (secretArgs === undefined) this.#killGroup();
      for (const pipe of [stdin, extra]) pipe.destroy();
      const timer = setTimeout(() => pipes.map((pipe) => pipe.destroy()), DRAIN_MS);
      this.gone.then(() => clearTimeout(timer));
    });
    const closings = [child, stdout, stderr].map((each) => new Promise((resolve) => each.on("close", resolve)));
    this.gone = Promise.all(closings).then(() => {
      stdin.destroy();
      return this.#finish(child.exitCode ?? 137);
    });
  }

  get isAlive(): boolean {
    return !this.#hasExited && this.#killer === undefined;
  }

  /** Waits until the jail stands, takes its idle measure, and lets the program start. */
  async start(memoryLimit: number, cancellation: Cancellation): Promise<void> {
    const timer = setTimeout(() => this.kill(), START_MS);
    const unwatch = cancellation.watch(() => this.kill());
    try {
      await Promise.race([this.#started, this.gone]);
      cancellation.throwIfCancelled();
      if (!this.isAlive || !this.#hasStarted) {
        throw new SkillcellError("sandbox_unavailable", `The jail did not start: ${this.#said.trim().slice(-600)}`, {
          hint: "`skillcell doctor` shows which sandboxes work here.",
        });
      }
      this.meter = new TreeMeter(this.#pid as number, memoryLimit);
      this.stdin.write("\n");
    } catch (error) {
      this.kill();
      await this.gone;
      throw error;
    } finally {
      clearTimeout(timer);
      unwatch();
    }
  }

  /** Kills from within, so that each process is reaped, and the outermost exits only once all are gone. */
  kill(): void {
    const root = this.#pid;
    if (!this.isAlive || root === undefined) return;
    let rounds = 0;
    const strike = () => {
      if (++rounds > KILL_ROUNDS) this.#killGroup();
      else for (const { pid, isZombie } of processTree(root)) if (pid !== root && !isZombie) killQuietly(pid);
    };
    this.#killer = setInterval(strike, 5);
    strike();
  }

  #killGroup(): void {
    if (this.#pid !== undefined) killQuietly(-this.#pid);
  }

  #hear(text: string, onStart?: () => void): void {
    this.#said += text;
    if (!this.#hasStarted) {
      this.#hasStarted = this.#said.includes(STARTED);
      this.#said = this.#hasStarted ? "" : this.#said.slice(-4000);
      if (this.#hasStarted) onStart?.();
      return;
    }
    // What may be the closing account is held back until it is sure not to be.
    const at = this.#said.lastIndexOf(ENDED);
    const cut = at >= 0 && this.#said.length - at < 200 ? at : this.#said.length;
    const words = this.#said.slice(0, cut);
    this.#said = this.#said.slice(cut);
    if (words !== "") this.onStderr?.(words);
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
