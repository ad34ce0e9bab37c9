/**
 * A registry wants a `package.json`, which is no part of the skill or its digest. So `pack` writes one that is marked as
 * a wrapper, and keeps the skill's own under this name.
 */
export const OWN_PACKAGE_FILE = "package.skill.json";
export const WRAPPER_MARK = { skillcell: { wrapper: 1 } };

/** A `package.json` that cannot be read is the skill's own: `pack` writes none such. */
function isWrapper(file: { bytes: Buffer } | undefined): boolean {
  try {
    return JSON.parse(String(file?.bytes)).skillcell.wrapper === WRAPPER_MARK.skillcell.wrapper;
  } catch {
    return false;
  }
}

export function unwrapPackage<File extends { bytes: Buffer }>(files: Map<string, File>): void {
  if (!isWrapper(files.get("package.json"))) return;
  const own = files.get(OWN_PACKAGE_FILE);
  files.delete(OWN_PACKAGE_FILE);
  if (own) files.set("package.json", own);
  else files.delete("package.json");
}
