import { posix } from "node:path";
import type { Problem } from "../../contract/problem.js";
import { MB } from "../../contract/units.js";
import { decodeText, reasonOf } from "../../disk/files.js";
import { fetchedPackages } from "./fetching-commands.js";
import { fromNpmImports, fromPackageJson, type NpmDeclaration } from "./npm-declarations.js";
import {
  fromPyproject,
  fromRequirementsFile,
  fromScript,
  type OwnPackage,
  type PythonDeclaration,
  projectName,
  unusable,
} from "./python-requirements.js";

/*
 * Finds the packages that a skill's files declare, and groups them into sets. A set is installed and locked as a whole.
 *
 * - A `requirements.txt` or `pyproject.toml` serves the scripts in and below its folder, and adds to those above it.
 * - A script's inline metadata adds to its folder's set. The nearer declaration of a name wins.
 * - A `package.json` serves the scripts in and below its folder, as a `node_modules` there would.
 * - A package that a command fetches by name, as `npx <package>` does, is a set of its own. It serves only that command.
 */

export const PYTHON_FILE = /\.py$/;
export const NODE_FILE = /(?<!\.d)\.(?:[cm]?[jt]s|[jt]sx)$/;
const SHELL_FILE = /\.(?:ba|z)?sh$|(?:^|\/)[^./]+$/;
const INSTALLED = /(?:^|\/)(?:node_modules|site-packages|\.venv)\//;
const SAMPLES = /(?:^|\/)(?:tests?|__tests__|evals?|fixtures?|examples?|templates?|assets)(?:\/|$)/;
const RELATIVE_IMPORT = /\b(?:from|import|require) ?\(?["'](\.\.?\/[^"'\n]{1,200})["']/g;
const STARTS_RUNTIME =
  /\b(?:npx|bunx) (?:-\S+ )*(bun|tsx)\b|\b(bun|tsx) (?:run )?\S+\.[cm]?[jt]sx?\b|^#!.*\b(bun|tsx)\b/gm;

const TEST_FILE = /(?:^|\/)test_[^/]*$|[._](?:test|spec)\.\w+$/;
/** The npm packages that run TypeScript. */
export const RUNTIMES = ["bun", "tsx"];

interface MaybeFetched {
  /** For a package that a command fetches by name: the files with such a command. The set's `path` then names no file. */
  fetchedBy?: string[];
}

export interface PythonSet extends PythonDeclaration, MaybeFetched {
  /** The script with inline metadata, or else the folder, which is `.` for the skill's own. */
  path: string;
  isInline: boolean;
  /** The requirements without which nothing runs. Any other is shared by scripts, and is left out if it cannot be installed. */
  essential: string[];
  own?: OwnPackage & { folder: string };
}

export interface NpmSet extends NpmDeclaration, MaybeFetched {
  /** The folder, which is `.` for the skill's own. */
  path: string;
}

export interface Declarations {
  python: PythonSet[];
  npm: NpmSet[];
  /** The TypeScript runtimes that the skill's own lines start: `bun`, `tsx` or both. */
  runtimes: string[];
  /** Whether one of its scripts starts `uv`, `npx` or the like. */
  usesShims: boolean;
  /** Each script, with the file names of the other scripts that it mentions and so may start. */
  scripts: [path: string, mentions: string[]][];
}

export function isWithin(folder: string, path: string): boolean {
  return folder === "." || path === folder || path.startsWith(`${folder}/`);
}

/** Tests, samples and templates. Their packages are installed only for a line that names one of their scripts. */
export function isSample({ path }: { path: string }): boolean {
  return SAMPLES.test(path);
}

/** The set that serves a script or a folder. */
export function nearestSet<Set extends { path: string }>(sets: Set[], path: string): Set | undefined {
  const depth = (set: Set) => (set.path === "." ? 0 : set.path.length);
  return sets.filter((set) => isWithin(set.path, path)).sort((a, b) => depth(b) - depth(a))[0];
}

/** `nearer` replaces each requirement of the same name in `outer`. */
export function mergeRequirements(outer: string[], nearer: string[]): string[] {
  const names = new Set(nearer.map(projectName));
  return [...new Set([...outer.filter((each) => !names.has(projectName(each))), ...nearer])];
}

/** What a Python set is locked under, such as `pypi: httpx, rich>=13`. */
export function pythonSetName({ requirements, python }: Pick<PythonSet, "requirements" | "python">): string {
  return `pypi: ${requirements.map(withoutHashes).sort().join(", ")}${python ? ` (python${python})` : ""}`;
}

export function withoutHashes(requirement: string): string {
  return requirement.replace(/ --hash.*/, "");
}

/** Each package of some sets, as an approval shows it. */
export function packageNames({ python, npm, runtimes }: Pick<Declarations, "python" | "npm" | "runtimes">): string[] {
  const fromNpm = npm.flatMap(({ dependencies }) => Object.entries(dependencies).map((pair) => pair.join("@")));
  const fromPython = python.flatMap(({ requirements }) => requirements);
  return [...new Set([...fromPython, ...fromNpm, ...runtimes.map((name) => `${name}@latest`)])];
}

export function problemsOf({ python, npm }: Pick<Declarations, "python" | "npm">): Problem[] {
  const all = [...python, ...npm].flatMap(({ problems }) => problems);
  return [...new Map(all.map((problem) => [JSON.stringify(problem), problem])).values()];
}

/** A skill's files: their paths with `/`, and a way to read one. */
export interface Reader {
  paths: string[];
  read(path: string): Uint8Array;
}

function readDeclaration({ paths, read }: Reader, path: string): string | undefined {
  if (!paths.includes(path)) return undefined;
  const bytes = read(path);
  if (bytes.length > MB) throw new Error("it is larger than 1 MB");
  return decodeText(bytes);
}

const unreadable = (path: string, error: unknown) => unusable(path, `Cannot read this file: ${reasonOf(error)}.`);

async function folderDeclaration(reader: Reader, path: string): Promise<PythonDeclaration & { own?: OwnPackage }> {
  try {
    if (path.endsWith(".txt")) return fromRequirementsFile(path, (each) => readDeclaration(reader, each));
    return await fromPyproject(readDeclaration(reader, path) ?? "", path);
  } catch (error) {
    return unreadable(path, error);
  }
}

function extend(outer: PythonSet | undefined, path: string, declared: PythonDeclaration): PythonSet {
  return {
    path,
    isInline: false,
    requirements: mergeRequirements(outer?.requirements ?? [], declared.requirements),
    essential: [],
    python: declared.python ?? outer?.python,
    problems: [...(outer?.problems ?? []), ...declared.problems],
    own: outer?.own,
  };
}

async function pythonSets(reader: Reader, sources: Map<string, string>): Promise<PythonSet[]> {
  const folders = new Map<string, PythonSet>();
  const files = reader.paths.filter((path) => /(?:^|\/)(?:requirements\.txt|pyproject\.toml)$/.test(path));
  for (const file of files.sort((a, b) => a.split("/").length - b.split("/").length || (a < b ? -1 : 1))) {
    const folder = posix.dirname(file);
    if (folder !== "." && ![...sources.keys()].some((script) => isWithin(folder, script))) continue;
    const declared = await folderDeclaration(reader, file);
    const set = extend(nearestSet([...folders.values()], folder), folder, declared);
    folders.set(folder, declared.own ? { ...set, own: { ...declared.own, folder } } : set);
  }
  const sets = [...folders.values()];
  const inline: PythonSet[] = [];
  for (const [path, source] of sources) {
    const declared = NODE_FILE.test(path) ? undefined : await fromScript(source, path);
    if (declared)
      inline.push({
        ...extend(nearestSet(sets, path), path, declared),
        isInline: true,
        essential: declared.requirements,
      });
  }
  return [...sets, ...inline];
}

function npmSets(reader: Reader, sources: Map<string, string>, vendored: string[]): NpmSet[] {
  const scripts = [...sources].filter(([path]) => NODE_FILE.test(path));
  const sets: NpmSet[] = [];
  for (const file of reader.paths.filter((path) => posix.basename(path) === "package.json")) {
    const path = posix.dirname(file);
    const served = scripts.filter(([script]) => isWithin(path, script));
    if (served.length === 0) continue;
    const isImported = (name: string) =>
      served.some(
        ([script, source]) =>
          !/[._](?:test|spec|config)\.\w+$/.test(script) &&
          !isSample({ path: posix.relative(path, script) }) &&
          [`"${name}"`, `'${name}'`, `"${name}/`, `'${name}/`].some((text) => source.includes(text)),
      );
    try {
      const npmrc = readDeclaration(reader, posix.join(path, ".npmrc")) ?? "";
      sets.push({ path, ...fromPackageJson(readDeclaration(reader, file) ?? "", file, npmrc, isImported) });
    } catch (error) {
      sets.push({ path, dependencies: {}, problems: unreadable(file, error).problems });
    }
  }
  for (const [script, source] of scripts) {
    for (const [name, range] of fromNpmImports(source)) {
      const set = nearestSet(sets, script) ?? { path: posix.dirname(script), dependencies: {}, problems: [] };
      if (!sets.includes(set)) sets.push(set);
      if (!Object.hasOwn(set.dependencies, name)) set.dependencies[name] = range;
    }
  }
  return sets.filter(
    ({ path, dependencies, problems }) =>
      Object.keys(dependencies).length + problems.length > 0 &&
      !vendored.some((file) => isWithin(posix.join(path, "node_modules"), file)),
  );
}

/** One set for each package that the scripts or the instructions fetch by name, and that no file declares. */
function fetchedSets(
  sources: Map<string, string>,
  instructions: string,
  declared: Pick<Declarations, "python" | "npm">,
): Pick<Declarations, "python" | "npm"> {
  const scripts = [...sources].filter(([path]) => !isSample({ path }) && !TEST_FILE.test(path));
  const hasCode = [...sources].some(([path, source]) => posix.extname(path) !== "" || source.startsWith("#!"));
  const files = { npm: new Map<string, string[]>(), pypi: new Map<string, string[]>() };
  for (const [path, source] of hasCode ? [...scripts, ["SKILL.md", instructions] as const] : []) {
    const kind = path === "SKILL.md" ? "instructions" : SHELL_FILE.test(path) ? "shell" : "code";
    for (const { registry, spec } of fetchedPackages(source, kind))
      files[registry].set(spec, [...(files[registry].get(spec) ?? []), path]);
  }
  const inPython = declared.python.flatMap(({ requirements, own }) => [
    ...requirements.map(projectName),
    ...(own?.commands ?? []).map(([name]) => name),
  ]);
  const inNpm = [...RUNTIMES, ...declared.npm.flatMap(({ dependencies }) => Object.keys(dependencies))];
  return {
    python: [...files.pypi].flatMap(([spec, fetchedBy]) =>
      inPython.includes(projectName(spec))
        ? []
        : { path: `pypi:${spec}`, isInline: true, requirements: [spec], essential: [], problems: [], fetchedBy },
    ),
    npm: [...files.npm].flatMap(([spec, fetchedBy]) => {
      const [name = "", range = "latest"] = spec.split(/(?!^)@/);
      return inNpm.includes(name)
        ? []
        : { path: `npm:${spec}`, dependencies: { [name]: range }, problems: [], fetchedBy };
    }),
  };
}

/** The file names that a relative import may mean, since TypeScript leaves out the extension or writes `.js`. */
function importedNames(source: string): string[] {
  const stems = Array.from(source.matchAll(RELATIVE_IMPORT), ([, path = ""]) => posix.basename(path, ".js"));
  return stems.flatMap((stem) => [".ts", ".tsx", ".js"].map((extension) => stem + extension));
}

/** Reads only. A declaration that cannot be used becomes a problem of its set, and is never thrown. */
export async function findDeclarations({ paths: all, read }: Reader): Promise<Declarations> {
  const reader = { paths: all.filter((path) => !INSTALLED.test(path)).sort(), read };
  const head = (path: string) => new TextDecoder().decode(read(path).subarray(0, MB));
  const isScript = (path: string) => PYTHON_FILE.test(path) || NODE_FILE.test(path) || SHELL_FILE.test(path);
  const sources = new Map(reader.paths.filter(isScript).map((path) => [path, head(path)]));
  const names = new Set(Array.from(sources.keys(), (path) => posix.basename(path)));
  const mentionsIn = (source: string) =>
    [...new Set([...source.split(/[^\w.-]+/), ...importedNames(source)])].filter(
      (word) => word.includes(".") && names.has(word),
    );
  const texts = [...names].some((name) => NODE_FILE.test(name))
    ? [...sources.values(), ...reader.paths.filter((path) => path.endsWith(".md")).map(head)]
    : [];
  const runtimes = texts.flatMap((text) => Array.from(text.matchAll(STARTS_RUNTIME), ([, ...found]) => found.join("")));
  const installed = all.filter((path) => INSTALLED.test(path));
  const declared = { python: await pythonSets(reader, sources), npm: npmSets(reader, sources, installed) };
  const fetched = fetchedSets(sources, reader.paths.includes("SKILL.md") ? head("SKILL.md") : "", declared);
  return {
    python: [...declared.python, ...fetched.python],
    npm: [...declared.npm, ...fetched.npm],
    runtimes: [...new Set(runtimes)].sort(),
    usesShims:
      fetched.python.length > 0 || [...sources.values()].some((source) => /\b(?:uv run|uvx|npx|bunx) /.test(source)),
    scripts: Array.from(sources, ([path, source]) => [path, mentionsIn(source)]),
  };
}
