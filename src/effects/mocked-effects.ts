import type { EffectFacts } from "../contract/record.js";
import type { CannedResponse } from "../sandbox/jail/network/route.js";
import type { EffectScope, Operation } from "./operation.js";

/** Takes the world's place, in a replay or a test. */
export interface MockedEffects {
  /** Answers a request as it came, before any check. */
  answer?(operation: string, args: Record<string, unknown>): Promise<unknown>;
  /** Gives what to do in place of a checked operation, or nothing to let it run. A program's connection has no name. */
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
