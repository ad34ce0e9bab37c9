import { type Failure, SkillcellError, toFailure } from "../contract/errors.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import { tooYoung } from "./admission.js";
import type { Candidate } from "./candidates.js";
import { packagesBeyond } from "./dependencies.js";
import { fetchLatest, isSameVersion } from "./fetch-locked.js";
import { type InstallOutcome, install } from "./install.js";
import type { Installer } from "./installer.js";
import { isServerDowngrade } from "./server-packages.js";
import { minimumAgeOf } from "./source-policy.js";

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

/** Under a minimum age, the newest version that is old enough may be older than the one that is installed. */
async function isDowngrade(
  installer: Installer,
  candidate: Candidate,
  { resolved: now, version }: LockEntry,
): Promise<boolean> {
  const [{ setup, layout }, next] = [installer, candidate.entry.resolved];
  if (next.server) return isServerDowngrade(installer, candidate, version);
  if (next.type !== "npm" || !next.release || !now.release) return false;
  if (minimumAgeOf(setup.config.policy, next, layout.base) === 0) return false;
  return (await import("semver/functions/lt.js")).default(next.release, now.release);
}

/**
 * The newer versions of some installed skills, or of all. Among all, one that is too young for the policy is held back,
 * because a busy source would otherwise stop every update. For the same reason, one that its source has deleted is passed over.
 */
export async function newerVersions(
  installer: Installer,
  typed: string[],
): Promise<{ candidates: Candidate[] } & Pick<InstallOutcome, "heldBack" | "gone">> {
  const { state, dialogue } = installer;
  const names =
    typed.length > 0 ? await Promise.all(typed.map((name) => installer.installedName(name))) : state.lock.skills.keys();
  const [candidates, heldBack, gone]: [Candidate[], string[], string[]] = [[], [], []];
  for (const name of new Set(names)) {
    const entry = state.entry(name) as LockEntry;
    const latest = await fetchLatest(installer, name, entry).catch((error: unknown) => {
      if (typed.length > 0 || !(error instanceof SkillcellError && error.details.isGone)) throw error;
      gone.push(name);
    });
    if (!latest || isSameVersion(latest.entry, entry) || (await isDowngrade(installer, latest, entry))) continue;
    const problem = typed.length === 0 ? await tooYoung(installer, latest) : undefined;
    if (problem) {
      dialogue.warn(problem.message);
      heldBack.push(name);
    } else candidates.push(latest);
  }
  return { candidates, heldBack: heldBack.length > 0 ? heldBack : undefined, gone: gone.length > 0 ? gone : undefined };
}

export async function update(installer: Installer, typed: string[]): Promise<InstallOutcome> {
  const { candidates, ...passedOver } = await newerVersions(installer, typed);
  return {
    ...(candidates.length > 0 ? await install(installer, candidates) : { installed: [], removed: [] }),
    ...passedOver,
  };
}

function labelOf(entry: LockEntry, current: LockEntry): string {
  const { version, resolved, digest } = entry;
  const label =
    resolved.type === "npm" || resolved.server
      ? version
      : `${version} (${resolved.commit?.slice(0, 7) ?? digest.slice(7, 14)})`;
  const isPackagesAlone =
    digest === current.digest && version === current.version && packagesBeyond(entry, current).length > 0;
  return isPackagesAlone ? `${label} with newer packages` : label;
}

/** A source that cannot be reached is reported, and does not hide the others. */
export async function outdated(
  installer: Installer,
): Promise<{ outdated: Outdated[]; failures: (Failure & { skill: string })[] }> {
  const found: Awaited<ReturnType<typeof outdated>> = { outdated: [], failures: [] };
  for (const [name, entry] of installer.state.lock.skills) {
    try {
      const newest = async (ref?: string) => {
        const fetched = await fetchLatest(installer, name, entry, ref);
        return (await isDowngrade(installer, fetched, entry)) ? entry : fetched.entry;
      };
      const wanted = await newest();
      const hasRange = entry.resolved.type === "npm" && entry.resolved.ref !== undefined;
      const latest = hasRange ? await newest("latest") : wanted;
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
