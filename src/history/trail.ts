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

const MAX_STORED = { reads: 200, effects: 2000, logs: 200, text: 4000, changes: 1000, refusals: 20 };

const rounded = (ms: number): number => Math.round(ms * 1000) / 1000;

/** Collects one call's effects, logs and file changes for its record, up to a limit on each. */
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
    // Starting a program does not count, since its staged writes have no effect until they land.
    if (isOutside && !["program", "exec"].includes(facts.type)) this.hasActed = true;
    this.#effects ??= [];
    this.#counts.effects++;
    // Reads have their own limit, so that they cannot crowd out the effects that changed something.
    const hasRoom =
      (facts.type !== "fs.read" || ++this.#counts.reads <= MAX_STORED.reads) &&
      this.#effects.length < MAX_STORED.effects;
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
    const isShort = refusal.permission.length + refusal.attempt.length < MAX_STORED.text;
    // A control character could forge lines in the terminal, and no permission can name such a path anyway.
    if (
      isNew &&
      isShort &&
      !/\p{Cc}/u.test(refusal.permission + refusal.attempt) &&
      this.refused.length < MAX_STORED.refusals
    )
      this.refused.push(refusal);
  }

  addChanges(state: "changes" | "held", changes: FileChange[]): void {
    if (changes.length === 0) return;
    this.#more ??= {};
    const all = [...(this.#more[state] ?? []), ...changes];
    const leftOut = (this.#more[`${state}LeftOut`] ?? 0) + Math.max(0, all.length - MAX_STORED.changes);
    this.#more[state] = all.slice(0, MAX_STORED.changes);
    this.#more[`${state}LeftOut`] = leftOut || undefined;
    if (state === "changes") this.hasActed = true;
  }

  noteDirect(reason: string, notUndoable: string[]): void {
    const all = [...(this.#more?.direct?.notUndoable ?? []), ...notUndoable];
    this.#more = { ...this.#more, direct: { reason, notUndoable: all.slice(0, MAX_STORED.changes) } };
    this.hasActed = true;
  }

  noteCommand(command: string): void {
    this.#more = { ...this.#more, command: this.#clip(this.#redact(command)) as string };
  }

  /** Whether any change to files has landed or is held. */
  get hasChanges(): boolean {
    return this.#more?.changes !== undefined || this.#more?.held !== undefined;
  }

  /** Whether the call has had no effect, changed nothing, and been refused nothing. */
  get isQuiet(): boolean {
    return !this.#effects && !this.refused && !this.hasChanges;
  }

  /** How many changes have landed. */
  get changeCount(): number {
    return (this.#more?.changes?.length ?? 0) + (this.#more?.changesLeftOut ?? 0);
  }

  /** When there are too many entries, this keeps the first and the last, and drops the middle. */
  log({ level, message, data }: Omit<LogEntry, "skill">): void {
    this.#logs ??= [];
    if (++this.#counts.logs > MAX_STORED.logs) this.#logs.splice(MAX_STORED.logs / 2, 1);
    this.#logs.push({ atMs: this.elapsedMs, level, message: this.#clip(message) as string, data: this.#clip(data) });
  }

  /** Returns `undefined` for a call with no effects, logs, changes or refusals. */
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
    return text.length > MAX_STORED.text ? `${text.slice(0, MAX_STORED.text).toWellFormed()}…` : value;
  }
}
