import { type Contract, entryPoints } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { type Pins, setName } from "../contract/installation.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import type { Candidate } from "./candidates.js";
import type { Installer } from "./installer.js";
import { launchResolvers, withServerPins } from "./server-packages.js";

/** Each set of npm packages that a skill's entry points ask for, by its name. A command's packages are PyPI's. */
export function npmSetsOf(contract: Contract): Map<string, Record<string, string>> {
  const sets = entryPoints(contract)
    .filter(({ body }) => body.kind === "js" || (body.kind === "process" && body.bin !== undefined))
    .map(({ dependencies }) => [setName(dependencies), dependencies] as const);
  return new Map(sets.filter(([name]) => name !== "").sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Asks the registries for the newest versions that satisfy one set of packages. */
type Resolver = () => Promise<Pins>;

/**
 * The package sets that a skill's files declare, by their names in the lock file. A script skill gets every set,
 * because `exec` may start any script. A skill with a manifest gets only the sets that its commands install or launch.
 */
export async function declaredSetsOf(installer: Installer, candidate: Candidate): Promise<Map<string, Resolver>> {
  const { host, dialogue } = installer;
  const { signal } = dialogue;
  const { contract, files, path } = candidate;
  const actions = entryPoints(contract);
  const commands = actions.filter(({ body }) => body.kind === "process");
  const isScriptSkill = actions.every(({ body }) => body.kind === "instructions");
  const sets = new Map<string, Resolver>(launchResolvers(installer, candidate));
  if (!isScriptSkill && commands.length === 0) return sets;
  const { findDeclarations, pythonSetName } = await import("../packages/dependencies/declarations.js");
  const { selectFor } = await import("../runners/process/dependencies.js");
  const read = (name: string) => files.get(name)?.bytes ?? Buffer.alloc(0);
  const declared = await findDeclarations({ paths: [...files.keys()], read });
  const chosen = isScriptSkill ? [declared] : commands.map((action) => selectFor(action, declared, path));
  for (const set of chosen.flatMap(({ python }) => python).filter(({ requirements }) => requirements.length > 0))
    sets.set(pythonSetName(set), async () => {
      const { interpreterFor } = await import("../runners/exec/interpreters.js");
      const { resolvePins } = await import("../packages/dependencies/python-resolution.js");
      return resolvePins(set, { python: await interpreterFor(set.python, host.contentCache), home: host.home, signal });
    });
  const fromNpm = chosen.flatMap(({ npm, runtimes }) => [
    ...npm.map(({ dependencies }) => dependencies),
    ...runtimes.map((name) => ({ [name]: "latest" })),
  ]);
  for (const set of fromNpm.filter((each) => Object.keys(each).length > 0))
    sets.set(setName(set), async () =>
      (await import("../packages/dependencies/npm-dependencies.js")).resolveAvailable(set, host.home, signal),
    );
  return sets;
}

/** A set that cannot be resolved only causes a warning, because other scripts still work. Its earlier pins are kept. */
async function tryToLock(installer: Installer, skill: string, name: string, resolve: Resolver) {
  try {
    const pins = await installer.resolveOnce(name, resolve);
    for (const [each, { unavailable }] of Object.entries(pins))
      if (unavailable) installer.dialogue.warn(`\`${skill}\` declares \`${each}\`, which cannot be installed.`);
    return pins;
  } catch (error) {
    if (!(error instanceof SkillcellError) || error.code === "cancelled") throw error;
    const earlier = installer.state.entry(skill)?.dependencies?.[name];
    const result = earlier ? "keeps its locked versions of" : "has no locked versions of";
    installer.dialogue.warn(`\`${skill}\` ${result} \`${name}\`. ${error.message}`);
    return earlier;
  }
}

/** Locks the newest packages for each set that the skill's files declare, and that has no pins yet. */
export async function withDeclaredPins(installer: Installer, candidate: Candidate): Promise<Candidate> {
  const had = candidate.entry.dependencies ?? {};
  const added: [string, Pins][] = [];
  for (const [name, resolve] of await declaredSetsOf(installer, candidate)) {
    const pins = Object.hasOwn(had, name) ? undefined : await tryToLock(installer, candidate.name, name, resolve);
    if (pins) added.push([name, pins]);
  }
  if (added.length === 0) return candidate;
  const dependencies = Object.fromEntries([...Object.entries(had), ...added].sort(([a], [b]) => (a < b ? -1 : 1)));
  return { ...candidate, entry: { ...candidate.entry, dependencies } };
}

/** Pins each of a skill's package sets that has no pins yet to the newest versions in range. Nothing is installed. */
export async function withPins(installer: Installer, given: Candidate): Promise<Candidate> {
  const { host, dialogue } = installer;
  const candidate = await withServerPins(installer, given);
  const sets = npmSetsOf(candidate.contract);
  if (sets.size === 0) return withDeclaredPins(installer, candidate);
  const { resolveDependencies } = await import("../packages/dependencies/npm-dependencies.js");
  const dependencies = { ...candidate.entry.dependencies };
  for (const [name, set] of sets) dependencies[name] ??= await resolveDependencies(set, host.home, dialogue.signal);
  return withDeclaredPins(installer, { ...candidate, entry: { ...candidate.entry, dependencies } });
}

/** The packages that one entry locks and the other does not, as `name@version`. */
export function packagesBeyond(one: LockEntry, other: LockEntry): string[] {
  const listed = ({ dependencies = {} }: LockEntry) =>
    Object.values(dependencies)
      .flatMap((pins) => Object.entries(pins))
      .filter(([, { unavailable }]) => !unavailable)
      .map(([path, { name, version }]) => `${name ?? path.split("/node_modules/").at(-1)}@${version}`);
  const had = new Set(listed(other));
  return [...new Set(listed(one))].filter((each) => !had.has(each));
}
