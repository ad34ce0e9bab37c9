import type { Context } from "../contract/context.js";
import { type Failure, SkillcellError, toFailure } from "../contract/errors.js";
import { isRecord } from "../contract/json.js";
import { type CellReadings, READING_KINDS, type Tape } from "../contract/messages.js";
import { sha256 } from "../disk/files.js";
import { HIDDEN } from "./credential-patterns.js";
import type { Redactor } from "./redactor.js";

const VERSION = 1;
const SHOWN_ARGUMENT = 2000;

/** One request from a skill to the host, with its answer. A request that was never answered has no `order`. */
export interface JournalExchange {
  operation: string;
  /** Long texts and bytes are left out. */
  args: Record<string, unknown>;
  /** A hash of the operation and all its arguments, including those left out of `args`. */
  fingerprint: string;
  /** The position of this answer among all the call's answers. */
  order?: number;
  durationMs?: number;
  value?: unknown;
  error?: Failure;
  /** Set if the answer was the content of a secret file, which is not stored. */
  isSecret?: true;
}

/** Returns a copy of a value with marks in place of secrets and credentials. */
export type Hide = <Value>(value: Value) => Value;

/** Everything but the input that a call received from outside. A replay runs against this. */
interface RunJournal {
  run: Context["run"];
  startedAt: number;
  /** Whether the cell had served earlier calls. The journal does not hold the module state that they left. */
  wasWarm: boolean;
  /** The cell's time zone. By default, UTC. */
  timeZone?: string;
  /** The granted variables that were set. */
  variables: string[];
  limits: Record<string, number>;
  exchanges: JournalExchange[];
  readings: CellReadings;
  /** Set if credentials were hidden before the fingerprints were computed. Journals from older releases lack this. */
  hidesCredentials?: true;
}

function roughSize(value: unknown): number {
  if (typeof value === "string" || value instanceof Uint8Array) return value.length;
  return typeof value === "object" && value !== null
    ? Object.values(value).reduce((sum: number, item) => sum + 8 + roughSize(item), 0)
    : 0;
}

const bytesAsText = (_key: string, item: unknown) =>
  item instanceof Uint8Array ? Buffer.from(item).toString("latin1") : item;

export function describeRequest(
  operation: string,
  given: Record<string, unknown>,
  hide: Hide,
): Pick<JournalExchange, "operation" | "args" | "fingerprint"> {
  const entries = Object.entries(hide(given)).map(([name, value]): [string, unknown] => [
    name,
    bytesAsText(name, value),
  ]);
  const args = Object.fromEntries(entries.filter(([, value]) => roughSize(value) <= SHOWN_ARGUMENT));
  // A replay puts the mark where the credential was, and a URL then encodes it.
  const json = JSON.stringify([operation, entries]).replaceAll(encodeURIComponent(HIDDEN), HIDDEN);
  return { operation, args, fingerprint: sha256(json) };
}

/** Hides credentials in each response or file as a whole, since one may lie across two chunks. The chunks keep their number. */
function hideAcrossChunks(chunks: JournalExchange[], hide: Hide): void {
  const whole = hide(Buffer.concat(chunks.map(({ value }) => value as Uint8Array)));
  let at = 0;
  for (const chunk of chunks) {
    const end = chunk === chunks.at(-1) ? whole.length : at + (chunk.value as Uint8Array).length;
    chunk.value = whole.subarray(at, end);
    at = end;
  }
}

/** Holds a call's journal in memory. Most journals are dropped when the call succeeds, so encoding waits until one is needed. */
export class JournalWriter implements Tape {
  wasWarm = false;
  timeZone: string | undefined;
  #exchanges: Omit<JournalExchange, "fingerprint">[] | undefined = [];
  #readings: CellReadings | undefined;
  #room: number;
  #answered = 0;

  constructor(maxBytes: number) {
    this.#room = maxBytes;
  }

  readonly add = (readings: CellReadings, bytes: number): void => {
    if (!this.#take(bytes)) return;
    this.#readings ??= {};
    for (const kind of [...READING_KINDS, "timer"] as const) {
      if (Array.isArray(readings[kind])) this.#readings[kind] = (this.#readings[kind] ?? []).concat(readings[kind]);
    }
  };

  watch(operation: string, args: Record<string, unknown>, answer: Promise<unknown>): void {
    if (!this.#take(100 + roughSize(args))) return;
    const exchange: Omit<JournalExchange, "fingerprint"> = { operation, args };
    const started = performance.now();
    const settle = (outcome: Pick<JournalExchange, "value" | "error">) => {
      // A `cancelled` answer comes after the skill has ended, so the skill never saw it.
      if (outcome.error?.code === "cancelled" || !this.#take(roughSize(outcome))) return;
      Object.assign(exchange, outcome, {
        order: this.#answered++,
        durationMs: Math.round(performance.now() - started),
      });
    };
    this.#exchanges?.push(exchange);
    answer.then(
      (value) => settle({ value }),
      (error: unknown) => settle({ error: toFailure(error) }),
    );
  }

  /** Calls `visit` with every request and its answer. */
  scan(visit: (value: unknown) => void): void {
    for (const { args, value, error } of this.#exchanges ?? []) visit([args, value, error]);
  }

  /** Returns the journal as JSON, or a note on why it cannot be stored. */
  encode(
    facts: Pick<RunJournal, "run" | "startedAt" | "variables" | "limits">,
    redactor: Redactor,
    { hide, secretReads }: { hide: Hide; secretReads: Set<object> | undefined },
  ): { journal: string } | { note: string } {
    if (!this.#exchanges) return { note: "Its journal was too large to keep." };
    const streams = new Map<string, JournalExchange[]>();
    const exchanges = this.#exchanges.map(({ operation, args, value, error, ...timing }): JournalExchange => {
      const exchange = { ...describeRequest(operation, args, hide), ...timing, error: hide(error) };
      if (secretReads?.has(args)) return { ...exchange, value: HIDDEN, isSecret: true };
      if (!(value instanceof Uint8Array) || value.length === 0 || operation === "fs.readFile")
        return { ...exchange, value: hide(value) };
      const chunk = { ...exchange, value: redactor.value(value) };
      const key = JSON.stringify([operation, args.handle ?? args.path]);
      streams.get(key)?.push(chunk) ?? streams.set(key, [chunk]);
      return chunk;
    });
    for (const chunks of streams.values()) {
      if (!redactor.isIdle && redactor.holds(Buffer.concat(chunks.map(({ value }) => value as Uint8Array))))
        return { note: "Its journal was not kept, since a hidden value lay across two chunks of it." };
      hideAcrossChunks(chunks, hide);
    }
    const stored = exchanges.map(({ value, ...rest }) =>
      value instanceof Uint8Array ? { ...rest, bytes: Buffer.from(value).toString("base64") } : { ...rest, value },
    );
    return {
      journal: JSON.stringify({
        version: VERSION,
        ...facts,
        wasWarm: this.wasWarm,
        hidesCredentials: true,
        timeZone: this.timeZone,
        exchanges: stored,
        readings: this.#readings ?? {},
      }),
    };
  }

  #take(bytes: number): boolean {
    this.#room -= bytes;
    if (this.#room < 0) this.#exchanges = undefined;
    return this.#exchanges !== undefined;
  }
}

export function decodeJournal(json: string): RunJournal {
  const stored: unknown = JSON.parse(json);
  if (!isRecord(stored) || stored.version !== VERSION)
    throw new SkillcellError("incompatible", "A newer Skillcell wrote this run's journal.", {
      hint: "Upgrade Skillcell.",
    });
  const exchanges = (stored.exchanges as (JournalExchange & { bytes?: string })[]).map(({ bytes, ...rest }) =>
    bytes === undefined ? rest : { ...rest, value: Buffer.from(bytes, "base64") },
  );
  return { ...(stored as unknown as RunJournal), exchanges };
}
