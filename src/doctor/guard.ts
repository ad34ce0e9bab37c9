import { guardStatus } from "../guard/status.js";
import type { Host } from "../runtime/index.js";
import type { Diagnosis } from "./finding.js";

/** Tests the hook of each agent that the user has. A guard that was never set up is no fault. */
export async function checkGuard({ home, workspace }: Host): Promise<Diagnosis[]> {
  const states = { guarded: "ok", unguarded: "warning", broken: "fault" } as const;
  return (await guardStatus(home, workspace)).flatMap(({ agent, state, guarded, reason, fix }): Diagnosis[] => {
    const message = guarded ? `Guarded ${reason}.` : `Not guarded: ${reason}.`;
    return state === "absent" ? [] : [{ area: "guard", subject: agent, state: states[state], message, fix }];
  });
}
