import { constants, cpSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../packages/dependencies/declarations.js";
import type { FileMap } from "../packages/store/files.js";
import { folderStateOf } from "./edits.js";
import type { Installer } from "./installer.js";

/*
 * Entries that a package manager made inside an installed skill, such as `.venv`, are the user's, and survive an
 * update.
 */

function localOf(installer: Installer, name: string): string[] {
  const onDisk = folderStateOf(installer, name);
  return typeof onDisk === "string" ? [] : (onDisk.local ?? []);
}

/**
 * Copies those entries into a new version's staged folder, or to the home folder if the version ships the same path.
 */
export function carryLocal(installer: Installer, name: string, files: FileMap, staged: string): void {
  const displaced = join(installer.host.home, "displaced", `${name}-${new Date().toISOString().replaceAll(":", "")}`);
  const options = {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
  };
  for (const entry of localOf(installer, name)) {
    const isTaken = [...files.keys()].some((path) => isWithin(entry, path) || isWithin(path, entry));
    const copy = join(isTaken ? displaced : staged, entry);
    cpSync(join(installer.installPath(name), entry), copy, options);
    if (isTaken) installer.dialogue.warn(`\`${name}\` now ships its own \`${entry}\`. Yours is kept in \`${copy}\`.`);
  }
}

/** Call this before a skill's folder is deleted. */
export function warnOfLocal(installer: Installer, name: string): void {
  const entries = localOf(installer, name).map((entry) => `\`${entry}\``);
  if (entries.length > 0)
    installer.dialogue.warn(`The folder of \`${name}\` is deleted with its ${entries.join(", ")}.`);
}
