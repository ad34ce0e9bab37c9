import { existsSync, readFileSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import type { Pins } from "../../contract/installation.js";
import { sha256, writeAtomically } from "../../disk/files.js";
import { trustedPath } from "../../disk/find-program.js";
import { scratchFolder } from "../store/scratch.js";
import { installOnce, isMissing, readOutcome, runInstaller, writeOutcome } from "./installer.js";

const FLAGS = [
  "--ignore-scripts",
  "--no-bin-links",
  "--no-audit",
  "--no-fund",
  "--no-update-notifier",
  "--loglevel=error",
  "--prefix=.",
  // With no `git` to call, a package cannot pull in a repository, whose build npm would run.
  "--git=skillcell-installs-nothing-from-git",
];
/** A lock file is shared, so these flags override the user's settings that would change its content. */
const LOCKING = ["--package-lock", "--lockfile-version=3", "--install-strategy=hoisted", "--no-legacy-peer-deps"];

/**
 * The environment without a project's additions: `npx` and `npm run` add its programs to `PATH`, and export its
 * `.npmrc`.
 */
export function usersEnvironment(): NodeJS.ProcessEnv {
  const project = process.env.npm_config_local_prefix;
  const settings = project && existsSync(join(project, ".npmrc")) ? readFileSync(join(project, ".npmrc"), "utf8") : "";
  const projectKeys = Array.from(settings.matchAll(/^\s*([^=\s]+)\s*=/gm), ([, key]) =>
    `npm_config_${key}`.replaceAll("-", "_"),
  );
  const kept = Object.entries(process.env).filter(
    ([name]) => !projectKeys.includes(name) && !/^npm_config_(?:local_prefix|prefix|workspace)/.test(name),
  );
  return {
    ...Object.fromEntries(kept),
    PATH: trustedPath().join(delimiter),
  };
}

function installError(errorOutput: string): SkillcellError {
  const isAbsent = /\b(?:E404|ETARGET|ENOVERSIONS|ERESOLVE|EBADPLATFORM)\b|nothing-from-git/.test(errorOutput);
  const reason = errorOutput
    .replace(/^npm (?:error|ERR!) ?/gm, "")
    .split("\n")
    .filter(Boolean)
    .slice(0, 4)
    .join("; ");
  return new SkillcellError(
    isAbsent ? "requirement_missing" : "unavailable",
    `Cannot install the skill's dependencies: ${reason || "npm was stopped"}`,
    {
      hint: isAbsent
        ? "Check the names and ranges under `dependencies`. Packages from git are refused."
        : "Check the network and your npm settings.",
      retryable: !isAbsent,
    },
  );
}

async function npm(
  words: string[],
  dependencies: Record<string, string>,
  folder: string,
  signal: AbortSignal,
): Promise<void> {
  writeAtomically(join(folder, "package.json"), JSON.stringify({ private: true, dependencies }));
  const errorOutput = await runInstaller(["npm", ...words, ...FLAGS], folder, usersEnvironment(), signal);
  if (errorOutput === undefined) return;
  const problem = words[0] === "ci" && /\b(?:EINTEGRITY|EUSAGE)\b/.exec(errorOutput)?.[0];
  if (!problem) throw installError(errorOutput);
  const { wrongPins } = await import("./npm-pins.js");
  throw wrongPins(
    problem === "EUSAGE" ? "they are not what its ranges ask for" : "an archive differs from its checksum",
  );
}

/** Asks the registry for the newest versions that satisfy a set of ranges, and were published by `before`. */
export async function resolveDependencies(
  dependencies: Record<string, string>,
  home: string,
  signal: AbortSignal,
  before?: number,
): Promise<Pins> {
  const { registryPins } = await import("./npm-pins.js");
  const folder = scratchFolder(home);
  try {
    const age = before === undefined ? [] : [`--before=${new Date(before).toISOString()}`];
    await npm(["install", "--package-lock-only", "--prefer-online", ...age, ...LOCKING], dependencies, folder, signal);
    const { packages } = JSON.parse(readFileSync(join(folder, "package-lock.json"), "utf8"));
    const placed = Object.entries(packages).flatMap(([path, one]) =>
      path ? [[path.replace("node_modules/", ""), one]] : [],
    );
    return registryPins(
      Object.fromEntries(placed),
      (problem) =>
        new SkillcellError("requirement_missing", `Cannot lock the skill's dependencies: ${problem}.`, {
          hint: "Only packages from a registry are locked. Tell the skill's author.",
        }),
    );
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Installs a set of packages once, without their scripts, and returns the folder that holds `node_modules`. */
export function installDependencies(
  dependencies: Record<string, string>,
  pins: Pins | undefined,
  home: string,
  signal: AbortSignal,
): Promise<string> {
  const key = sha256(JSON.stringify([Object.entries(dependencies).sort(), pins])).slice(0, 32);
  return installOnce(join(home, "dependencies", "npm", key), async (staging) => {
    if (!pins) return npm(["install"], dependencies, staging, signal);
    const { checkInstalled, lockedPackages, registryPins, wrongPins } = await import("./npm-pins.js");
    const packages = lockedPackages(dependencies, registryPins(pins, wrongPins));
    writeAtomically(join(staging, "package-lock.json"), JSON.stringify({ lockfileVersion: 3, packages }));
    await npm(["ci", ...LOCKING], packages[""].dependencies, staging, signal);
    checkInstalled(staging);
  });
}

/**
 * Pins as many of a `package.json`'s packages as the registry has. A skill's scripts share the file, so one missing
 * package must not stop the scripts that do not need it.
 */
export async function resolveAvailable(
  dependencies: Record<string, string>,
  home: string,
  signal: AbortSignal,
): Promise<Pins> {
  const attempt = (some: Record<string, string>) =>
    resolveDependencies(some, home, signal).catch((error) => (isMissing(error) ? undefined : Promise.reject(error)));
  const whole = await attempt(dependencies);
  if (whole) return whole;
  const taken: Record<string, string> = {};
  const leftOut: Pins = {};
  let pins: Pins = {};
  for (const [name, range] of Object.entries(dependencies)) {
    const more = await attempt({ ...taken, [name]: range });
    if (more) [pins, taken[name]] = [more, range];
    else leftOut[name] = { unavailable: true };
  }
  return { ...leftOut, ...pins };
}

/** Installs what `resolveAvailable` locked, or else what it finds now. `folder` holds the `node_modules`. */
export async function installAvailable(
  dependencies: Record<string, string>,
  locked: Pins | undefined,
  home: string,
  signal: AbortSignal,
  onStart: () => void,
): Promise<{ folder: string | undefined; leftOut: string[] }> {
  const key = ["npm", Object.entries(dependencies).sort(), locked];
  const known = readOutcome<{ folder: string | undefined; leftOut: string[] }>(home, key);
  if (known && (known.folder === undefined || existsSync(known.folder))) return known;
  onStart();
  const pins = locked ?? (await resolveAvailable(dependencies, home, signal));
  const leftOut = Object.keys(dependencies).filter((name) => pins[name]?.unavailable === true);
  const without = <Value>(all: Record<string, Value>) =>
    Object.fromEntries(Object.entries(all).filter(([name]) => !leftOut.includes(name)));
  const isEmpty = leftOut.length === Object.keys(dependencies).length;
  const folder = isEmpty ? undefined : await installDependencies(without(dependencies), without(pins), home, signal);
  writeOutcome(home, key, { folder, leftOut }, leftOut.length === 0 || locked !== undefined);
  return { folder, leftOut };
}
