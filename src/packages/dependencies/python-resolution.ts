import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import type { Pins } from "../../contract/installation.js";
import { writeAtomically } from "../../disk/files.js";
import { scratchFolder } from "../store/scratch.js";
import { type PythonSet, withoutHashes } from "./declarations.js";
import { isMissing } from "./installer.js";
import { installedVersions } from "./python-environment.js";
import { obstacleIn, WATCH_PIP } from "./python-obstacles.js";
import { LIST_HASHES, readReport, type Wheel } from "./python-pins.js";
import { type Installing, PIP_FLAGS, runPip } from "./python-pip.js";
import { projectName } from "./python-requirements.js";
import { isInRange } from "./python-versions.js";

/* Asks pip which wheels a set of requirements needs, and turns those into pins. `python-dependencies.ts` installs them. */

export type Wanted = Pick<PythonSet, "requirements" | "essential">;

export interface Resolution {
  wheels: Wheel[];
  /** The requirements that cannot be installed, and that the set can do without. */
  leftOut: string[];
}

async function inScratch<Value>(home: string, work: (folder: string) => Promise<Value>): Promise<Value> {
  const folder = scratchFolder(home);
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

export async function pipInstall(
  installing: Installing,
  folder: string,
  requirements: string[],
  constraints: string[],
  flags: string[],
  watched?: string,
): Promise<Wheel[]> {
  writeAtomically(join(folder, "requirements.txt"), requirements.join("\n"));
  writeAtomically(join(folder, "constraints.txt"), constraints.join("\n"));
  const files = ["-r", "requirements.txt", "-c", "constraints.txt", "--report", "report.json"];
  const args = ["install", ...PIP_FLAGS, "--no-user", ...(installing.prereleases ? ["--pre"] : []), ...files, ...flags];
  await (watched ? runPip(installing, [watched, ...args], folder, WATCH_PIP) : runPip(installing, args, folder));
  return readReport(readFileSync(join(folder, "report.json"), "utf8"));
}

export function dryRun(installing: Installing, requirements: string[], constraints: string[], flags: string[] = []) {
  if (requirements.length === 0) return Promise.resolve<Wheel[]>([]);
  return inScratch(installing.home, (folder) =>
    pipInstall(installing, folder, requirements, constraints, ["--dry-run", ...flags]),
  );
}

/**
 * Resolves as much of a set as can be installed together. Throws only for an essential requirement or a network
 * failure.
 */
export async function resolveMost(
  { requirements, essential }: Wanted,
  resolve: (requirements: string[]) => Promise<Wheel[]>,
): Promise<Resolution> {
  let missing: string;
  try {
    return { wheels: await resolve(requirements), leftOut: [] };
  } catch (error) {
    if (!isMissing(error) || requirements.every((each) => essential.includes(each))) throw error;
    missing = projectName(String(error.details.missing ?? ""));
  }
  const named = requirements.filter((each) => projectName(each) === missing && !essential.includes(each));
  if (named.length > 0) {
    const rest = requirements.filter((each) => !named.includes(each));
    const { wheels, leftOut } = await resolveMost({ requirements: rest, essential }, resolve);
    return { wheels, leftOut: [...named, ...leftOut] };
  }
  // pip did not name the requirement that failed, so add them one at a time.
  const taken = [...essential];
  const found: Resolution = { wheels: await resolve(taken), leftOut: [] };
  for (const each of requirements.filter((one) => !essential.includes(one))) {
    try {
      found.wheels = await resolve([...taken, each]);
      taken.push(each);
    } catch (error) {
      if (!isMissing(error)) throw error;
      found.leftOut.push(each);
    }
  }
  return found;
}

/** Lists the wheel hashes of every platform, without which a lock file would work only on machines like this one. */
function hashesOfAllWheels(installing: Installing, wheels: Wheel[]): Promise<Map<string, string[]>> {
  return inScratch(installing.home, async (folder) => {
    writeAtomically(join(folder, "wanted.json"), JSON.stringify(wheels.map(({ name, version }) => [name, version])));
    try {
      await runPip(installing, PIP_FLAGS, folder, LIST_HASHES);
      return new Map(Object.entries(JSON.parse(readFileSync(join(folder, "hashes.json"), "utf8"))));
    } catch (error) {
      // `LIST_HASHES` uses pip's internals, which a later pip may change. Then only this machine's wheels are locked.
      if (!isMissing(error)) throw error;
      return new Map();
    }
  });
}

/** Resolves a set to pins. A declared package that the user's environment already has is pinned to that version. */
export async function resolvePins(set: Wanted, installing: Installing): Promise<Pins> {
  const present = installedVersions(installing.python);
  const held = set.requirements.filter((each) => isPresent(each.replace(/\[.*?\]/, ""), present)).map(projectName);
  const resolve = async (requirements: string[]) => {
    const alone = (constraints: string[]) => dryRun(installing, requirements, constraints, ["--ignore-installed"]);
    if (held.length === 0) return alone([]);
    return alone(held.map((name) => `${name}==${present.get(name)}`)).catch((error) =>
      isMissing(error) ? alone([]) : Promise.reject(error),
    );
  };
  return pinsOf(await resolveMost(set, resolve), installing);
}

/** Resolves the packages of a launcher. Throws if the lack of a wheel would make the first an older version. */
export function launchWheels(requirements: string[], constraints: string[], installing: Installing): Promise<Wheel[]> {
  const own = projectName(requirements[0] ?? "");
  return inScratch(installing.home, async (folder) => {
    const flags = ["--dry-run", "--ignore-installed"];
    const wheels = await pipInstall(installing, folder, requirements, constraints, flags, own).catch((error) =>
      Promise.reject((isMissing(error) && obstacleIn(folder, own, undefined, installing.python)) || error),
    );
    const chosen = wheels.find(({ name }) => name === own)?.version;
    const obstacle = obstacleIn(folder, own, chosen, installing.python);
    if (obstacle) throw obstacle;
    return wheels;
  });
}

/** Resolves requirements as for an environment of their own, whatever the user's has. */
export async function resolveAlone(
  requirements: string[],
  constraints: string[],
  installing: Installing,
): Promise<Pins> {
  const wheels = await launchWheels(requirements, constraints, installing);
  return pinsOf({ wheels, leftOut: [] }, installing);
}

async function pinsOf({ wheels, leftOut }: Resolution, installing: Installing): Promise<Pins> {
  const listed = wheels.length > 0 ? await hashesOfAllWheels(installing, wheels) : undefined;
  const pins = new Map<string, Pins[string]>(leftOut.map((each) => [projectName(each), { unavailable: true }]));
  for (const { name, version, hash } of wheels) {
    const hashes = [...new Set([...(hash ? [hash] : []), ...(listed?.get(name) ?? [])])].sort();
    if (!hash) throw new SkillcellError("requirement_missing", `The index gives no SHA-256 for \`${name}\`.`);
    pins.set(name, { version, hashes });
  }
  return Object.fromEntries([...pins].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Whether the environment is sure to meet a requirement. Extras and markers are left to pip. */
export function isPresent(requirement: string, present: Map<string, string>): boolean {
  const version = present.get(projectName(requirement));
  return version !== undefined && isInRange(version, withoutHashes(requirement).replace(/^[\w.-]+/, ""));
}
