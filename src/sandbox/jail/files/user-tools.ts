import { readdirSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { systemCode } from "../../../contract/errors.js";
import type { ContentCache } from "../../../disk/content-cache.js";
import { isExecutable } from "../../../disk/find-program.js";
import { isInside, realPath, statOf } from "../../../disk/paths.js";
import { lstatOf } from "../../../disk/transaction/entries.js";
import { looksSecret } from "../../../policy/sensitive-paths.js";
import { installOf, isSystems } from "./programs.js";
import { settingsIn } from "./system-paths.js";

/* What a jail must show so that the user's own `PATH` finds the same programs in it, and those find their packages. */

/** Tools look for these under the home folder. They hold programs, packages and fonts, and no settings or credentials. */
const UNDER_HOME = [
  ...[".local/lib", "Library/Python", ".node_modules", ".local/share/uv/python", ".local/share/gem", ".gem/ruby"],
  ...[".cache/ms-playwright", ".cache/puppeteer", ".fonts", ".local/share/fonts"],
  ...[".tool-versions", ".volta/tools"],
];
/** The same, but only for a user whose `PATH` has the folder on the left. */
const WITH_PATH: Record<string, string[]> = { ".cargo/bin": [".rustup"] };
/** They say which of the installs on the `PATH` is the active one. */
const SELECTORS =
  /^(?:VIRTUAL_ENV|CONDA_(?:PREFIX|DEFAULT_ENV)|(?:PYENV|RBENV|NODENV)_(?:ROOT|VERSION)|ASDF_(?:DIR|DATA_DIR)|JAVA_HOME|GOROOT|RUSTUP_TOOLCHAIN)$/;
/** Variables that name folders of packages or locales, each with the parts of such a folder that are shown. */
const PACKAGE_FOLDERS: Record<string, string[]> = {
  NODE_PATH: ["."],
  PLAYWRIGHT_BROWSERS_PATH: ["."],
  PUPPETEER_CACHE_DIR: ["."],
  UV_PYTHON_INSTALL_DIR: ["."],
  LOCPATH: ["."],
  PYTHONUSERBASE: ["lib"],
  RUSTUP_HOME: ["toolchains", "settings.toml", "update-hashes", "downloads", "tmp"],
};
/** What a conda environment has beside the usual parts of an install: more programs, and its compilers' files. */
const CONDA_PARTS = /^(?:sbin|compiler_compat|\w+-conda-\w+-\w+)$/;
const INTERPRETER = /^(?:python|pypy|node|ruby|perl)[\d.]*$/;

export interface UserTools {
  /** Folders and files to show, read-only. */
  readable: string[];
  /** Files among those that look like secrets. */
  hidden: string[];
  env: Record<string, string>;
}

function namesIn(folder: string): { name: string; isLink: boolean }[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).map((item) => ({
      name: item.name,
      isLink: item.isSymbolicLink(),
    }));
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return [];
  }
}

/** A folder and each one above it, the nearest first. */
export function ancestorsOf(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...ancestorsOf(dirname(folder))];
}

/** A link, and each place that it leads through. */
function hopsOf(link: string): string[] {
  const hops = [link];
  for (const hop of hops)
    if (hops.length < 10 && lstatOf(hop)?.isSymbolicLink())
      hops.push(resolve(realPath(dirname(hop)), readlinkSync(hop)));
  return [...hops.slice(1), realPath(link)];
}

function installBehind(folder: string): string[] {
  if (isSystems(folder) || isInside(folder, realPath(homedir()))) return [];
  // A version manager's shims run any of the versions under its root.
  if (basename(folder) === "shims" && !isInside(dirname(folder), realPath(homedir()))) return [dirname(folder)];
  if (folder.endsWith("/node_modules/.bin")) return [dirname(folder)];
  const parts = installOf(join(folder, "program"));
  return parts.includes(join(folder, "program")) ? [folder] : [...parts, ...condaParts(dirname(folder))];
}

/** Conda builds each program to read its settings, such as those of fonts, from the environment's own `etc`. */
function condaParts(prefix: string): string[] {
  if (!statOf(join(prefix, "conda-meta"))) return [];
  const own = namesIn(prefix).flatMap(({ name }) => (CONDA_PARTS.test(name) ? join(prefix, name) : []));
  return [...own, ...(statOf(join(prefix, "etc"))?.isDirectory() ? settingsIn(join(prefix, "etc")) : [])];
}

/**
 * The Python behind the project's `.venv`, which `uv run` uses though it is not active. uv deletes an environment whose
 * Python it cannot find. A skill can write that link, so it opens only an install that has Python's standard library.
 */
function pythonOfProject(workspace: string, cwd: string): string[] {
  const folders = new Set([workspace, ...ancestorsOf(cwd).filter((folder) => isInside(workspace, folder))]);
  return [...folders].flatMap((folder) => {
    const link = join(folder, ".venv", "bin", "python");
    if (!isExecutable(link)) return [];
    const python = realPath(link);
    const library = join(dirname(dirname(python)), "lib");
    const isInstall = namesIn(library).some(
      ({ name }) => INTERPRETER.test(name) && statOf(join(library, name, "os.py")),
    );
    if (!isInstall || isInside(workspace, python)) return [];
    // The link may spell the install's folder through another link, as Homebrew's `opt` does.
    return hopsOf(link)
      .filter((hop) => realPath(dirname(hop)) === dirname(python))
      .flatMap(installOf);
  });
}

function search(folders: string[], workspace: string): Omit<UserTools, "env"> {
  const readable = new Set<string>();
  const hidden: string[] = [];
  // A folder that a link led to is searched only for its interpreter, as with a tool in a virtual environment of its own.
  const pending = new Map(folders.map((folder) => [folder, isInside(workspace, folder)]));
  for (const [folder, onlyInterpreters] of pending) {
    const real = realPath(folder);
    const isProjects = isInside(workspace, folder);
    // Whoever can write to the project chooses where its links lead.
    if (isProjects && !isInside(workspace, real) && !statOf(join(dirname(real), "pyvenv.cfg"))) continue;
    const parts = [...installBehind(folder), ...(real === folder ? [] : installBehind(real))];
    for (const path of parts) if (!isInside(workspace, path) || realPath(path) === path) readable.add(path);
    if (parts.length === 0 && !isSystems(real)) continue;
    for (const { name, isLink } of namesIn(folder)) {
      const path = join(folder, name);
      if (!isLink && !isSystems(real) && looksSecret(name)) hidden.push(path);
      if (!isLink || (onlyInterpreters && !INTERPRETER.test(name)) || !isExecutable(path)) continue;
      if (isProjects && !INTERPRETER.test(basename(realPath(path)))) continue;
      for (const hop of hopsOf(path).filter((each) => !isSystems(each) && !each.startsWith("/etc/"))) {
        // Bun and Yarn put a global tool's dependencies beside it, and not inside it.
        const modules = /^.*?\/node_modules(?=\/)/.exec(hop)?.[0];
        if (modules && !isProjects && !isInside(workspace, hop)) readable.add(modules);
        if (basename(dirname(hop)) === "bin" && installOf(hop)[0] !== hop) {
          if (!pending.has(dirname(hop))) pending.set(dirname(hop), true);
        } else if (!isInside(workspace, hop)) for (const each of installOf(hop)) readable.add(each);
      }
    }
  }
  const all = [...readable];
  return { readable: all.filter((path) => !all.some((other) => other !== path && isInside(other, path))), hidden };
}

/** The search reads every folder on the `PATH`, so its result is kept until one of them changes. */
export function userTools(workspace: string, cwd: string, cache: ContentCache): UserTools {
  const { env: outside } = process;
  const listed = (text = "") =>
    text
      .split(delimiter)
      .filter((folder) => isAbsolute(folder))
      .map((folder) => resolve(folder));
  const folders = [...new Set(listed(outside.PATH))].filter((folder) => statOf(folder)?.isDirectory());
  const home = homedir();
  const key = [
    "user tools",
    workspace,
    home,
    folders.map((folder) => [folder, statOf(folder)?.ctimeMs, statOf(dirname(folder))?.ino]),
  ];
  let found = cache.get<Omit<UserTools, "env">>(key);
  if (!found) {
    found = search(folders, workspace);
    cache.set(key, found);
  }
  const forPath = Object.entries(WITH_PATH).flatMap(([folder, names]) =>
    folders.includes(join(home, folder)) ? names : [],
  );
  const packages = Object.entries(PACKAGE_FOLDERS)
    .flatMap(([name, parts]) => listed(outside[name]).flatMap((folder) => parts.map((part) => join(folder, part))))
    .filter((path) => !isInside(path, home));
  const more = [...[...UNDER_HOME, ...forPath].map((name) => join(home, name)), ...packages];
  const names = Object.keys(outside).filter((name) => SELECTORS.test(name) || Object.hasOwn(PACKAGE_FOLDERS, name));
  return {
    readable: [...found.readable, ...more, ...pythonOfProject(workspace, cwd)].filter((path) => statOf(path)),
    hidden: found.hidden,
    env: Object.fromEntries(names.map((name) => [name, outside[name] as string])),
  };
}
