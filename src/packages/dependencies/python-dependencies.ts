import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import type { Pins } from "../../contract/installation.js";
import { sha256 } from "../../disk/files.js";
import { withoutHashes } from "./declarations.js";
import { installOnce, isMissing, readOutcome, writeOutcome } from "./installer.js";
import { installedVersions } from "./python-environment.js";
import { checkWheels, type PythonPins, readPins } from "./python-pins.js";
import type { Installing } from "./python-pip.js";
import { projectName } from "./python-requirements.js";
import {
  dryRun,
  isPresent,
  launchWheels,
  pipInstall,
  type Resolution,
  resolveMost,
  type Wanted,
} from "./python-resolution.js";

/*
 * Wheels are unpacked into Skillcell's home folder, and added to `PYTHONPATH`. The user's environment is never changed.
 * If that environment already has part of a set, a dry run of pip finds the rest, and only the rest is unpacked.
 */

export interface InstalledSet {
  /** The folder to import from. Absent if the user's environment has every package. */
  folder: string | undefined;
  /** What to tell the user about the install. */
  notes: string[];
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
