import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import satisfies from "semver/functions/satisfies.js";
import valid from "semver/functions/valid.js";
import validRange from "semver/ranges/valid.js";
import { SkillcellError } from "../../contract/errors.js";
import type { Pins } from "../../contract/installation.js";
import { isRecord } from "../../contract/json.js";
import { decodeText } from "../../disk/files.js";
import { statOf } from "../../disk/paths.js";

/* Pins are the `packages` of npm's own lock file, without any URL. They come from a project, so they are untrusted. */

const NAME = "(?:@[\\w~-][\\w.~-]*/)?[\\w~-][\\w.~-]*";
const IS_NAME = new RegExp(`^${NAME}$`);
const PACKAGE_PATH = new RegExp(`^${NAME}(?:/node_modules/${NAME})*$`);
const SPEC = new RegExp(`^(?:npm:(${NAME})(?:@|$))?((?!\\.)[^:/\\\\]*)(?<!\\.tgz|\\.tar|\\.tar\\.gz)$`, "i");
/** The keys that name a package's dependencies. If two of them name the same package, the later one wins. */
const EDGES = ["peerDependencies", "dependencies", "optionalDependencies"];
const COPIED_KEYS = [
  "name",
  "version",
  "integrity",
  "optional",
  "peer",
  "inBundle",
  "os",
  "cpu",
  "libc",
  ...EDGES,
  "peerDependenciesMeta",
  "bundleDependencies",
];

type Package = Record<string, unknown>;

function edgesOf(one: Package): [name: string, spec: unknown][] {
  return EDGES.flatMap((key) => Object.entries(one[key] ?? {}));
}

/**
 * Checks that every pin names a registry package, and drops unknown keys. `refuse` builds the error for any other pin.
 */
export function registryPins(packages: Record<string, unknown>, refuse: (problem: string) => SkillcellError): Pins {
  const pins = Object.entries(packages).map(([path, one]): [string, Package] => {
    if (
      !PACKAGE_PATH.test(path) ||
      !isRecord(one) ||
      !valid(String(one.version)) ||
      !IS_NAME.test(String(one.name ?? "a"))
    )
      throw refuse(`\`${path}\` is not a version of a registry's package`);
    for (const [name, spec] of edgesOf(one))
      if (!IS_NAME.test(name) || !SPEC.test(String(spec)))
        throw refuse(`\`${path}\` takes \`${name}\` from outside the registry`);
    return [path, Object.fromEntries(COPIED_KEYS.flatMap((key) => (key in one ? [[key, one[key]]] : [])))];
  });
  return Object.fromEntries(pins.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/**
 * The `packages` of a lock file that `npm ci` accepts as it is. npm asks the registry again about two kinds of dependency, and
 * refuses the lock if the answer differs. So a tag such as `latest` becomes its pinned version. And an optional dependency with
 * no pin is dropped: npm leaves one out of the lock if the registry lacks it, as a mirror may for other platforms.
 */
export function lockedPackages(dependencies: Record<string, string>, pins: Pins) {
  const pinOf = (from: string, name: string): Package | undefined => {
    const place = from === "." ? name : `${from}/node_modules/${name}`;
    return Object.hasOwn(pins, place) ? pins[place] : from === "." ? undefined : pinOf(posix.dirname(from), name);
  };
  const settled = (from: string, edges: unknown, isOptional = false): Record<string, string> => {
    const entries = Object.entries(edges ?? {}).flatMap(([name, spec]) => {
      const pin = pinOf(from, name);
      if (!pin) return isOptional ? [] : [[name, spec]];
      const [, alias, range = ""] = SPEC.exec(String(spec)) ?? [];
      return [[name, validRange(range, true) === null ? `${alias ? `npm:${alias}@` : ""}${pin.version}` : spec]];
    });
    return Object.fromEntries(entries);
  };
  const placed = Object.entries(pins).map(([place, one]): [string, Package] => {
    const edges = EDGES.map((key) => [key, settled(place, one[key], key === "optionalDependencies")]);
    return [`node_modules/${place}`, { ...one, ...Object.fromEntries(edges) }];
  });
  return { "": { dependencies: settled(".", dependencies) }, ...Object.fromEntries(placed) };
}

export function wrongPins(problem: string): SkillcellError {
  return new SkillcellError("integrity", `The skill's locked dependencies do not hold: ${problem}.`, {
    hint: "Restore `skillcell.lock` from version control, or lock them anew with `skillcell update`.",
  });
}

/**
 * Checks the installed tree against each package's own dependencies, so that a pin cannot substitute another package.
 */
export function checkInstalled(folder: string): void {
  const fileAt = (path: string) => join(folder, path, "package.json");
  const read = (path: string): Package => JSON.parse(decodeText(readFileSync(fileAt(path))));
  const find = (from: string, name: string): string | undefined => {
    const path = posix.join(from, "node_modules", name);
    return statOf(fileAt(path)) ? path : from === "." ? undefined : find(posix.dirname(from), name);
  };
  const reached = new Set(["."]);
  for (const from of reached) {
    for (const [name, spec] of new Map(edgesOf(read(from)))) {
      const path = find(from, name);
      if (path === undefined) continue;
      const [, wanted = name, range = ""] = SPEC.exec(String(spec)) ?? [];
      const found = read(path);
      const isAny = (validRange(range, true) ?? "*") === "*";
      if (found.name !== wanted || !(isAny || satisfies(String(found.version), range, true)))
        throw wrongPins(`\`${found.name}\` ${found.version} is installed where \`${name}@${spec}\` is wanted`);
      reached.add(path);
    }
  }
}
