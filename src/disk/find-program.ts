import { accessSync, constants } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { statOf } from "./paths.js";

export function isExecutable(path: string): boolean {
  try {
    if (!statOf(path)?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** The `PATH`, without the folders whose content a cloned project chooses: relative ones, and those that npm adds. */
export function trustedPath(): string[] {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !/node_modules[\\/]\.bin[\\/]?$/.test(folder));
}

export function findOnPath(name: string, folders = trustedPath()): string | undefined {
  const names = process.platform === "win32" ? [`${name}.exe`, name] : [name];
  return folders.flatMap((folder) => names.map((each) => join(folder, each))).find(isExecutable);
}
