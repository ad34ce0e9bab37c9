import { SkillcellError } from "../contract/errors.js";
import { DEFAULT_LIMITS } from "../contract/limits.js";
import { Cell } from "./cell.js";
import type { CellJob, CellOutcome } from "./cell-call.js";
import { type CellWall, knownWall } from "./cell-wall.js";
import type { Jails } from "./jail/jails.js";
import { endAll, type WarmPool } from "./warm-pool.js";

/** Runs a job in its key's warm cell, or else in a blank one. */
export class CellPool {
  readonly #warm: WarmPool;
  readonly #jails: Jails;
  readonly #home: string;
  #wall: CellWall | undefined;
  #spare: Cell | undefined;

  /** A long-lived host keeps a blank cell started. */
  constructor(warm: WarmPool, jails: Jails, home: string, keepsSpare: boolean) {
    this.#warm = warm;
    this.#jails = jails;
    this.#home = home;
    if (keepsSpare) warm.whileIdle = () => this.#startSpare();
  }

  async run(key: string, job: CellJob): Promise<CellOutcome> {
    this.#wall ??= knownWall(this.#home) ?? (await this.#testWall());
    if (job.inspectPort !== undefined) return this.#inspect(job, this.#wall, job.inspectPort);
    const cell = this.#warm.take<Cell>(key) ?? this.#blank(job.limits.memory, this.#wall);
    try {
      return await cell.run(job);
    } finally {
      this.#warm.putBack(key, cell);
    }
  }

  async #inspect(job: CellJob, wall: CellWall, port: number): Promise<CellOutcome> {
    const say = (text: string) => job.log({ level: "info", message: text.trim() });
    const cell = this.#warm.adopt(new Cell(job.limits.memory, wall, { port, say }));
    try {
      return await cell.run(job);
    } finally {
      // Its port must be free for the next run.
      await endAll([cell]);
    }
  }

  /** The jail is a second wall. A cell holds without it. */
  #testWall(): Promise<CellWall> {
    return this.#jails.get("bubblewrap").catch((error) => {
      if (error instanceof SkillcellError && error.code === "unavailable") throw error;
      return "none";
    });
  }

  #blank(memory: number, wall: CellWall): Cell {
    const spare = this.#spare;
    if (!spare?.isAlive || spare.memory !== memory) return this.#warm.adopt(new Cell(memory, wall));
    this.#spare = undefined;
    return spare;
  }

  #startSpare(): void {
    if (this.#wall && !this.#spare) this.#spare = this.#warm.adopt(new Cell(DEFAULT_LIMITS.memory, this.#wall));
  }
}
