import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, normalize } from "node:path";
import { isInside } from "../../../disk/paths.js";
import type { Mount } from "../backends/backend.js";
import { LIBRARY_FOLDERS } from "../files/system-paths.js";

export const BRIDGE_NODE = "/.skillcell/bin/node";

const isSystems = (path: string): boolean => LIBRARY_FOLDERS.some((folder) => isInside(folder, path));

let libraries: string[] | undefined;

function listLibraries(): string[] {
  // Most builds use only the system's libraries, which shows without starting a process.
  const loaded = [...new Set(readFileSync("/proc/self/maps", "utf8").match(/\/.*\.so[\d.]*$/gm))];
  if (loaded.every(isSystems)) return loaded;
  // With this variable, the loader lists what it would load, and runs nothing.
  const env = { LD_TRACE_LOADED_OBJECTS: "1", LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };
  const listing = execFileSync(process.execPath, ["--version"], { env, encoding: "utf8" });
  return listing.match(/(?<=^\t(?:\S+ => )?)\/.*?(?= => | \(0x)/gm) ?? [];
}

/** What a jail needs to run the host's Node. Some builds, as conda's, keep libraries of their own, and only those are shown. */
export function bridgeNode(): { mounts: Mount[]; libraryPath: string } {
  libraries ??= listLibraries();
  const all = libraries.map((source) => ({ path: normalize(source), source }));
  const own = all.filter(({ path }) => !isSystems(path));
  return {
    mounts: [{ path: BRIDGE_NODE, source: process.execPath }, ...own].map((each) => ({ ...each, access: "read" })),
    libraryPath: [...new Set([...own, ...all].map(({ path }) => dirname(path)))].join(":"),
  };
}
