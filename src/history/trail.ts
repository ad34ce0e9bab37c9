import type { Failure } from "../contract/errors.js";
import type {
  ChangeReport,
  EffectFacts,
  EffectRecord,
  EffectTrail,
  FileChange,
  LogRecord,
  RunDetails,
  Traffic,
} from "../contract/record.js";
import type { LogEntry, Refusal } from "../contract/result.js";

const KEPT = { reads: 200, effects: 2000, logs: 200, text: 4000, changes: 1000, refusals: 20 };

const rounded = (ms: number): number => Math.round(ms * 1000) / 1000;

/** What one call did and said, within bounds. */
export class Trail implements EffectTrail {
  readonly started = performance.now();
  readonly traffic: Traffic = { requests: 0, bytesSent: 0, bytesReceived: 0 };
  /** What the call tried and had no permission for, once for each permission. */
  refused: Refusal[] | undefined;
  /** Whether the call has had an effect outside its sandbox. */
  hasActed = false;
  readonly #writeAhead: (effect: EffectRecord) => void;
  readonly #redact: <Value>(value: Value) => Value;
  #effects: EffectRecord[] | undefined;
  #logs: LogRecord[] | undefined;
  #more: (ChangeReport & Pick<RunDetails, "command">) | undefined;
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
    // A program whose writes are staged has had no effect until they land.
    if (isOutside && !["program", "exec"].includes(facts.type)) this.hasActed = true;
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

  refuse(refusal: Refusal): void {
    this.refused ??= [];
    const isNew = !this.refused.some(({ permission }) => permission === refusal.permission);
    const isShort = refusal.permission.length + refusal.attempt.length < KEPT.text;
    // A path with a control character could fake lines of ours, and no permission can name it.
    if (
      isNew &&
      isShort &&
      !/\p{Cc}/u.test(refusal.permission + refusal.attempt) &&
      this.refused.length < KEPT.refusals
    )
      this.refused.push(refusal);
  }

  addChanges(state: "changes" | "held", changes: FileChange[]): void {
    if (changes.length === 0) return;
    this.#more ??= {};
    const all = [...(this.#more[state] ?? []), ...changes];
    const leftOut = (this.#more[`${state}LeftOut`] ?? 0) + Math.max(0, all.length - KEPT.changes);
    this.#more[state] = all.slice(0, KEPT.changes);
    this.#more[`${state}LeftOut`] = leftOut || undefined;
    if (state === "changes") this.hasActed = true;
  }

  noteDirect(reason: string, notUndoable: string[]): void {
    const all = [...(this.#more?.direct?.notUndoable ?? []), ...notUndoable];
    this.#more = { ...this.#more, direct: { reason, notUndoable: all.slice(0, KEPT.changes) } };
    this.hasActed = true;
  }

  noteCommand(command: string): void {
    this.#more = { ...this.#more, command: this.#clip(this.#redact(command)) as string };
  }

  /** Whether any change to files has landed or is held. */
  get hasChanges(): boolean {
    return this.#more?.changes !== undefined || this.#more?.held !== undefined;
  }

  /** How many changes have landed. */
  get changeCount(): number {
    return (this.#more?.changes?.length ?? 0) + (this.#more?.changesLeftOut ?? 0);
  }

  /** Keeps the first entries and the last. */
  log({ level, message, data }: Omit<LogEntry, "skill">): void {
    this.#logs ??= [];
    if (++this.#counts.logs > KEPT.logs) this.#logs.splice(KEPT.logs / 2, 1);
    this.#logs.push({ atMs: this.elapsedMs, level, message: this.#clip(message) as string, data: this.#clip(data) });
  }

  /** Gives nothing for a call that did and said nothing. */
  details(): Partial<RunDetails> | undefined {
    if (!this.#effects && !this.#logs && !this.#more && !this.refused) return undefined;
    return {
      ...this.#more,
      refused: this.refused,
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
