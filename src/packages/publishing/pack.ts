import { relative, resolve } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { writeShared } from "../../disk/files.js";
import { isInside, realPath, statOf, toPosix } from "../../disk/paths.js";
import type { SkillPackage } from "./package.js";
import { shippedOf } from "./shipped.js";
import { tarballOf, wrapperOf } from "./tarball.js";

/** An archive among the skill's own files would be packed into the next one, and break its signature. */
function checkNotShipped({ folder, files }: SkillPackage & { folder: string }, out: string): void {
  const name = toPosix(relative(folder, realPath(out)));
  const archive = { bytes: Buffer.alloc(0), isExecutable: false };
  if (!isInside(folder, realPath(out)) || !shippedOf(new Map(files).set(name, archive)).files.has(name)) return;
  throw new SkillcellError("usage", `\`${name}\` would become one of the skill's own files.`, {
    hint: "Write it outside the skill, or as a `.tgz` at its top, or name it in `.npmignore`.",
  });
}

/** Writes a package as a `.tgz`, and returns its path. If `out` is a folder, the file in it is `<name>-<version>.tgz`. */
export function writeArchive(
  skillPackage: SkillPackage & { folder: string },
  out: string,
  packageName: string | undefined,
): string {
  const { name, version } = skillPackage.contract;
  const isFolder = /[\\/]$/.test(out) || statOf(out)?.isDirectory();
  const path = isFolder ? resolve(out, `${name}-${version.replace(/[^\w.+-]/g, "-")}.tgz`) : resolve(out);
  checkNotShipped(skillPackage, path);
  writeShared(path, tarballOf(skillPackage, wrapperOf(skillPackage, packageName)));
  return path;
}
