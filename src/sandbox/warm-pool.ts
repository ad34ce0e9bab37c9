export const SWEEP_MS = 500;
/** Garbage collection goes on for a moment after a call. More than this in one sweep is a skill still at work. */
export const IDLE_CPU_MS = 150;

/** A sandbox that can serve one call after another. */
export interface Warm {
  readonly isAlive: boolean;
  /** Settles once its processes are gone. */
  readonly gone: Promise<unknown>;
  /** Kills the sandbox if it used more CPU than `allowanceMs`, or grew too large, while idle. */
  inspect(allowanceMs: number): void;
  kill(): void;
}

/** A sandbox's pipes do not keep the host running, so a timer does until all are gone. */
export async function endAll(sandboxes: Warm[]): Promise<void> {
  const keepAlive = setInterval(() => sandboxes.length, SWEEP_MS);
  for (const sandbox of sandboxes) sandbox.kill();
  await Promise.all(sandboxes.map(({ gone }) => gone));
  clearInterval(keepAlive);
}

/** Idle sandboxes. A key names one skill, caller, workspace and grant, and a sandbox never serves a second key. */
export class WarmPool {
  /** Runs at each sweep while any sandbox is idle. */
  whileIdle: (() => void) | undefined;
  /** The holders of programs that keep state, least recently used first. Those are never idle in this pool. */
  readonly lasting = new Map<string, { close(): Promise<void> }>();
  readonly #maxIdle: number;
  readonly #idleMs: number;
  readonly #all = new Set<Warm>();
  /** Oldest first. */
  #idle: { key: string; sandbox: Warm; since: number }[] = [];
  #sweeper: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(maxIdle: number, idleMs: number) {
    this.#maxIdle = maxIdle;
    this.#idleMs = idleMs;
  }

  /** Registers a sandbox, so that `close` ends it. */
  adopt<Kind extends Warm>(sandbox: Kind): Kind {
    this.#all.add(sandbox);
    sandbox.gone.then(() => this.#all.delete(sandbox));
    return sandbox;
  }

  take<Kind extends Warm>(key: string): Kind | undefined {
    const at = this.#idle.findLastIndex((each) => each.key === key && each.sandbox.isAlive);
    return at < 0 ? undefined : (this.#idle.splice(at, 1)[0]?.sandbox as Kind);
  }

  putBack(key: string, sandbox: Warm): void {
    if (this.#isClosed) return;
    if (sandbox.isAlive) this.#idle.push({ key, sandbox, since: performance.now() });
    if (this.#idle.length > this.#maxIdle) this.#idle.shift()?.sandbox.kill();
    this.#sweeper ??= setInterval(() => this.#sweep(), SWEEP_MS).unref();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#sweeper);
    if (this.lasting.size > 0) await Promise.allSettled(Array.from(this.lasting.values(), (each) => each.close()));
    await endAll([...this.#all]);
  }

  #sweep(): void {
    this.#idle = this.#idle.filter(({ sandbox, since }) => {
      if (performance.now() - since > this.#idleMs) sandbox.kill();
      else if (sandbox.isAlive) sandbox.inspect(IDLE_CPU_MS);
      return sandbox.isAlive;
    });
    if (this.#idle.length > 0) this.whileIdle?.();
  }
}
