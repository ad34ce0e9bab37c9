import { basename, delimiter, join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { problemError } from "../../contract/problem.js";
import { findOnPath } from "../../disk/find-program.js";
import { statOf } from "../../disk/paths.js";
import {
  nearestSet,
  PYTHON_FILE,
  type PythonSet,
  pythonSetName,
  withoutHashes,
} from "../../packages/dependencies/declarations.js";
import { type Interpreter, installedVersions, namesIn } from "../../packages/dependencies/python-environment.js";
import { projectName } from "../../packages/dependencies/python-requirements.js";
import { isInRange } from "../../packages/dependencies/python-versions.js";
import { findProgram, shebangOf } from "../../sandbox/jail/files/programs.js";
import { interpreterFor } from "./interpreters.js";
import type { Part, Request } from "./provision-types.js";
import { type PythonChoice, pythonCommandShim, pythonShims } from "./shims.js";

interface Ready {
  set: PythonSet;
  python: Interpreter;
  folder: string | undefined;
  importPaths: string[];
}

/** Throws if a script's own inline metadata is invalid. Errors in a folder's shared metadata only skip those lines. */
export function checkOwnMetadata(set: PythonSet, skillPath: string): void {
  const own = set.problems.filter(({ path }) => path === set.path);
  if (own.length > 0)
    throw problemError(
      "invalid_manifest",
      own.map((problem) => ({ ...problem, path: join(skillPath, problem.path) })),
    );
}

async function install(set: PythonSet, request: Request, notes: string[]): Promise<Ready> {
  const { skill, facilities, preparation } = request;
  checkOwnMetadata(set, skill.path);
  const python = await interpreterFor(set.python, facilities.contentCache, request.python);
  const roots = set.own ? [set.own.folder, `${set.own.folder}/src`].map((each) => join(skill.path, each)) : [];
  const own = roots.filter((root) => statOf(root));
  if (set.requirements.length === 0) return { set, python, folder: undefined, importPaths: own };
  const { installSet } = await import("../../packages/dependencies/python-dependencies.js");
  const installed = await installSet(
    set,
    skill.installation?.dependencies?.[pythonSetName(set)],
    { python, home: facilities.home, signal: preparation.cancellation.signal },
    () => preparation.announce("Installing dependencies"),
  );
  notes.push(...installed.notes);
  // A jail has another home folder, so Python would not find the user's site there by itself.
  const found = [installed.folder, python.userSite].flatMap((path) => (path && statOf(path) ? path : []));
  return { set, python, folder: installed.folder, importPaths: [...own, ...found] };
}

/** The commands that a set brings: those of its packages, and those of the skill's own `[project.scripts]`. */
function commandsOf({ set, python, folder, importPaths }: Ready): [string, string][] {
  const installed = (folder ? namesIn(join(folder, "bin")) : []).flatMap((name): [string, string[]][] => {
    const path = join(folder ?? "", "bin", name);
    if (!statOf(path)?.isFile()) return [];
    const isPython = /^(?:python|pypy)/.test(basename(shebangOf(path)?.[0] ?? ""));
    return [[name, isPython ? [python.path, path] : [path]]];
  });
  const own = (set.own?.commands ?? []).map(([name, target]): [string, string[]] => {
    const [module, callable] = target.split(":");
    const code = `import sys; sys.path.pop(0); sys.argv[0] = "${name}"; import ${module} as m; sys.exit(m.${callable}())`;
    return [name, [python.path, "-c", code]];
  });
  return [...installed, ...own].map(([name, words]) => [name, pythonCommandShim(importPaths, words)]);
}

/**
 * Lists the `--with` values that a set satisfies: bare names, declared requirements, and ranges that the installed
 * version meets.
 */
function namesMet({ set, python, folder }: Ready, words: string[]): string[] {
  const versions = installedVersions({ ...python, sites: folder ? [folder, ...python.sites] : python.sites });
  const ranged = words
    .flatMap((word) => word.replace(/^--\w+=/, "").split(/,(?=[a-z])/i))
    .filter((word) => {
      const range = /^[\w.-]{1,100}\s*([<>=!~].{1,100})$/.exec(word)?.[1];
      return range !== undefined && isInRange(versions.get(projectName(word)) ?? "", range);
    });
  const declared = set.requirements.filter((each) => versions.has(projectName(each))).map(withoutHashes);
  const all = [
    ...declared,
    ...declared.flatMap((each) => [projectName(each), each.split(/[<>=!~;]/)[0] ?? ""]),
    ...ranged,
  ];
  return [...new Set(all.map((each) => each.replaceAll(" ", "").replaceAll("_", "-").toLowerCase()))];
}

/** Installs the selected Python sets, and makes the shims that give each script its own. */
export async function providePython(request: Request): Promise<Part | undefined> {
  const { skill, declared, selection, facilities } = request;
  const cache = facilities.contentCache;
  const users = request.python ?? findProgram("python3", cache)?.path;
  const scripts = declared.scripts.map(([path]) => path).filter((path) => PYTHON_FILE.test(path));
  const pathsOf = (set: PythonSet) =>
    [set.path, ...scripts.filter((path) => !set.isInline && nearestSet(declared.python, path)?.path === set.path)].map(
      (path) => join(skill.path, path),
    );
  const [ready, choices, notes]: [Ready[], PythonChoice[], string[]] = [[], [], []];
  for (const set of selection.python) {
    const paths = pathsOf(set);
    try {
      const one = await install(set, request, notes);
      ready.push(one);
      choices.push({
        paths,
        names: namesMet(one, request.words),
        interpreter: one.python.path,
        importPaths: one.importPaths,
      });
    } catch (error) {
      const isFatal = !(error instanceof SkillcellError) || ["cancelled", "integrity"].includes(error.code);
      if (isFatal || selection.needed.includes(set)) throw error;
      notes.push(`The packages of \`${set.path}\` are left out. ${error.message}`);
      choices.push({ paths, names: [], interpreter: "", importPaths: [], failure: error.message });
    }
  }
  const interpreter = ready[0]?.python.path ?? users;
  if (interpreter === undefined) return { notes };
  // A fetched package is only for the `uv` command that asks for it.
  const layered = ready
    .filter(({ set, python }) => python.path === interpreter && !set.fetchedBy)
    .flatMap(({ importPaths }) => importPaths);
  const usual = { interpreter, importPaths: [...new Set(layered)] };
  const changesPython = choices.some((each) => each.interpreter !== users || each.importPaths.length > 0);
  const interpreterNames = changesPython ? [...new Set(["python", "python3", basename(users ?? "python3")])] : [];
  const hasUv = findOnPath("uv") !== undefined;
  const installs = [interpreter, ...ready.map(({ python }) => python.path)].map((path) => findProgram(path, cache));
  const imported = ready.flatMap(({ importPaths }) => importPaths);
  return {
    shims: new Map([
      ...ready.toReversed().flatMap(commandsOf),
      ...pythonShims({ usual, choices, interpreterNames, skill: skill.path, hasUv }),
    ]),
    readable: [...imported, ...installs.flatMap((install) => install?.needs ?? [])],
    // For the programs that reach the user's Python without a shim, such as `pip` and `pytest`.
    env:
      interpreter === users && layered.length > 0
        ? { PYTHONPATH: usual.importPaths.join(delimiter), PIP_DISABLE_PIP_VERSION_CHECK: "1" }
        : {},
    notes,
  };
}
