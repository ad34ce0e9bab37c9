import coerce from "semver/functions/coerce.js";
import satisfies from "semver/functions/satisfies.js";
import validRange from "semver/ranges/valid.js";
import { SkillcellError } from "../contract/errors.js";
import { listOf } from "../contract/nearest.js";
import type { CatalogEntry } from "./scan.js";

export function inRange(version: string, range: string): boolean {
  return version === range || satisfies(coerce(version, { includePrerelease: true }) ?? version, range);
}

/** A broken skill's version is unknown, so the search stops at that skill and the user sees its error. */
export function firstInRange(entries: CatalogEntry[], range: string): CatalogEntry {
  const match = entries.find(({ contract }) => !contract || inRange(contract.version, range));
  if (match) return match;
  if (validRange(range) === null) {
    throw new SkillcellError("usage", `\`${range}\` is not a version range.`, {
      hint: "Write it like `^1` or `1.2.0`.",
    });
  }
  throw new SkillcellError("not_found", `No version of \`${entries[0]?.name}\` is in the range \`${range}\`.`, {
    hint: `The versions here are ${listOf(entries.map(({ contract }) => String(contract?.version)))}.`,
  });
}
