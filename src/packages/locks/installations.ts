import { join } from "node:path";
import type { Installation } from "../../contract/installation.js";
import type { Fingerprints } from "../../disk/fingerprints.js";
import type { InstallLayout } from "./layout.js";
import { readLedger } from "./ledger.js";
import { readLock } from "./lock-file.js";

/**
 * What each folder of a place must hold, by its name. The lock file can approve nothing: an origin comes from
 * this home's ledger, and only for the digest that the ledger has.
 */
export function installationsAt(layout: InstallLayout, fingerprints: Fingerprints): Map<string, Installation> {
  const locked = fingerprints.add(layout.lock) ? readLock(layout.lock).skills : new Map<string, never>();
  const ledger = fingerprints.add(layout.ledger) ? readLedger(layout) : new Map<string, never>();
  const entries = new Map([...Array.from(ledger, ([name, { entry }]) => [name, entry] as const), ...locked]);
  return new Map(
    Array.from(entries, ([name, { digest, signers = [], dependencies, name: ownName = name }]) => {
      const known = ledger.get(name)?.entry.digest === digest ? ledger.get(name) : undefined;
      const all = [...signers, ...(known?.entry.signers ?? [])];
      const installPath = join(layout.root, name);
      const { origin, canary } = known ?? {};
      const source = origin && known?.entry.source;
      const replacedDigest = known ? undefined : ledger.get(name)?.entry.digest;
      return [
        name,
        { name, ownName, installPath, digest, signers: all, dependencies, origin, source, canary, replacedDigest },
      ];
    }),
  );
}
