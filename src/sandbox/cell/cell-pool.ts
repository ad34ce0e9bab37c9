import { SkillcellError } from "../../contract/errors.js";
import type { Jails } from "../jail/backends/jails.js";
import { endAll, type WarmPool } from "../warm-pool.js";
import { Cell } from "./cell.js";
import type { CellJob, CellOutcome } from "./cell-call.js";
import { type CellSettings, hasSettings, usualSettings } from "./cell-process.js";
import { knownOuterJail, type OuterJail } from "./outer-jail.js";

/** Runs a job in its key's warm cell, or else in a blank one. */
export class CellPool {
  readonly #warm: WarmPool;
  readonly #jails: Jails;
  readonly #home: string;
  readonly #usual = usualSettings();
  #outerJail: OuterJail | undefined;
  #spare: Cell | undefined;

  /** A long-lived host keeps a blank cell started. */
  constructor(warm: WarmPool, jails: Jails, home: string, keepsSpare: boolean) {
    this.#warm = warm;
    this.#jails = jails;
    this.#home = home;
    if (keepsSpare) warm.whileIdle = () => this.#startSpare();
  }

  /** The zone of every cell but those of replays and tests. */
  get timeZone(): string {
    return this.#usual.timeZone;
  }

  async run(sandboxKey: string, job: CellJob, isRetry = false): Promise<CellOutcome> {
    this.#outerJail ??= knownOuterJail(this.#home) ?? (await this.#testOuterJail());
    const settings = { memory: job.limits.memory, timeZone: job.timeZone ?? this.#usual.timeZone };
    const key = `${sandboxKey} ${settings.timeZone}`;
    if (job.tape) job.tape.timeZone = settings.timeZone;
    if (job.inspectPort !== undefined) return this.#inspect(job, settings, this.#outerJail, job.inspectPort);
    const outerJail = this.#outerJail;
    const cell = this.#warm.take<Cell>(key) ?? this.#blank(settings, outerJail);
    try {
      return await cell.run(job);
    } catch (error) {
      if (cell.hasGreeted || outerJail === "none" || isRetry || job.cancellation.reason) throw error;
    } finally {
      this.#warm.putBack(key, cell);
    }
    // The stored self-test may come from outside the sandbox that this process runs in.
    this.#outerJail = await this.#testOuterJail(this.#jails.recheck("bubblewrap"));
    return this.run(sandboxKey, job, true);
  }

  async #inspect(job: CellJob, settings: CellSettings, outerJail: OuterJail, port: number): Promise<CellOutcome> {
    const say = (text: string) => job.log({ level: "info", message: text.trim() });
    const cell = this.#warm.adopt(new Cell(settings, outerJail, { port, say }));
    try {
      return await cell.run(job);
    } finally {
      // Its port must be free for the next run.
      await endAll([cell]);
    }
  }

  /** Tests whether bubblewrap works. The outer jail is only defence in depth, so a cell can run without it. */
  #testOuterJail(testing = this.#jails.get("bubblewrap")): Promise<OuterJail> {
    return testing.catch((error) => {
      if (error instanceof SkillcellError && error.code === "unavailable") throw error;
      return "none";
    });
  }

  #blank(settings: CellSettings, outerJail: OuterJail): Cell {
    const spare = this.#spare;
    if (!spare?.isAlive || !hasSettings(spare, settings)) return this.#warm.adopt(new Cell(settings, outerJail));
    this.#spare = undefined;
    return spare;
  }

  #startSpare(): void {
    if (this.#outerJail && !this.#spare) this.#spare = this.#warm.adopt(new Cell(this.#usual, this.#outerJail));
  }
}
