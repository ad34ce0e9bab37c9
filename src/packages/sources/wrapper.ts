import { SkillcellError } from "../../contract/errors.js";

/**
 * A registry needs a `package.json`, which is not part of the skill or its digest. So `pack` writes one that is marked
 * as a wrapper, and stores the skill's own under this name.
 */
export const OWN_PACKAGE_FILE = "package.skill.json";
export const WRAPPER_MARK = { skillcell: { wrapper: 1 } };

/** A `package.json` that cannot be parsed must be the skill's own, because `pack` writes only valid JSON. */
function wrapperVersion(file: { bytes: Buffer } | undefined): unknown {
  try {
    return JSON.parse(String(file?.bytes)).skillcell.wrapper;
  } catch {
    return undefined;
  }
}

export function unwrapPackage<File extends { bytes: Buffer }>(files: Map<string, File>): void {
  const version = wrapperVersion(files.get("package.json"));
  if (typeof version === "number" && version > WRAPPER_MARK.skillcell.wrapper)
    throw new SkillcellError("incompatible", "A newer Skillcell packed this skill.", { hint: "Upgrade Skillcell." });
  if (version !== WRAPPER_MARK.skillcell.wrapper) return;
  const own = files.get(OWN_PACKAGE_FILE);
  files.delete(OWN_PACKAGE_FILE);
  if (own) files.set("package.json", own);
  else files.delete("package.json");
}
