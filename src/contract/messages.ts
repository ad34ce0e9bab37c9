import type { Context } from "./context.js";
import type { Failure } from "./errors.js";
import type { LogLevel } from "./result.js";

/** How a bundle is named in the stack traces that leave a cell. */
export const BUNDLE_NAME = "skill:bundle";
/** With this many requests open, a cell sends no more until the host answers one. */
export const MAX_OPEN_REQUESTS = 64;

/** What the host knows of where a request came from. */
export interface Sender {
  /** The size of the request. */
  bytes: number;
  /** Returns a promise to wait on while the sender is behind in reading its answers. */
  drained(): Promise<void> | undefined;
}

export const READING_KINDS = ["date", "clock", "seed", "uuid", "bytes"] as const;
export type ReadingKind = (typeof READING_KINDS)[number];
/** Clock readings and random values, in order, each with the number of times that it came in a row. */
export type Readings = Partial<Record<ReadingKind, [value: number | string, times: number][]>>;

/** What a cell notes for the journal: its readings, and when its timers fired (`guest/timer-order.ts`). */
export type CellReadings = Readings & { timer?: Readings[ReadingKind] };

/** What a replay gives a cell. */
export interface Playback {
  readings: CellReadings;
  startedAt: number;
  /** Set if the module was already loaded in the recorded call. Loading it in the replay must then use none of the readings. */
  wasWarm: boolean;
}

/** Records a cell's clock readings and random values, for the journal. */
export interface Tape {
  timeZone?: string;
  wasWarm: boolean;
  add(readings: CellReadings, bytes: number): void;
}

export interface CallMessage {
  type: "call";
  call: number;
  /** Sent with a cell's first call only. */
  code?: string;
  /** Sent with `code` when that is a loader and not the skill itself. The code's `load` export is then a `Loader`. */
  setup?: unknown;
  /** An export of this name is called in place of `execute`. */
  action?: string;
  input: unknown;
  env: Record<string, string>;
  /** The placeholder of each granted secret. */
  secrets: Record<string, string>;
  run: Context["run"];
  outputLimit: number;
  /** How long the guest may wait after the skill has returned, to see whether a timer that it left makes a request. */
  lingerMs?: number;
  playback?: Playback;
}

/** Asks the host for an effect, on behalf of the running call. */
export type Ask = <Value>(operation: string, args: Record<string, unknown>) => Promise<Value>;

export interface Loaded<Input> {
  execute(input: Input, context: Context): unknown;
  /** Checked after each call. A spent cell is not reused. */
  isSpent(): boolean;
}

export type Loader<Setup, Input> = (setup: Setup, ask: Ask) => Promise<Loaded<Input>>;

export type HostMessage =
  | CallMessage
  | { type: "reply"; request: number; value?: unknown; error?: Failure }
  | { type: "abort"; error: Failure }
  /** Ends the read that a finished call left open. */
  | { type: "idle" };

/** Why a call failed, as the cell reports it. The host chooses the error code. */
export type GuestError =
  | { cause: "request"; request: number; stack?: string }
  | { cause: "memory" | "output" | "no-export" }
  | { cause: "forbidden" | "secret" | "not-json"; message: string; stack?: string }
  | {
      cause: "thrown";
      message: string;
      stack?: string;
      type?: string;
      hint?: string;
      details?: unknown;
      retryable?: boolean;
    };

export type GuestMessage =
  | { type: "ready" }
  | { type: "request"; call: number; request: number; operation: string; args: Record<string, unknown> }
  | { type: "log"; call: number; level: LogLevel; message: string; data?: unknown }
  | { type: "readings"; call: number; readings: CellReadings }
  | { type: "progress"; call: number; done: number; total?: number; message?: string }
  | { type: "end"; call: number; output?: unknown; fault?: GuestError; reading: boolean; spent: boolean };

export interface ResponseHead {
  status: number;
  statusText: string;
  headers: [string, string][];
  url: string;
  redirected: boolean;
  hasBody: boolean;
}

/** How often a cell's watchdog reports, where there is one. */
export const HEARTBEAT_MS = 10;
