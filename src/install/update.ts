import { type Failure, SkillcellError, toFailure } from "../contract/errors.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import type { Candidate } from "./candidates.js";
import { packagesBeyond } from "./dependencies.js";
import { fetchLatest, isSameVersion } from "./fetch-locked.js";
import { type InstallOutcome, install } from "./install.js";
import type { Installer } from "./installer.js";

interface Outdated {
  name: string;
  scope: string;
  source: string;
  current: string;
  /** What `update` would install. */
  wanted: string;
  /** For an npm package, the newest version, even outside the range. */
  latest: string;
}

/** The newer versions of some installed skills, or of all. */
export async function newerVersions(installer: Installer, typed: string[]): Promise<Candidate[]> {
  const { state } = installer;
  const names =
    typed.length > 0 ? await Promise.all(typed.map((name) => installer.installedName(name))) : state.lock.skills.keys();
  const newer: Candidate[] = [];
  for (const name of new Set(names)) {
    const entry = state.entry(name) as LockEntry;
    const latest = await fetchLatest(installer, name, entry);
    if (!isSameVersion(latest.entry, entry)) newer.push(latest);
  }
  return newer;
}

export async function update(installer: Installer, typed: string[]): Promise<InstallOutcome> {
  const newer = await newerVersions(installer, typed);
  return newer.length > 0 ? install(installer, newer) : { installed: [], removed: [] };
}

function labelOf(entry: LockEntry, current: LockEntry): string {
  const { version, resolved, digest } = entry;
  const label =
    resolved.type === "npm" ? version : `${version} (${resolved.commit?.slice(0, 7) ?? digest.slice(7, 14)})`;
  const isPackagesAlone = digest === current.digest && packagesBeyond(entry, current).length > 0;
  return isPackagesAlone ? `${label} with newer packages` : label;
}

/** A source that cannot be reached is reported, and does not hide the others. */
export async function outdated(
  installer: Installer,
): Promise<{ outdated: Outdated[]; failures: (Failure & { skill: string })[] }> {
  const found: Awaited<ReturnType<typeof outdated>> = { outdated: [], failures: [] };
  for (const [name, entry] of installer.state.lock.skills) {
    try {
      const wanted = (await fetchLatest(installer, name, entry)).entry;
      const hasRange = entry.resolved.type === "npm" && entry.resolved.ref !== undefined;
      const latest = hasRange ? (await fetchLatest(installer, name, entry, "latest")).entry : wanted;
      if (isSameVersion(wanted, entry) && isSameVersion(latest, entry)) continue;
      const versions = {
        current: labelOf(entry, entry),
        wanted: labelOf(wanted, entry),
        latest: labelOf(latest, entry),
      };
      found.outdated.push({ name, scope: installer.layout.scope, source: entry.source, ...versions });
    } catch (error) {
      if (!(error instanceof SkillcellError) || error.code === "cancelled") throw error;
      found.failures.push({ skill: name, ...toFailure(error) });
    }
  }
  return found;
}
