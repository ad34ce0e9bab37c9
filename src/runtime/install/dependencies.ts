import { type Contract, entryPoints } from "../../contract/contract.js";
import { type Pins, setName } from "../../contract/installation.js";
import type { Locked } from "../../packages/installs/lock-file.js";
import type { Candidate } from "./candidates.js";
import type { Installer } from "./installer.js";

/** Each set of npm packages that a skill's entry points ask for, by its name. A command's packages are PyPI's. */
export function npmSetsOf(contract: Contract): Map<string, Record<string, string>> {
  const sets = entryPoints(contract)
    .filter(({ body }) => body.kind === "js" || (body.kind === "process" && body.bin !== undefined))
    .map(({ dependencies }) => [setName(dependencies), dependencies] as const);
  return new Map(sets.filter(([name]) => name !== "").sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Locks the newest packages in a skill's ranges, unless it has pins already. Nothing is installed for that. */
export async function withPins({ host, dialogue }: Installer, candidate: Candidate): Promise<Candidate> {
  const sets = npmSetsOf(candidate.contract);
  if (sets.size === 0) return candidate;
  const { resolveDependencies } = await import("../../packages/npm-dependencies.js");
  const dependencies: Record<string, Pins> = {};
  for (const [name, set] of sets)
    dependencies[name] =
      candidate.entry.dependencies?.[name] ?? (await resolveDependencies(set, host.home, dialogue.signal));
  return { ...candidate, entry: { ...candidate.entry, dependencies } };
}

/** The packages that one entry locks and the other does not, as `name@version`. */
export function packagesBeyond(one: Locked, other: Locked): string[] {
  const listed = ({ dependencies = {} }: Locked) =>
    Object.values(dependencies)
      .flatMap((pins) => Object.entries(pins))
      .map(([place, { name, version }]) => `${name ?? place.split("/node_modules/").at(-1)}@${version}`);
  const had = new Set(listed(other));
  return [...new Set(listed(one))].filter((each) => !had.has(each));
}
