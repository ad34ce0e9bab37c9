import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import type { Pins } from "../../contract/installation.js";
import { sha256, writeAtomically } from "../../disk/files.js";
import { scratchFolder } from "../store/scratch.js";
import { type PythonSet, withoutHashes } from "./declarations.js";
import { installOnce, isMissing, readOutcome, writeOutcome } from "./installer.js";
import { installedVersions } from "./python-environment.js";
import { obstacleIn, WATCH_PIP } from "./python-obstacles.js";
import { checkWheels, LIST_HASHES, type PythonPins, readPins, readReport, type Wheel } from "./python-pins.js";
import { type Installing, PIP_FLAGS, runPip } from "./python-pip.js";
import { projectName } from "./python-requirements.js";
import { isInRange } from "./python-versions.js";

/*
 * Wheels are unpacked into Skillcell's home folder, and added to `PYTHONPATH`. The user's environment is never changed.
 * If that environment already has part of a set, a dry run of pip finds the rest, and only the rest is unpacked.
 */

type Wanted = Pick<PythonSet, "requirements" | "essential">;

interface Resolution {
  wheels: Wheel[];
  /** The requirements that cannot be installed, and that the set can do without. */
  leftOut: string[];
}

export interface InstalledSet {
  /** The folder to import from. Absent if the user's environment has every package. */
  folder: string | undefined;
  /** What to tell the user about the install. */
  notes: string[];
}

async function inScratch<Value>(home: string, work: (folder: string) => Promise<Value>): Promise<Value> {
  const folder = scratchFolder(home);
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function pipInstall(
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

function dryRun(installing: Installing, requirements: string[], constraints: string[], flags: string[] = []) {
  if (requirements.length === 0) return Promise.resolve<Wheel[]>([]);
  return inScratch(installing.home, (folder) =>
    pipInstall(installing, folder, requirements, constraints, ["--dry-run", ...flags]),
  );
}

/**
 * Resolves as much of a set as can be installed together. Throws only for an essential requirement or a network
 * failure.
 */
async function resolveMost(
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
function launchWheels(requirements: string[], constraints: string[], installing: Installing): Promise<Wheel[]> {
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
function isPresent(requirement: string, present: Map<string, string>): boolean {
  const version = present.get(projectName(requirement));
  return version !== undefined && isInRange(version, withoutHashes(requirement).replace(/^[\w.-]+/, ""));
}

/**
 * Installs into a folder once. The folder appears only after `install`, which also checks the hashes, has succeeded.
 */
async function unpack(
  installing: Installing,
  identity: unknown,
  install: (staging: string, flags: string[]) => Promise<unknown>,
): Promise<string> {
  const key = sha256(JSON.stringify([installing.python.abi, identity])).slice(0, 32);
  const folder = await installOnce(join(installing.home, "dependencies", "python", key), async (staging) => {
    await install(staging, ["--no-warn-script-location", "--target", "packages"]);
    // The report holds the index's addresses, which may carry credentials.
    rmSync(join(staging, "report.json"));
  });
  return join(folder, "packages");
}

/** An install, with the versions in the user's environment that it builds on. */
interface Outcome {
  folder: string | undefined;
  leftOut: string[];
  /** The projects that only this platform needs, and that the lock file lacks. */
  unlocked: string[];
  reliesOn: [name: string, version: string][];
}

const constraintsOf = (pins: PythonPins | undefined) =>
  Array.from(pins?.versions ?? [], ([name, { version }]) => `${name}==${version}`);

/** What else decides the versions of an install, and so belongs in the key that it is stored under. */
const choicesOf = ({ prereleases }: Installing): string[] => (prereleases ? ["pre-releases"] : []);

/** Installs a whole set, without regard to the user's environment. */
async function installWhole({ requirements }: Wanted, pins: PythonPins | undefined, installing: Installing) {
  const outcome: Outcome = { folder: undefined, leftOut: [], unlocked: [], reliesOn: [] };
  if (requirements.length === 0) return outcome;
  const identity = [requirements.toSorted(), [...(pins?.versions ?? [])], pins !== undefined, ...choicesOf(installing)];
  outcome.folder = await unpack(installing, identity, async (staging, flags) => {
    const wheels = await pipInstall(installing, staging, requirements, constraintsOf(pins), flags);
    if (pins) outcome.unlocked = checkWheels(wheels, requirements, pins);
  });
  return outcome;
}

/** Installs requirements once, with all that they need, and returns the folder to import from. */
export async function installAlone(
  requirements: string[],
  locked: Pins | undefined,
  installing: Installing,
  onStart: () => void,
): Promise<string> {
  const key = ["python alone", installing.python.abi, requirements.toSorted(), locked, ...choicesOf(installing)];
  const known = readOutcome<string>(installing.home, key);
  if (known && existsSync(known)) return known;
  onStart();
  if (!locked) await launchWheels(requirements, [], installing);
  const { folder } = await installWhole(
    { requirements, essential: requirements },
    locked && readPins(locked),
    installing,
  );
  writeOutcome(installing.home, key, folder, true);
  return folder as string;
}

function resolveLocked({ requirements }: Wanted, pins: PythonPins, installing: Installing): Promise<Resolution> {
  const hint = `The locked versions do not fit the skill, or Python ${installing.python.version} here. \`skillcell update\` locks them anew.`;
  return dryRun(installing, requirements, constraintsOf(pins)).then(
    (wheels) => ({ wheels, leftOut: [] }),
    (error) => Promise.reject(isMissing(error) ? new SkillcellError(error.code, error.message, { hint }) : error),
  );
}

/** Installs only what the user's environment lacks, and leaves out what a set can do without and has no wheel. */
async function installLacking(set: Wanted, pins: PythonPins | undefined, installing: Installing): Promise<Outcome> {
  const { wheels, leftOut } = pins
    ? await resolveLocked(set, pins, installing)
    : await resolveMost(set, (requirements) => dryRun(installing, requirements, []));
  const unlocked = pins ? checkWheels(wheels, set.requirements, pins) : [];
  const isHashed = wheels.every(({ hash }) => hash);
  const exact = wheels
    .map(({ name, version, hash }) => `${name}==${version}${isHashed ? ` --hash=${hash}` : ""}`)
    .sort();
  const install = async (staging: string, flags: string[]) => {
    const fetched = await pipInstall(installing, staging, exact, [], ["--no-deps", ...flags]);
    if (pins) checkWheels(fetched, set.requirements, pins);
  };
  const folder = wheels.length > 0 ? await unpack(installing, exact, install) : undefined;
  const used = new Set([...set.requirements, ...wheels.flatMap(({ requires }) => requires)].map(projectName));
  const reliesOn = [...installedVersions(installing.python)].filter(
    ([name]) => (used.has(name) || pins?.versions.has(name)) && !wheels.some((wheel) => wheel.name === name),
  );
  return { folder, leftOut, unlocked, reliesOn };
}

function describeOutcome({ folder, leftOut, unlocked }: Outcome, unavailable: string[]): InstalledSet {
  const notes = [
    ...[...unavailable, ...leftOut].map((each) => `\`${withoutHashes(each)}\` is left out: it has no wheel that fits.`),
    ...unlocked.map((name) => `\`${name}\` is needed only on some platforms, and the lock file lacks it.`),
  ];
  return { folder, notes };
}

/** Installs a set once, with the user's pip settings. A package in the user's environment is used if the lock agrees. */
export async function installSet(
  whole: Wanted,
  locked: Pins | undefined,
  installing: Installing,
  onStart: () => void,
): Promise<InstalledSet> {
  const { python, home } = installing;
  const pins = locked && readPins(locked);
  const present = installedVersions(python);
  const skipped = whole.requirements.filter(
    (each) => pins?.unavailable.includes(projectName(each)) && !whole.essential.includes(each),
  );
  const set = { ...whole, requirements: whole.requirements.filter((each) => !skipped.includes(each)) };
  const unavailable = skipped.filter((each) => !isPresent(each, present));
  const agreeing = [...(pins?.versions ?? [])].map(([name, { version }]) => present.get(name) === version);
  if (agreeing.every(Boolean) && set.requirements.every((each) => isPresent(each, present)))
    return describeOutcome({ folder: undefined, leftOut: [], unlocked: [], reliesOn: [] }, unavailable);

  const key = ["python", python.path, python.abi, set.requirements.toSorted(), locked];
  const known = readOutcome<Outcome>(home, key);
  const holds =
    known?.reliesOn.every(([name, version]) => present.get(name) === version) &&
    !known.leftOut.some((each) => set.essential.includes(each)) &&
    (known.folder === undefined || existsSync(known.folder));
  if (known && holds) return describeOutcome(known, unavailable);

  onStart();
  const hasSome = pins ? agreeing.some(Boolean) : set.requirements.some((each) => present.has(projectName(each)));
  const outcome = hasSome
    ? await installLacking(set, pins, installing)
    : await installWhole(set, pins, installing).catch((error) =>
        isMissing(error) ? installLacking(set, pins, installing) : Promise.reject(error),
      );
  writeOutcome(home, key, outcome, outcome.leftOut.length === 0);
  return describeOutcome(outcome, unavailable);
}
