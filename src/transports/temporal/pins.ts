import type { Call } from "../../runtime/call.js";
import { permissionRequestOf, reachOf } from "../../resolution/reach.js";
import { type Resolution, targetOf, type Verified } from "../../resolution/resolver.js";
import type { Pin } from "./messages.js";

/** The code of a verified call, and of all that it can reach. Policy plays no part, since that differs between machines. */
export async function pinsOf({ host, setup, resolution, verified }: Call): Promise<Pin[]> {
  const from = verified as Verified;
  const own = permissionRequestOf(host, setup, from, [targetOf(resolution as Resolution).action], []);
  return (await reachOf(host, setup, from, own, [])).map(({ name, identity }) => [name, String(identity)]);
}

/** The name of a skill that only one side has, or that the two have with other bytes. */
export function firstDifference(ours: Pin[], theirs: Pin[]): string | undefined {
  const absentFrom = (pins: Pin[]) => (pin: Pin) => !pins.some(([, identity]) => identity === pin[1]);
  return (theirs.find(absentFrom(ours)) ?? ours.find(absentFrom(theirs)))?.[0];
}
