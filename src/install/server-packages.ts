import type { SkillcellError } from "../contract/errors.js";
import type { Pins } from "../contract/installation.js";
import { isMissing } from "../packages/dependencies/installer.js";
import { type Launch, launchesOf, lockedVersion, type PythonLaunch } from "../packages/dependencies/launchers.js";
import type { Installing } from "../packages/dependencies/python-pip.js";
import type { ReleaseTimes } from "../packages/dependencies/release-times.js";
import type { Source } from "../packages/sources/source.js";
import type { Candidate } from "./candidates.js";
import type { Installer } from "./installer.js";
import { ageProblem, checkSourceAllowed, minimumAgeOf } from "./source-policy.js";

/*
 * Locks the packages of a server that `npx` or `uvx` would start. An adopted server has no code but those packages, so
 * the policy on sources and ages applies to each that its command names, and its version is that of the first.
 */

const sourceOf = ({ registry }: Launch, name: string): Source => ({ type: registry, location: name });

const minimumAge = ({ setup, layout }: Installer, launch: Launch, name: string): number =>
  minimumAgeOf(setup.config.policy, sourceOf(launch, name), layout.base);

/** The launch of an adopted server. Other skills have none, and neither has a remote server or a plain program. */
function adoptedLaunch({ entry, contract }: Candidate): Launch | undefined {
  return entry.resolved.server && [...launchesOf(contract).values()][0];
}

async function installingFor({ host, dialogue }: Installer, launch: PythonLaunch): Promise<Installing> {
  const { serverInterpreter } = await import("../runners/exec/interpreters.js");
  return {
    python: await serverInterpreter(launch.python, host.contentCache),
    home: host.home,
    signal: dialogue.signal,
    prereleases: launch.prereleases,
  };
}

async function releaseTimes(installer: Installer, launch: Launch, name: string): Promise<ReleaseTimes> {
  const { npmReleaseTimes, pythonReleaseTimes } = await import("../packages/dependencies/release-times.js");
  return launch.registry === "npm"
    ? npmReleaseTimes(name, installer.dialogue.signal)
    : pythonReleaseTimes(name, await installingFor(installer, launch));
}

/** The newest versions in range. With `ageOf`, they are the newest that have the age which it gives for each package. */
async function resolveLaunch(installer: Installer, launch: Launch, ageOf?: (name: string) => number): Promise<Pins> {
  const aged = launch.names.filter((name) => ageOf?.(name));
  if (launch.registry === "npm") {
    const { resolveDependencies } = await import("../packages/dependencies/npm-dependencies.js");
    const before = ageOf && aged.length > 0 ? Date.now() - Math.max(...aged.map(ageOf)) : undefined;
    return resolveDependencies(launch.dependencies, installer.host.home, installer.dialogue.signal, before);
  }
  const excluded: string[] = [];
  for (const name of aged)
    for (const [version, time] of await releaseTimes(installer, launch, name))
      if (Date.now() - time < (ageOf?.(name) ?? 0)) excluded.push(`${name}!=${version}`);
  const { resolveAlone } = await import("../packages/dependencies/python-resolution.js");
  return resolveAlone(launch.requirements, excluded, await installingFor(installer, launch));
}

/** Where no version is old enough, the newest is taken, so that `youngPackage` can say when it will be allowed. */
function resolveAdopted(installer: Installer, launch: Launch): Promise<Pins> {
  const ageOf = (name: string) => minimumAge(installer, launch, name);
  return resolveLaunch(installer, launch, ageOf).catch((error: unknown) =>
    isMissing(error) && launch.names.some(ageOf) ? resolveLaunch(installer, launch) : Promise.reject(error),
  );
}

export function checkPackagesAllowed({ setup, layout }: Installer, candidate: Candidate): void {
  const launch = adoptedLaunch(candidate);
  if (launch)
    for (const name of launch.names) checkSourceAllowed(setup.config.policy, sourceOf(launch, name), layout.base);
}

/** Pins the packages of each launch that has no pins yet. A server cannot start without them, so a failure is an error. */
export async function withServerPins(installer: Installer, candidate: Candidate): Promise<Candidate> {
  const { entry, contract } = candidate;
  const launches = launchesOf(contract);
  if (launches.size === 0) return candidate;
  checkPackagesAllowed(installer, candidate);
  const adopted = adoptedLaunch(candidate);
  const dependencies = { ...entry.dependencies };
  for (const [name, launch] of launches)
    dependencies[name] ??= await (adopted ? resolveAdopted(installer, launch) : resolveLaunch(installer, launch));
  const version = (adopted && lockedVersion(adopted, dependencies)) ?? entry.version;
  return { ...candidate, entry: { ...entry, version, dependencies } };
}

/** Resolves each launch of a skill that has its own manifest. Its lock entry may lack them, where an adopted server's may not. */
export function launchResolvers(installer: Installer, { entry, contract }: Candidate): [string, () => Promise<Pins>][] {
  if (entry.resolved.server) return [];
  return [...launchesOf(contract)].map(([name, launch]) => [name, () => resolveLaunch(installer, launch)]);
}

/** The version that a lock entry must state: that of an adopted server's package, or else the manifest's. */
export function versionOf(candidate: Candidate): string {
  const launch = adoptedLaunch(candidate);
  return (launch && lockedVersion(launch, candidate.entry.dependencies)) ?? candidate.contract.version;
}

/** Why a package of an adopted server is too young for the policy. A version that was installed here before passes. */
export async function youngPackage(installer: Installer, candidate: Candidate): Promise<SkillcellError | undefined> {
  const launch = adoptedLaunch(candidate);
  if (!launch) return undefined;
  const installed = installer.state.ledger.get(candidate.name);
  const known = installed ? [installed.entry, ...installed.history] : [];
  for (const name of launch.names) {
    const [minimum, version] = [
      minimumAge(installer, launch, name),
      lockedVersion(launch, candidate.entry.dependencies, name),
    ];
    const isKnown = version && known.some(({ dependencies }) => lockedVersion(launch, dependencies, name) === version);
    if (minimum === 0 || isKnown) continue;
    const releasedAt = version ? (await releaseTimes(installer, launch, name)).get(version) : undefined;
    const problem = ageProblem(`\`${name}\` ${version ?? "with no locked version"}`, releasedAt, minimum);
    if (problem) return problem;
  }
  return undefined;
}

/** Under a minimum age, the newest version that is old enough may be older than the one that is installed. */
export function isServerDowngrade(installer: Installer, next: Candidate, installed: string): boolean {
  const launch = adoptedLaunch(next);
  if (!launch || minimumAge(installer, launch, launch.names[0]) === 0) return false;
  return next.entry.version.localeCompare(installed, "en", { numeric: true }) < 0;
}
