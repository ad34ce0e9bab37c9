import { probeKey } from "../catalog/scan.js";
import { authorize } from "./authorize.js";
import type { Call } from "./call.js";
import { checkTrusted, type Resolution, resolve, targetOf, verify } from "../resolution/resolver.js";

/**
 * Learns the contract of an npm package that prints it, and resolves the call again. The probe has no grant, so only a
 * package with dependencies to install needs approval for it.
 */
export async function introduce(call: Call, unknown: Resolution): Promise<Resolution> {
  const { host, setup, cancellation } = call;
  const verified = await verify(host, unknown);
  checkTrusted(setup, verified);
  const target = targetOf({ ...unknown, actionName: undefined });
  await authorize(call, verified, target);
  const { action } = target;
  const { probePackage } = await import("../runners/process/npm-package.js");
  const announce = (message: string) => call.progress({ done: 0, message });
  const probed = await probePackage({ ...verified, action }, host, {
    cancellation,
    announce,
    jail: () => call.jail(verified, action),
  });
  host.contentCache.set(probeKey(verified.snapshot.digest), probed, true);
  setup.catalog.forget();
  setup.resolutions.clear();
  return resolve(host, setup, call.reference, call.parent?.skill);
}
