import type { Context } from "../contract/context.js";
import type { Playback } from "../contract/messages.js";
import type { MockedEffects } from "./mocked-effects.js";

/** What a replay or a test gives a call in place of the world. Such a call has no outside effect, so it needs no approval. */
export interface Simulation extends MockedEffects {
  /** The only folder that its grant can reach. */
  workspace: string;
  /** In place of this process's variables. */
  env: Record<string, string | undefined>;
  run?: Context["run"];
  playback?: Playback;
  /** By default UTC, so that a test gives one result on every machine. */
  timeZone?: string;
  /** The limits that the recorded run had. */
  limits?: Record<string, number>;
}
