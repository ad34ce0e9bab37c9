import type { Caller } from "../callers/callers.js";
import type { Charge } from "../callers/quota.js";
import type { Cancellation } from "../contract/cancellation.js";
import type { Canary } from "../contract/installation.js";
import type { Limits } from "../contract/limits.js";
import type { Effects } from "../effects/effects.js";
import type { Authority } from "../policy/authority.js";
import type { Resolution, Setup, Target } from "../resolution/resolver.js";
import type { VerifiedSkill } from "../resolution/verify.js";
import type { Slot } from "../sandbox/admission.js";
import type { ResultCache } from "./result-cache.js";

/*
 * The result of each stage of the call path. Each extends the one before, so a function's type says what has been checked.
 * A stage writes its new keys first, as in `{ verified, ...resolved }`, which V8 copies three times as fast as the other order.
 * An earlier key would win in that order, so no stage reuses a name.
 */

/** The reference has led to one entry point of one skill. */
export interface Resolved {
  /** Set for a caller that `caller add` made. */
  readonly account?: Caller;
  readonly setup: Setup;
  readonly resolution: Resolution;
  readonly target: Target;
  /** Set where the call went to a version on trial. */
  readonly canary?: Canary;
}

/** The skill's files have been hashed. */
export interface Verified extends Resolved {
  readonly verified: VerifiedSkill;
}

/** The skill is trusted and approved, and the call has its grant. */
export interface Authorized extends Verified {
  /** The checked input, with its defaults. A call that was checked without an input has none. */
  readonly input: unknown;
  readonly authority: Authority;
}

/** The call is confirmed and paid for, and has only its work ahead. */
export interface Accepted extends Authorized {
  readonly charge: Charge | undefined;
}

/** The call has its variables, and the `Effects` that check its requests. No code of the skill has run yet. */
export interface Ready extends Accepted {
  readonly effects: Effects;
  /** Set where the manifest's `cache` applies to the call. */
  readonly results: ResultCache | undefined;
  readonly env: Record<string, string>;
  readonly limits: Limits;
  /** Ends the work. It is the call's own cancellation, except for a workflow, which undoes its steps after a cancellation. */
  readonly cancellation: Cancellation;
}

/** The work has begun on this host. */
export interface Started extends Ready {
  readonly hasStarted: true;
  readonly slot: Slot;
  /** When the call or one above it runs out of time, by `performance.now()`. */
  readonly deadline: number;
}

/** The latest stage's result, for code that must cope with a call that stopped at any stage. */
export type Reached = Partial<Started>;
