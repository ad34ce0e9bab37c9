import type { Progress } from "../contract/result.js";
import { fitToTerminal, oneLine, printable } from "./terminal.js";

const QUIET_MS = 400;
const FRAME_MS = 100;
const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

/** One line on a terminal that shows long work going on. It leaves the keyboard alone, so Ctrl-C stays a signal. */
export class StatusLine {
  readonly #started = performance.now();
  readonly #timer: NodeJS.Timeout | undefined;
  #text: string;
  #isShown = false;
  #pauses = 0;

  constructor(text: string) {
    this.#text = text;
    const isTerminal = process.stderr.isTTY && process.env.TERM !== "dumb";
    this.#timer = isTerminal ? setInterval(() => this.#draw(), FRAME_MS).unref() : undefined;
  }

  update({ skill, done, total, message }: Progress): void {
    const amount = total ? `${done}/${total} (${Math.floor((100 * done) / total)}%)` : done > 0 ? String(done) : "";
    this.#text = [skill, amount, message].filter(Boolean).join(" ");
  }

  clear(): void {
    if (this.#isShown) process.stderr.write("\r\x1b[2K");
    this.#isShown = false;
  }

  async pausedFor<Value>(work: () => Promise<Value>): Promise<Value> {
    this.#pauses++;
    this.clear();
    try {
      return await work();
    } finally {
      this.#pauses--;
    }
  }

  stop(): void {
    clearInterval(this.#timer);
    this.clear();
  }

  #draw(): void {
    const elapsed = performance.now() - this.#started;
    if (elapsed < QUIET_MS || this.#pauses > 0) return;
    const frame = FRAMES[Math.floor(elapsed / FRAME_MS) % FRAMES.length];
    const line = `${frame} ${printable(oneLine(this.#text))} ${Math.floor(elapsed / 1000)}s`;
    process.stderr.write(`\r\x1b[2K${fitToTerminal(line, process.stderr.columns)}`);
    this.#isShown = true;
  }
}
