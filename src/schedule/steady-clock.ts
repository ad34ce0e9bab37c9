/** A smaller change of the clock is followed at once. */
const JUMP_MS = 60_000;
const SETTLE_MS = 10_000;

/** The time of day, which follows a jump of the system's clock only once that has lasted. Waking from sleep is such a jump. */
export class SteadyClock {
  /** How far the system's clock is ahead of this process's own timer, which never jumps. */
  #lead = Date.now() - performance.now();
  #jumpedAt: number | undefined;

  now(): number {
    const [now, elapsed] = [Date.now(), performance.now()];
    if (Math.abs(now - elapsed - this.#lead) > JUMP_MS) {
      this.#jumpedAt ??= elapsed;
      if (elapsed - this.#jumpedAt < SETTLE_MS) return Math.round(elapsed + this.#lead);
    }
    [this.#lead, this.#jumpedAt] = [now - elapsed, undefined];
    return now;
  }
}
