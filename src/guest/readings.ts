import type { CellReadings, Playback, ReadingKind } from "../contract/messages.js";
import { send } from "./channel.js";
import { NotedOrder, ReplayedOrder, type TimerOrder } from "./timer-order.js";

type Value = number | string;

/** The most readings of each kind that one call records. Later readings are live, so a replay may differ. */
const MAX_READINGS = 10_000;

/** One call's clock readings, random values and timers: noted for the host's journal, or played back from it. */
export class CallReadings {
  static current: CallReadings | undefined;
  readonly order: TimerOrder;
  readonly #call: number;
  readonly #playback: Playback | undefined;
  readonly #counts: Partial<Record<keyof CellReadings, number>> = {};
  readonly #drift: Partial<Record<ReadingKind, number>> = {};
  #unsent: CellReadings | undefined;

  constructor(call: number, playback: Playback | undefined) {
    this.#call = call;
    this.#playback = playback;
    this.order = playback
      ? new ReplayedOrder(playback.readings.timer)
      : new NotedOrder((place) => this.#note("timer", place));
    if (playback) this.#drift.date = playback.startedAt - liveNow();
  }

  take<Kind extends Value>(kind: ReadingKind, live: Kind): Kind {
    return (
      this.#playback ? this.#play(kind, live, this.#playback.readings[kind] ?? []) : this.#note(kind, live)
    ) as Kind;
  }

  /**
   * Sends the unsent readings. Call this before any other message, so that the journal is current if the cell is
   * killed.
   */
  flush(): void {
    if (this.#unsent) send({ type: "readings", call: this.#call, readings: this.#unsent });
    this.#unsent = undefined;
  }

  #note(kind: keyof CellReadings, value: Value): Value {
    const count = this.#counts[kind] ?? 0;
    if (count >= MAX_READINGS) return value;
    this.#unsent ??= {};
    this.#unsent[kind] ??= [];
    const last = this.#unsent[kind].at(-1);
    if (last?.[0] === value) last[1]++;
    else {
      this.#unsent[kind].push([value, 1]);
      this.#counts[kind] = count + 1;
    }
    if (count === 0) this.flush();
    return value;
  }

  /** Returns the next recorded value. When the recording runs out, a clock continues from its last reading. */
  #play(kind: ReadingKind, live: Value, recorded: [Value, number][]): Value {
    const at = this.#counts[kind] ?? 0;
    const next = recorded[at];
    if (!next) return typeof live === "number" && kind !== "seed" ? live + (this.#drift[kind] ?? 0) : live;
    if (--next[1] <= 0) this.#counts[kind] = at + 1;
    if (typeof live === "number") this.#drift[kind] = Number(next[0]) - live;
    return next[0];
  }
}

const liveNow = Date.now;

export function reading<Kind extends Value>(kind: ReadingKind, live: Kind): Kind {
  return CallReadings.current ? CallReadings.current.take(kind, live) : live;
}
