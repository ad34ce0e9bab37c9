import type { Msg } from "@nats-io/transport-node";
import * as z from "zod";
import type { Intake } from "./intake.js";
import type { Arrival, WorkerContext } from "./job.js";
import { token } from "./messages.js";
import { PROTOCOL, SUBJECTS } from "./subjects.js";

const REPEAT_MS = 500;
const GIVE_MS = 500;
const [SUBJECT, WAITED] = ["Skillcell-Subject", "Skillcell-Waited"];

const backlogShape = z.object({ v: z.literal(PROTOCOL), id: token, subjects: z.array(z.string()) });
const wantShape = backlogShape.extend({ room: z.int() });

/**
 * Work stealing. NATS picks a worker at random, even a full one. So a worker announces its backlog, and a worker with
 * free slots asks for the oldest calls in it. A call moves only before it starts, and its result goes straight to its
 * caller.
 */
export class Sharing {
  /** False during a drain, when the worker still gives calls away but takes none. */
  isTaking = true;
  isAsking = false;
  readonly #worker: WorkerContext;
  readonly #intake: Intake;
  readonly #serves: (subject: string) => boolean;
  /** The other workers' backlogs that this one could serve. */
  readonly #backlogs = new Map<string, string[]>();
  readonly #timer = setInterval(() => this.#intake.waiting.size > 0 && this.#announce(true), REPEAT_MS);
  #announced = "";
  #isDue = false;

  constructor(
    worker: WorkerContext,
    intake: Intake,
    serves: (subject: string) => boolean,
    take: (arrival: Arrival) => void,
  ) {
    const { link, id } = worker;
    this.#worker = worker;
    this.#intake = intake;
    this.#serves = serves;
    intake.onChange = () => this.#changed();
    link.listen(SUBJECTS.backlog, (message) => this.#onMessage(message));
    link.listen(SUBJECTS.give(id), (message) => this.#give(message));
    link.listen(SUBJECTS.take(id), ({ headers, reply, data }) =>
      take({ subject: headers?.get(SUBJECT) ?? "", reply, data, at: performance.now() - Number(headers?.get(WAITED)) }),
    );
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #changed(): void {
    if (this.#isDue || (this.#intake.waiting.size + this.#backlogs.size === 0 && this.#announced === "")) return;
    this.#isDue = true;
    setImmediate(() => {
      this.#isDue = false;
      this.#announce(false);
      this.#ask();
    });
  }

  #announce(evenIfSame: boolean): void {
    const subjects = [...new Set(Array.from(this.#intake.waiting, ({ arrival }) => arrival.subject))].sort();
    if (!evenIfSame && subjects.join() === this.#announced) return;
    this.#announced = subjects.join();
    this.#worker.link.publish(SUBJECTS.backlog, JSON.stringify({ v: PROTOCOL, id: this.#worker.id, subjects }));
  }

  #onMessage(message: Msg): void {
    const { id, subjects } = backlogShape.parse(message.json());
    const ours = id === this.#worker.id ? [] : subjects.filter(this.#serves);
    if (ours.length === 0) return void this.#backlogs.delete(id);
    this.#backlogs.set(id, ours);
    this.#ask();
  }

  /**
   * Asks one worker at a time. The calls arrive before the reply, so the count of free slots is current for the next
   * request.
   */
  async #ask(): Promise<void> {
    const { link, id } = this.#worker;
    while (!this.isAsking && this.isTaking && this.#intake.room > 0 && this.#backlogs.size > 0) {
      const [other, subjects] = [...this.#backlogs][Math.floor(Math.random() * this.#backlogs.size)] as [
        string,
        string[],
      ];
      const want = JSON.stringify({ v: PROTOCOL, id, subjects, room: this.#intake.room });
      this.isAsking = true;
      const [asked] = await Promise.allSettled([link.ask(SUBJECTS.give(other), want, GIVE_MS)]);
      this.isAsking = false;
      const hasGiven = asked.status === "fulfilled" && Number(asked.value?.string()) > 0;
      // If that worker has announced a newer backlog meanwhile, the newer one stays.
      if (!hasGiven && this.#backlogs.get(other) === subjects) this.#backlogs.delete(other);
    }
  }

  #give(message: Msg): void {
    const { link } = this.#worker;
    const { id, subjects, room } = wantShape.parse(message.json());
    let given = 0;
    for (const job of this.#intake.waiting) {
      const { subject, reply, data, at } = job.arrival;
      if (given >= room) break;
      if (!subjects.includes(subject) || data.length > link.maxBytes + 256) continue;
      const headers = link.client.headers();
      headers.set(SUBJECT, subject);
      headers.set(WAITED, String(Math.round(performance.now() - at)));
      job.sendEvent("alive");
      link.publish(SUBJECTS.take(id), data, { reply, headers });
      this.#intake.release(job);
      given++;
    }
    message.respond(String(given));
    // The other worker forgets a backlog that gave it nothing, so the backlog is announced again even if it is
    // unchanged.
    this.#announce(given === 0);
  }
}
