import { DEFAULT_LIMITS } from "../contract/limits.js";
import { Cell } from "./cell.js";
import type { CellJob, CellOutcome } from "./cell-call.js";

const SWEEP_MS = 500;
/** Garbage collection goes on for a moment after a call. More than this is a skill still at work. */
const IDLE_CPU_MS = 150;

export interface PoolSettings {
  maxIdle: number;
  idleMs: number;
  /** Whether to keep a blank cell started, as a long-lived host should. */
  keepsSpare: boolean;
}

/** Warm cells. A key names one skill, caller, workspace and grant, and a cell never serves a second key. */
export class CellPool {
  readonly #settings: PoolSettings;
  readonly #all = new Set<Cell>();
  /** Oldest first. */
  readonly #idle: { key: string; cell: Cell; since: number }[] = [];
  #spare: Cell | undefined;
  #sweeper: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(settings: PoolSettings) {
    this.#settings = settings;
  }

  async run(key: string, job: CellJob): Promise<CellOutcome> {
    const cell = this.#take(key) ?? this.#blank(job.limits.memory);
    try {
      return await cell.run(job);
    } finally {
      this.#putBack(key, cell);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#sweeper);
    const keepAlive = setInterval(() => this.#all.size, SWEEP_MS);
    for (const cell of this.#all) cell.kill();
    await Promise.all(Array.from(this.#all, (cell) => cell.gone));
    clearInterval(keepAlive);
  }

  #take(key: string): Cell | undefined {
    const at = this.#idle.findLastIndex((each) => each.key === key && each.cell.isAlive);
    return at < 0 ? undefined : this.#idle.splice(at, 1)[0]?.cell;
  }

  #blank(memory: number): Cell {
    const spare = this.#spare;
    if (!spare?.isAlive || spare.memory !== memory) return this.#start(memory);
    this.#spare = undefined;
    return spare;
  }

  #start(memory: number): Cell {
    const cell = new Cell(memory);
    this.#all.add(cell);
    cell.gone.then(() => this.#all.delete(cell));
    return cell;
  }

  #putBack(key: string, cell: Cell): void {
    if (this.#isClosed) return;
    if (cell.isAlive) this.#idle.push({ key, cell, since: performance.now() });
    if (this.#idle.length > this.#settings.maxIdle) this.#idle.shift()?.cell.kill();
    this.#sweeper ??= setInterval(() => this.#sweep(), SWEEP_MS).unref();
  }

  #sweep(): void {
    const kept = this.#idle.filter(({ cell, since }) => {
      if (performance.now() - since > this.#settings.idleMs) cell.kill();
      else if (cell.isAlive) cell.inspect(IDLE_CPU_MS);
      return cell.isAlive;
    });
    this.#idle.splice(0, this.#idle.length, ...kept);
    if (this.#settings.keepsSpare && !this.#spare && kept.length > 0) this.#spare = this.#start(DEFAULT_LIMITS.memory);
  }
}
