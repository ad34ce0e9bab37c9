import { execFileSync } from "node:child_process";
import { closeSync, lstatSync, readlinkSync, readSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import type { ContentCache } from "../../../disk/content-cache.js";
import { openRegular } from "../../../disk/files.js";
import { findOnPath, isExecutable, trustedPath } from "../../../disk/find-program.js";
import { isInside, realPath, statOf } from "../../../disk/paths.js";
import { PROGRAM_FOLDERS } from "./system-paths.js";

/** A program of this machine's, and what a jail must show for it to run. */
export interface Installed {
  path: string;
  /** Files and folders outside the system's own. */
  needs: string[];
  /** Folders for the jail's `PATH`. */
  bins: string[];
}

const PREFIX_PARTS = ["bin", "lib", "lib64", "libexec", "share", "ssl", "conf", "include", "fonts", "pyvenv.cfg"];

export const isSystems = (path: string): boolean => PROGRAM_FOLDERS.some((folder) => isInside(folder, path));

/** The interpreter that a script's first line names, with its arguments. */
export function shebangOf(path: string): string[] | undefined {
  const { fd } = openRegular(path);
  try {
    const head = Buffer.alloc(256);
    const line = /^\uFEFF?#!(.*)/.exec(head.toString("utf8", 0, readSync(fd, head)))?.[1];
    const words = line?.trim().split(/\s+/);
    return words && basename(words[0] ?? "") === "env" ? words.slice(words[1] === "-S" ? 2 : 1) : words;
  } finally {
    closeSync(fd);
  }
}

/**
 * Resolves a shim of pyenv, rbenv or asdf. A shim picks a version by the current folder, so the manager is asked once,
 * from `/`.
 */
function behindShim(shim: string, cache: ContentCache): string | undefined {
  const root = dirname(dirname(shim));
  const name = basename(root).replace(/^\./, "");
  const manager = findOnPath(name, [join(root, "bin"), join(root, "libexec"), ...trustedPath()]);
  const choices = [join(root, "version"), join(homedir(), ".tool-versions"), shim].map((path) => statOf(path)?.mtimeMs);
  const key = [
    "shim",
    shim,
    choices,
    Object.entries(process.env).filter(([variable]) => /^(?!npm_).*_VERSION$/.test(variable)),
  ];
  const known = cache.get<string>(key);
  if (known && isExecutable(known)) return known;
  try {
    const env = { [`${name.toUpperCase()}_ROOT`]: root, ...process.env, PWD: "/" };
    const path = execFileSync(manager ?? name, ["which", basename(shim)], {
      cwd: "/",
      env,
      encoding: "utf8",
      stdio: "pipe",
      timeout: 10_000,
    }).trim();
    cache.set(key, path);
    return path;
  } catch {
    // The chosen version has no such program, so the search goes on along the `PATH`.
    return undefined;
  }
}

/** Only the parts of an install that hold code: its top may also hold credentials, as `~/.cargo` does. */
export function installOf(path: string): string[] {
  if (isSystems(path)) return [];
  const prefix = dirname(dirname(path));
  const user = realPath(homedir());
  const isShared = isInside(prefix, user) || prefix === join(user, ".local");
  if (basename(dirname(path)) === "bin" && !isShared)
    return PREFIX_PARTS.map((part) => join(prefix, part)).filter((each) => statOf(each));
  const inPackage = /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+|^\/(?:opt|Applications)\/[^/]+/.exec(path);
  return [inPackage?.[0] ?? path];
}

/** Each link on the way counts, since a virtual environment is known by its link and its libraries by the target. */
function describe(path: string, cache: ContentCache, depth: number): Installed {
  const hops = [path];
  for (const hop of hops)
    if (hops.length < 10 && statOf(hop, lstatSync)?.isSymbolicLink())
      hops.push(resolve(dirname(hop), readlinkSync(hop)));
  const [interpreter] = (depth < 2 && !isSystems(realPath(path)) && shebangOf(path)) || [];
  const inner = interpreter ? findProgram(interpreter, cache, depth + 1) : undefined;
  const needs = hops.filter((hop) => !hop.startsWith("/etc/")).flatMap(installOf);
  return { path, needs: [...needs, ...(inner?.needs ?? [])], bins: [dirname(path), ...(inner?.bins ?? [])] };
}

export function findProgram(name: string, cache: ContentCache, depth = 0): Installed | undefined {
  if (isAbsolute(name)) return isExecutable(name) ? describe(name, cache, depth) : undefined;
  if (name.includes("/") || name === "") return undefined;
  for (const folder of trustedPath()) {
    const found = findOnPath(name, [folder]);
    const path = found && basename(folder) === "shims" ? behindShim(found, cache) : found;
    if (path) return describe(path, cache, depth);
  }
  if (name === "node") return describe(process.execPath, cache, depth);
  return name === "python" ? findProgram("python3", cache, depth) : undefined;
}
