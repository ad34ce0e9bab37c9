import { setTimeout as sleep } from "node:timers/promises";
import type { Msg } from "@nats-io/transport-node";
import { messageOf } from "../../contract/errors.js";
import { MB } from "../../contract/units.js";
import { sha256 } from "../../disk/files.js";
import { type Advert, advertShape, presenceShape } from "./advert.js";
import type { Link } from "./link.js";
import { checkVersion } from "./messages.js";
import { SUBJECTS } from "./subjects.js";

export const PRESENCE_MS = 2000;
const MISSED_PRESENCES = 3;
/** The number of workers is unknown, so a roll call ends when no new worker has answered for this long. */
const QUIET_MS = 250;
const MAX_ADVERT_BYTES = 256 * MB;

export const advertHash = (bytes: Uint8Array): string => sha256(bytes).slice(0, 32);

/** Tracks the live workers and their skills. Workers with the same skills share one advert, which is fetched once. */
export class Directory {
  onChange: () => void = () => undefined;
  readonly #link: Link;
  readonly #self: string;
  readonly #workers = new Map<string, { hash: string; missed: number; advert?: Advert }>();
  readonly #adverts = new Map<string, Promise<Advert>>();
  readonly #inbox: string;
  readonly #timer = setInterval(() => this.#expire(), PRESENCE_MS).unref();
  #warnedAt = 0;
  #hasCalledRoll = false;

  constructor(link: Link, self: string) {
    this.#link = link;
    this.#self = self;
    this.#inbox = link.client.createInbox();
    for (const subject of [SUBJECTS.presence, this.#inbox]) link.listen(subject, (message) => this.#onMessage(message));
  }

  /** One advert for each worker. */
  get adverts(): Advert[] {
    return [...this.#workers.values()].flatMap(({ advert }) => advert ?? []);
  }

  /**
   * Asks all workers to announce themselves. One roll call is enough, because their heartbeats keep the directory
   * current.
   */
  async rollCall(): Promise<void> {
    if (this.#hasCalledRoll) return;
    const first = await this.#link.ask(SUBJECTS.rollCall);
    if (!first) return;
    await this.#onMessage(first);
    this.#link.publish(SUBJECTS.rollCall, "", { reply: this.#inbox });
    for (let before = -1; before !== this.#workers.size; await sleep(QUIET_MS)) before = this.#workers.size;
    await Promise.allSettled(this.#adverts.values());
    this.#hasCalledRoll = true;
  }

  /** Finds one worker that has a skill. If there is none, NATS reports that at once. */
  async seek(name: string): Promise<void> {
    const answer = await this.#link.ask(SUBJECTS.find(name));
    if (answer) await this.#onMessage(answer);
  }

  /**
   * Drops workers after NATS has reported no responders. A worker that is still alive returns with its next heartbeat.
   */
  forget(isGone: (advert: Advert) => boolean): void {
    for (const [id, { advert }] of this.#workers) if (advert && isGone(advert)) this.#drop(id);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  async #onMessage(message: Msg): Promise<void> {
    try {
      if (message.data.length === 0) return;
      checkVersion(message.json(), "Its message");
      const { id, advert: hash } = presenceShape.parse(message.json());
      if (id === this.#self) return;
      if (!hash) return this.#drop(id);
      const known = this.#workers.get(id);
      const worker = known?.hash === hash ? known : { hash, missed: 0, advert: known?.advert };
      worker.missed = 0;
      this.#workers.set(id, worker);
      const advert = await this.#advertOf(id, hash);
      if (worker.advert === advert) return;
      worker.advert = advert;
      this.onChange();
    } catch (error) {
      // An unreadable heartbeat repeats every few seconds, so the warning is rate-limited.
      if (Date.now() - this.#warnedAt > 60_000 && !this.#link.failure)
        this.#link.onError(`A worker is left out. ${messageOf(error)}`);
      this.#warnedAt = Date.now();
    }
  }

  #advertOf(id: string, hash: string): Promise<Advert> {
    const advert = this.#adverts.get(hash) ?? this.#fetch(id, hash);
    this.#adverts.set(hash, advert);
    advert.catch(() => this.#adverts.delete(hash));
    return advert;
  }

  /** Fetches an advert in parts, because it may be larger than one message. */
  async #fetch(id: string, hash: string): Promise<Advert> {
    let bytes = Buffer.alloc(0);
    while (advertHash(bytes) !== hash) {
      const part = await this.#link.ask(SUBJECTS.offer(id), String(bytes.length));
      if (!part?.data.length || bytes.length > MAX_ADVERT_BYTES) throw new Error("Its skills could not be read.");
      bytes = Buffer.concat([bytes, part.data]);
    }
    return advertShape.parse(JSON.parse(bytes.toString()));
  }

  #drop(id: string): void {
    if (this.#workers.delete(id)) this.onChange();
  }

  #expire(): void {
    for (const [id, worker] of this.#workers) if (++worker.missed > MISSED_PRESENCES) this.#drop(id);
    const used = new Set(Array.from(this.#workers.values(), ({ hash }) => hash));
    for (const hash of this.#adverts.keys()) if (!used.has(hash)) this.#adverts.delete(hash);
  }
}
