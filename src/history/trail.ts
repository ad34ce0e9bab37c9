import type { Failure } from "../contract/errors.js";
import type { EffectFacts, EffectRecord, EffectTrail, LogRecord, RunDetails, Traffic } from "../contract/record.js";
import type { LogEntry } from "../contract/result.js";

const KEPT = { reads: 200, effects: 2000, logs: 200, text: 4000 };

const rounded = (ms: number): number => Math.round(ms * 1000) / 1000;

/** What one call did and said, within bounds. */
export class Trail implements EffectTrail {
  readonly started = performance.now();
  readonly traffic: Traffic = { requests: 0, bytesSent: 0, bytesReceived: 0 };
  readonly #writeAhead: (effect: EffectRecord) => void;
  readonly #redact: <Value>(value: Value) => Value;
  #effects: EffectRecord[] | undefined;
  #logs: LogRecord[] | undefined;
  #counts = { reads: 0, effects: 0, logs: 0 };

  constructor(writeAhead: (effect: EffectRecord) => void, redact: <Value>(value: Value) => Value) {
    this.#writeAhead = writeAhead;
    this.#redact = redact;
  }

  get elapsedMs(): number {
    return rounded(performance.now() - this.started);
  }

  begin(facts: EffectFacts, isOutside: boolean): EffectRecord {
    const clipped = Object.entries(this.#redact(facts)).map(([name, value]) => [name, this.#clip(value)]);
    const record: EffectRecord = { ...Object.fromEntries(clipped), startMs: this.elapsedMs };
    if (isOutside) this.#writeAhead(record);
    this.#effects ??= [];
    this.#counts.effects++;
    // Reads are many, and must not crowd out what changed the world.
    const hasRoom =
      (facts.type !== "fs.read" || ++this.#counts.reads <= KEPT.reads) && this.#effects.length < KEPT.effects;
    if (hasRoom) this.#effects.push(record);
    return record;
  }

  end(record: EffectRecord, failure?: Failure): void {
    record.durationMs = rounded(this.elapsedMs - record.startMs);
    if (failure) record.error = { code: failure.code, message: this.#clip(this.#redact(failure.message)) as string };
    if (failure?.code === "permission_denied") record.denied = true;
  }

  /** Keeps the first entries and the last. */
  log({ level, message, data }: Omit<LogEntry, "skill">): void {
    this.#logs ??= [];
    if (++this.#counts.logs > KEPT.logs) this.#logs.splice(KEPT.logs / 2, 1);
    this.#logs.push({ atMs: this.elapsedMs, level, message: this.#clip(message) as string, data: this.#clip(data) });
  }

  /** Gives nothing for a call that did and said nothing. */
  details(): Partial<RunDetails> | undefined {
    if (!this.#effects && !this.#logs) return undefined;
    return {
      effects: this.#effects,
      effectsLeftOut: this.#counts.effects - (this.#effects?.length ?? 0) || undefined,
      logs: this.#logs,
      logsLeftOut: this.#counts.logs - (this.#logs?.length ?? 0) || undefined,
      ...(this.traffic.requests > 0 && this.traffic),
    };
  }

  #clip(value: unknown): unknown {
    const text = typeof value === "string" ? value : typeof value === "object" ? JSON.stringify(value) : "";
    return text.length > KEPT.text ? `${text.slice(0, KEPT.text).toWellFormed()}…` : value;
  }
}
