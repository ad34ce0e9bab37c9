import { basename, dirname, join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import type { Installation } from "../contract/installation.js";
import { SCOPES } from "../contract/scope.js";
import type { Fingerprints } from "../disk/fingerprints.js";
import { type InstallLayout, scopeFlag } from "../packages/locks/layout.js";
import { readLedger } from "../packages/locks/ledger.js";
import { readLock } from "../packages/locks/lock-file.js";
import type { CatalogEntry } from "./scan.js";

/**
 * What each installed folder of a scope must contain, by folder name. Anyone can edit the lock file, so an origin
 * (which carries approvals) comes only from this home's ledger, and only for the digest recorded there.
 */
function installationsAt(layout: InstallLayout, fingerprints: Fingerprints): Map<string, Installation> {
  const locked = fingerprints.add(layout.lock) ? readLock(layout.lock).skills : new Map<string, never>();
  const ledger = fingerprints.add(layout.ledger) ? readLedger(layout) : new Map<string, never>();
  const entries = new Map([...Array.from(ledger, ([name, { entry }]) => [name, entry] as const), ...locked]);
  return new Map(
    Array.from(entries, ([name, { digest, signers = [], dependencies, name: ownName = name, resolved, version }]) => {
      const known = ledger.get(name)?.entry.digest === digest ? ledger.get(name) : undefined;
      const all = [...signers, ...(known?.entry.signers ?? [])];
      const installPath = join(layout.root, name);
      const { origin, canary } = known ?? {};
      const source = origin && known?.entry.source;
      const replacedDigest = known ? undefined : ledger.get(name)?.entry.digest;
      const fromLock = { name, ownName, installPath, digest, dependencies, serverVersion: resolved.server && version };
      return [name, { ...fromLock, signers: all, origin, source, canary, replacedDigest }];
    }),
  );
}

/**
 * Renames an entry to the name that it was installed under. An npm package that was not renamed keeps the name it
 * reports. An adopted MCP server gets the version of its package.
 */
export function asInstalled(entry: CatalogEntry, installation: Installation): CatalogEntry {
  const { name, ownName, serverVersion } = installation;
  const isInStore = entry.name === basename(entry.path) && entry.path !== installation.installPath;
  if (name === ownName && !isInStore && !serverVersion) return { ...entry, installation };
  const contract = entry.contract && { ...entry.contract, name, version: serverVersion ?? entry.contract.version };
  const declared = entry.name === basename(entry.path) ? ownName : entry.name;
  return { ...entry, name, contract, installation: { ...installation, ownName: declared } };
}

/**
 * Marks the entries that Skillcell installed. If a scope's lock file or ledger is unreadable, no skill in its root
 * loads.
 */
export function markInstalled(
  entries: CatalogEntry[],
  layouts: InstallLayout[],
  fingerprints: Fingerprints,
): CatalogEntry[] {
  let marked = entries;
  for (const layout of layouts) {
    const isHere = ({ path, installation }: CatalogEntry) => !installation && dirname(path) === layout.root;
    if (!marked.some(isHere)) continue;
    let mark: (entry: CatalogEntry) => CatalogEntry;
    try {
      const installations = installationsAt(layout, fingerprints);
      mark = (entry) => {
        const installation = installations.get(basename(entry.path));
        return installation ? asInstalled(entry, installation) : entry;
      };
    } catch (error) {
      if (!(error instanceof SkillcellError)) throw error;
      mark = (entry) => ({
        ...entry,
        contract: undefined,
        errors: [{ path: entry.path, message: error.message, hint: error.hint }],
      });
    }
    marked = marked.map((entry) => (isHere(entry) ? mark(entry) : entry));
  }
  return marked;
}

/** The hint for a skill that is not found, but that a lock file names. */
export function installHint(name: string, layouts: InstallLayout[]): string | undefined {
  try {
    const layout = layouts.find(({ lock }) => readLock(lock).skills.has(name));
    return layout && `It is locked, and not installed. Run \`skillcell install${scopeFlag(layout.scope)}\`.`;
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    return undefined;
  }
}

/** Merges in copies from the store. A copy replaces the skill at its install path, or else comes first in its scope. */
export function withCopies(entries: CatalogEntry[], copies: CatalogEntry[]): CatalogEntry[] {
  if (copies.length === 0) return entries;
  const byInstallPath = new Map(copies.map((entry) => [entry.installation?.installPath, entry]));
  const paths = new Set<string | undefined>(entries.map(({ path }) => path));
  const added = copies.filter(({ installation }) => !paths.has(installation?.installPath));
  const all = [...added, ...entries.map((entry) => byInstallPath.get(entry.path) ?? entry)];
  return all.sort((a, b) => SCOPES.indexOf(a.scope) - SCOPES.indexOf(b.scope));
}
