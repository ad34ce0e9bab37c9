import type { CellReadings } from "../contract/messages.js";
import { later } from "./engine-timers.js";

/*
 * A replay gets its answers at about the recorded pace, so a timer that nearly tied with an answer could change places with it.
 * A live call therefore notes each timer that fires as `<timer>:<answers>`: the timer's number in the call, and how many answers
 * the skill had by then. A replay holds a timer or an answer back until its recorded place comes.
 */

type Work = () => void;

/** Noted when a call sets its first timer. It tells a call whose timers never fired from a journal that does not note timers. */
const NOTES_TIMERS = "0:0";
/** How long a replay waits for the recorded next event, which a run that has diverged may never cause. After that it keeps no order. */
const WAIT_MS = 1000;

/** Decides when a call's timers fire and its answers arrive. */
export interface TimerOrder {
  /** Returns the number of a new timer. */
  addTimer(): number;
  onTimer(timer: number, fire: Work): void;
  /** Called when the skill clears a timer, which may be one that is held back. */
  removeTimer?(timer: number): void;
  onAnswer(deliver: Work): void;
}

export class NotedOrder implements TimerOrder {
  readonly #note: (place: string) => void;
  #timers = 0;
  #answers = 0;

  constructor(note: (place: string) => void) {
    this.#note = note;
  }

  addTimer(): number {
    if (this.#timers === 0) this.#note(NOTES_TIMERS);
    return ++this.#timers;
  }

  onTimer(timer: number, fire: Work): void {
    this.#note(`${timer}:${this.#answers}`);
    fire();
  }

  onAnswer(deliver: Work): void {
    this.#answers++;
    deliver();
  }
}

export class ReplayedOrder implements TimerOrder {
  readonly #recorded: { timer: number; answers: number; times: number }[];
  /** By number, so that an interval that comes due again while it is held fires once. */
  readonly #heldTimers = new Map<number, Work>();
  readonly #heldAnswers: Work[] = [];
  #isOrdered: boolean;
  #isBetweenEvents = false;
  #timers = 0;
  #answers = 0;
  #stopWaiting: Work | undefined;

  constructor(noted: CellReadings["timer"] = []) {
    this.#isOrdered = noted[0]?.[0] === NOTES_TIMERS;
    this.#recorded = noted.slice(1).map(([place, times]) => {
      const [timer = 0, answers = 0] = String(place).split(":").map(Number);
      return { timer, answers, times };
    });
  }

  addTimer(): number {
    return ++this.#timers;
  }

  onTimer(timer: number, fire: Work): void {
    this.#heldTimers.set(timer, fire);
    this.#release();
  }

  removeTimer(timer: number): void {
    this.#heldTimers.delete(timer);
  }

  onAnswer(deliver: Work): void {
    this.#heldAnswers.push(deliver);
    this.#release();
  }

  get #isHolding(): boolean {
    return this.#heldTimers.size + this.#heldAnswers.length > 0;
  }

  /** Runs the next event if it is here. The one after it waits for a later tick, so that the promises in between run first. */
  #release(): void {
    if (this.#isBetweenEvents) return;
    const work = this.#takeNext();
    if (work) {
      this.#stopWaiting?.();
      this.#stopWaiting = undefined;
    }
    if (this.#isHolding) {
      if (work) this.#releaseOnLaterTick();
      else this.#stopWaiting ??= later(() => this.#dropOrder(), WAIT_MS);
    }
    work?.();
  }

  #releaseOnLaterTick(): void {
    this.#isBetweenEvents = true;
    later(() => {
      this.#isBetweenEvents = false;
      this.#release();
    }, 0);
  }

  #dropOrder(): void {
    this.#stopWaiting = undefined;
    if (this.#isHolding) this.#isOrdered = false;
    this.#release();
  }

  #takeNext(): Work | undefined {
    if (!this.#isOrdered) return this.#heldAnswers.shift() ?? this.#takeTimer([...this.#heldTimers.keys()][0]);
    const next = this.#recorded[0];
    if (!next || this.#answers < next.answers) {
      if (this.#heldAnswers.length > 0) this.#answers++;
      return this.#heldAnswers.shift();
    }
    const fire = this.#takeTimer(next.timer);
    if (fire && --next.times === 0) this.#recorded.shift();
    return fire;
  }

  #takeTimer(timer = 0): Work | undefined {
    const fire = this.#heldTimers.get(timer);
    this.#heldTimers.delete(timer);
    return fire;
  }
}
