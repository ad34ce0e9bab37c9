import type { Context } from "../contract/context.js";
import type { Playback } from "../contract/messages.js";
import type { EffectFacts } from "../contract/record.js";
import type { Effect } from "../contract/result.js";
import type { CannedResponse } from "../sandbox/jail/network/route.js";
import type { EffectScope, Operation } from "./operation.js";

/** The journal's entry for a call over a connection that other calls share. */
export const SESSION_CALL = "session.call";

/** Replaces real effects in a replay or a test. */
export interface MockedEffects {
  /** Answers a raw request, before any check. */
  answer?(operation: string, args: Record<string, unknown>): Promise<unknown>;
  /**
   * Returns a substitute for a checked operation, or undefined to let it run. The name is empty for a jailed program's
   * connection.
   */
  replace?(
    operation: string,
    args: Record<string, unknown>,
    effect: EffectFacts | undefined,
    scope: EffectScope,
  ): Operation["run"] | undefined;
}

export const DRY_RUN_RESPONSE: CannedResponse = {
  status: 200,
  statusText: "Dry run",
  headers: [["content-type", "application/json"]],
  body: Buffer.from("{}"),
};

/** What a test or a replay gives a call in place of the world. Such a call has no outside effect, so it needs no approval. */
export interface Simulation extends MockedEffects {
  /** The only folder that the call's grant can reach. */
  workspace: string;
  /** Used in place of this process's variables. */
  env: Record<string, string | undefined>;
  run?: Context["run"];
  playback?: Playback;
  /** Whether the recorded run was one `SESSION_CALL`. */
  wasInSession?: boolean;
  /** By default UTC, so that a test gives the same result on every machine. */
  timeZone?: string;
  /** The limits that the recorded run had. */
  limits?: Record<string, number>;
}

/**
 * Whether a call and those under it act on the world. A live call does. A dry run reads the real world, and lists what it would
 * change. A test or a replay runs in a simulation.
 *
 * `Effects` applies the mode to each request. A runner never sees it: the runner is told only what to do, such as to discard
 * a program's writes.
 */
export class ExecutionMode {
  static readonly LIVE = new ExecutionMode(false, undefined);

  /** In a dry run, the effects that were listed so far, at every depth. */
  readonly planned: Effect[] | undefined;
  readonly simulation: Simulation | undefined;
  readonly isDryRun: boolean;
  readonly isLive: boolean;
  /** Whether a program's preview runs in its place: in a dry run, and in the replay of one. */
  readonly isPreview: boolean;

  private constructor(isDryRun: boolean, simulation: Simulation | undefined) {
    this.planned = isDryRun ? [] : undefined;
    this.simulation = simulation;
    this.isDryRun = isDryRun;
    this.isPreview = isDryRun || simulation?.run?.dryRun === true;
    this.isLive = !isDryRun && !simulation;
  }

  static of({ dryRun, simulation }: { dryRun?: boolean; simulation?: Simulation }): ExecutionMode {
    return dryRun || simulation ? new ExecutionMode(Boolean(dryRun), simulation) : ExecutionMode.LIVE;
  }
}
