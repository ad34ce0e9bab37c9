import { setTimeout as sleep } from "node:timers/promises";
import { fromFailure, SkillcellError } from "../contract/errors.js";
import { describeRequest, type Hide, type JournalExchange } from "../history/journal.js";

/** How long an answer waits for the one recorded before it, which changed code may never request. */
const ORDER_WAIT_MS = 1000;
/** An answer that took this long is delayed as recorded, since it may have raced against a timer. */
const PACED_FROM_MS = 5;

/** The first place where a replay left the recorded path. */
export interface Divergence {
  /** The number of the request, from 1, or `result`. */
  at: number | "result";
  recorded: string;
  replayed: string;
}

function inWords({ operation, args }: Pick<JournalExchange, "operation" | "args">): string {
  const { handle: _handle, ...shown } = args;
  return `${operation} ${JSON.stringify(shown)}`.slice(0, 300);
}

/** Answers a skill's requests from a journal, in the order and at the pace that they were answered. */
export class Player {
  #divergence: Divergence | undefined;
  readonly #exchanges: JournalExchange[];
  readonly #hide: Hide;
  readonly #unused = new Map<string, JournalExchange[]>();
  readonly #given = new Map<number, { done: Promise<void>; resolve(): void }>();
  readonly #stop = new AbortController();
  #asked = 0;

  constructor(exchanges: JournalExchange[], hide: Hide) {
    this.#exchanges = exchanges;
    this.#hide = hide;
    for (const each of exchanges)
      this.#unused.get(each.fingerprint)?.push(each) ?? this.#unused.set(each.fingerprint, [each]);
  }

  readonly answer = async (operation: string, args: Record<string, unknown>): Promise<unknown> => {
    const request = describeRequest(operation, args, this.#hide);
    const expected = this.#exchanges[this.#asked++];
    if (expected?.fingerprint !== request.fingerprint) {
      const [recorded, replayed] = [expected ? inWords(expected) : "no further request", inWords(request)];
      this.#divergence ??= {
        at: this.#asked,
        recorded,
        replayed: replayed + (recorded === replayed ? ", with other data" : ""),
      };
    }
    const exchange = this.#unused.get(request.fingerprint)?.shift();
    if (!exchange)
      throw new SkillcellError("conflict", `The journal has no answer to \`${inWords(request)}\`.`, {
        hint: "The recorded run never asked this.",
      });
    return this.#give(exchange);
  };

  /** The request that the recorded run made next. */
  get next(): JournalExchange | undefined {
    return this.#exchanges[this.#asked];
  }

  /** Takes the next request as made, and returns its answer. */
  skip(): Promise<unknown> {
    const { fingerprint } = this.#exchanges[this.#asked++] as JournalExchange;
    return this.#give(this.#unused.get(fingerprint)?.shift() ?? (this.#exchanges[this.#asked - 1] as JournalExchange));
  }

  async #give(exchange: JournalExchange): Promise<unknown> {
    await this.#waitAsRecorded(exchange);
    if (exchange.error) throw fromFailure(exchange.error);
    return exchange.value;
  }

  /** Returns the first divergence among the requests, if there was one. */
  end(): Divergence | undefined {
    this.#stop.abort();
    const { next } = this;
    return (
      this.#divergence ?? (next && { at: this.#asked + 1, recorded: inWords(next), replayed: "no further request" })
    );
  }

  async #waitAsRecorded({ order, durationMs = 0 }: JournalExchange): Promise<void> {
    const { signal } = this.#stop;
    if (order === undefined) return new Promise(() => undefined);
    if (durationMs >= PACED_FROM_MS) await sleep(durationMs, undefined, { signal });
    if (order > 0 && !this.#divergence)
      await Promise.race([this.#mark(order - 1).done, sleep(ORDER_WAIT_MS, undefined, { ref: false })]);
    setImmediate(this.#mark(order).resolve);
  }

  #mark(order: number): { done: Promise<void>; resolve(): void } {
    let mark = this.#given.get(order);
    if (!mark) {
      let resolve = (): void => undefined;
      const done = new Promise<void>((given) => (resolve = given));
      mark = { done, resolve };
      this.#given.set(order, mark);
    }
    return mark;
  }
}
