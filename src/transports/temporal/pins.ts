import { permissionRequestOf, reachOf } from "../../resolution/reach.js";
import type { Setup, Target } from "../../resolution/resolver.js";
import type { VerifiedSkill } from "../../resolution/verify.js";
import type { Pin } from "./messages.js";

/** The code of a workflow, and of all that it can reach. Policy plays no part, since that differs between machines. */
export async function pinsOf(setup: Setup, verified: VerifiedSkill, { action }: Target): Promise<Pin[]> {
  const own = permissionRequestOf(setup, verified, [action], []);
  return (await reachOf(setup, verified, own, [])).map(({ name, identity }) => [name, String(identity)]);
}

/** The name of a skill that only one side has, or that the two have with other bytes. */
export function firstDifference(ours: Pin[], theirs: Pin[]): string | undefined {
  const absentFrom = (pins: Pin[]) => (pin: Pin) => !pins.some(([, identity]) => identity === pin[1]);
  return (theirs.find(absentFrom(ours)) ?? ours.find(absentFrom(theirs)))?.[0];
}
