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

/* Pins are the `packages` of npm's own lock file, less every address. Anyone may have written them. */

const NAME = "(?:@[\\w~-][\\w.~-]*/)?[\\w~-][\\w.~-]*";
const IS_NAME = new RegExp(`^${NAME}$`);
const PLACE = new RegExp(`^${NAME}(?:/node_modules/${NAME})*$`);
const SPEC = new RegExp(`^(?:npm:(${NAME})(?:@|$))?((?!\\.)[^:/\\\\]*)(?<!\\.tgz|\\.tar|\\.tar\\.gz)$`, "i");
/** Where two name one package, the later counts. */
const EDGES = ["peerDependencies", "dependencies", "optionalDependencies"];
const KEPT = [
  ...["name", "version", "integrity", "optional", "peer", "inBundle", "os", "cpu", "libc"],
  ...[...EDGES, "peerDependenciesMeta", "bundleDependencies"],
];

type Package = Record<string, unknown>;

function edgesOf(one: Package): [name: string, spec: unknown][] {
  return EDGES.flatMap((key) => Object.entries(one[key] ?? {}));
}

/** Keeps only what names a package of the user's registry. `refuse` is told of anything else. */
export function registryPins(packages: Record<string, unknown>, refuse: (fault: string) => SkillcellError): Pins {
  const pins = Object.entries(packages).map(([place, one]): [string, Package] => {
    if (!PLACE.test(place) || !isRecord(one) || !valid(String(one.version)) || !IS_NAME.test(String(one.name ?? "a")))
      throw refuse(`\`${place}\` is not a version of a registry's package`);
    for (const [name, spec] of edgesOf(one))
      if (!IS_NAME.test(name) || !SPEC.test(String(spec)))
        throw refuse(`\`${place}\` takes \`${name}\` from outside the registry`);
    return [place, Object.fromEntries(KEPT.flatMap((key) => (key in one ? [[key, one[key]]] : [])))];
  });
  return Object.fromEntries(pins.sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function wrongPins(fault: string): SkillcellError {
  return new SkillcellError("integrity", `The skill's locked dependencies do not hold: ${fault}.`, {
    hint: "Restore `skillcell.lock` from version control, or lock them anew with `skillcell update`.",
  });
}

/** Follows what the installed packages themselves ask for, so that a pin cannot put another package in one's place. */
export function checkInstalled(folder: string): void {
  const fileAt = (place: string) => join(folder, place, "package.json");
  const read = (place: string): Package => JSON.parse(decodeText(readFileSync(fileAt(place))));
  const find = (from: string, name: string): string | undefined => {
    const place = posix.join(from, "node_modules", name);
    return statOf(fileAt(place)) ? place : from === "." ? undefined : find(posix.dirname(from), name);
  };
  const reached = new Set(["."]);
  for (const from of reached) {
    for (const [name, spec] of new Map(edgesOf(read(from)))) {
      const place = find(from, name);
      if (place === undefined) continue;
      const [, wanted = name, range = ""] = SPEC.exec(String(spec)) ?? [];
      const found = read(place);
      const isAny = (validRange(range, true) ?? "*") === "*";
      if (found.name !== wanted || !(isAny || satisfies(String(found.version), range, true)))
        throw wrongPins(`\`${found.name}\` ${found.version} stands where \`${name}@${spec}\` is wanted`);
      reached.add(place);
    }
  }
}
