import type { Progress } from "../contract/result.js";
import type { StepState } from "../contract/workflow.js";
import { stepLines } from "./step-lines.js";
import { fitToTerminal, oneLine, printable } from "./terminal.js";

const QUIET_MS = 400;
const FRAME_MS = 100;
const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

/**
 * A spinner line on the terminal, below a workflow's steps. It does not read the keyboard, so Ctrl-C stays a signal.
 */
export class StatusLine {
  readonly #started = performance.now();
  readonly #timer: NodeJS.Timeout | undefined;
  #text: string;
  #steps: readonly StepState[] = [];
  #linesShown = 0;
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

  showSteps(steps: readonly StepState[], skill = this.#text): void {
    if (this.#steps.length === 0) this.#text = skill;
    this.#steps = steps;
  }

  clear(): void {
    if (this.#linesShown > 0) process.stderr.write(this.#eraser());
    this.#linesShown = 0;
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
    const lines = [...this.#stepsInView(), `${frame} ${oneLine(this.#text)} ${Math.floor(elapsed / 1000)}s`];
    const text = fitToTerminal(printable(lines.join("\n")), process.stderr.columns);
    // With wrapping off, wide characters cannot add a row that would not be erased.
    process.stderr.write(`${this.#eraser()}\x1b[?7l${text}\x1b[?7h`);
    this.#linesShown = lines.length;
  }

  #eraser(): string {
    return `\r\x1b[2K${"\x1b[1A\x1b[2K".repeat(Math.max(0, this.#linesShown - 1))}`;
  }

  /** Returns as many steps as fit on the screen, centred on the first that is running. */
  #stepsInView(): string[] {
    const room = Math.max(1, (process.stderr.rows || 24) - 2);
    const active = this.#steps.findIndex(({ status }) => status === "running" || status === "undoing");
    const first = Math.max(0, Math.min(active - Math.floor(room / 2), this.#steps.length - room));
    return stepLines(this.#steps.slice(first, first + room));
  }
}
