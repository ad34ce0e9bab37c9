import { basename, posix } from "node:path";
import {
  type Declarations,
  isSample,
  isWithin,
  NODE_FILE,
  type NpmSet,
  nearestSet,
  PYTHON_FILE,
  type PythonSet,
  RUNTIMES,
} from "../../packages/dependencies/declarations.js";
import { projectName } from "../../packages/dependencies/python-requirements.js";

/* Chooses, from the words of a command line, which of a skill's sets must be installed before the jail starts. */

const PYTHON_PROGRAM = /^(?:(?:python|pypy|pip)[\d.]*|uvx?|pytest)$/;
const NODE_PROGRAM = /^(?:node|npx|npm|bunx?|tsx|ts-node|deno)$/;
/** A line that starts with one of these, and names no interpreter, only reads the scripts that it names. */
const VIEWER = /^(?:cat|head|tail|ls|grep|rg|wc|sed|find|stat|file|diff|cp)$/;

export interface Selection {
  /** The sets that the line names come first. */
  python: PythonSet[];
  npm: NpmSet[];
  runtimes: string[];
  /** The sets of the scripts that the line itself starts. If one of these fails, the call fails. */
  needed: (PythonSet | NpmSet)[];
  /** Whether the line may start a program of that kind. */
  usesPython: boolean;
  usesNode: boolean;
  usesUv: boolean;
}

/** The scripts that a word may mean. A path may be relative, or start with a variable, so the longest common ending wins. */
function scriptsNamedBy(word: string, scripts: string[]): string[] {
  const parts = word.split("/").reverse();
  const shared = (script: string) => {
    const own = script.split("/").reverse();
    const differs = own.findIndex((part, at) => part !== parts[at]);
    return differs < 0 ? own.length + 0.5 : differs;
  };
  const candidates = scripts.filter((script) => posix.basename(script) === parts[0]);
  const best = Math.max(...candidates.map(shared));
  return candidates.filter((script) => shared(script) === best);
}

/** Adds the scripts that the named ones mention, and so may start. */
function withMentioned(named: string[], scripts: Declarations["scripts"]): string[] {
  const mentions = new Map(scripts);
  const reached = new Set(named);
  for (const script of reached) {
    const names = mentions.get(script) ?? [];
    for (const [other] of scripts)
      if (names.includes(posix.basename(other)) && !isSample({ path: other })) reached.add(other);
  }
  return [...reached];
}

const distinct = <Item>(items: (Item | undefined)[]): Item[] =>
  [...new Set(items)].filter((item) => item !== undefined);

/** With `isFixed`, the words are a manifest's. A program that they name is then not taken for a package's command. */
export function select(all: Declarations, words: string[], isFixed = false): Selection {
  const declared = {
    ...all,
    python: all.python.filter(({ fetchedBy }) => !fetchedBy),
    npm: all.npm.filter(({ fetchedBy }) => !fetchedBy),
  };
  const tokens = distinct([...words, ...words.flatMap((word) => word.slice(0, 100_000).split(/[^\p{L}\p{N}_.@/-]+/u))]);
  const programs = tokens.map((token) => basename(token).replace(/@latest$/, ""));
  const names = (pattern: RegExp) => programs.some((program) => pattern.test(program));
  const paths = declared.scripts.map(([path]) => path);
  const onlyViews = VIEWER.test(basename(words[0] ?? "")) && !names(PYTHON_PROGRAM) && !names(NODE_PROGRAM);
  const named = onlyViews ? [] : distinct(tokens.flatMap((token) => scriptsNamedBy(token, paths)));
  const modules = names(PYTHON_PROGRAM)
    ? tokens.filter((token) => /^\w[\w.]*$/.test(token)).map((token) => `${token.replaceAll(".", "/")}.py`)
    : [];
  const imported = modules.flatMap((module) => paths.filter((path) => `/${path}`.endsWith(`/${module}`)));
  const reached = withMentioned([...named, ...imported], declared.scripts);

  const folders = declared.python.filter(({ isInline }) => !isInline);
  const pythonOf = (script: string) =>
    declared.python.find(({ path }) => path === script) ??
    (PYTHON_FILE.test(script) ? nearestSet(folders, script) : undefined);
  const npmOf = (script: string) =>
    NODE_FILE.test(script) ? declared.npm.filter(({ path }) => isWithin(path, script)) : [];

  // `--with <package>`, a package's own command, and `--project <folder>` name a set too.
  const packages = onlyViews ? [] : tokens.map(projectName);
  const offering = (name: string) => {
    const sets = declared.python
      .filter(
        ({ requirements, own }) =>
          requirements.some((each) => projectName(each) === name) || own?.commands.some(([each]) => each === name),
      )
      .sort((a, b) => Number(isSample(a)) - Number(isSample(b)));
    const isAsWritten = (each: string) => each !== name && projectName(each) === name && words.includes(each);
    return sets.find(({ requirements }) => requirements.some(isAsWritten)) ?? sets[0];
  };
  const isServed = named.some((script) => PYTHON_FILE.test(script) && pythonOf(script));
  const startsScript = named.some((script) => PYTHON_FILE.test(script) || NODE_FILE.test(script));
  const asked = !startsScript || tokens.includes("--with") ? packages : [];
  const byPackage = distinct(asked.map(offering));
  const byFolder = folders.filter(({ path }) =>
    tokens.some((token) => `/${token}/`.replace(/\/+$/, "").endsWith(`/${path}`)),
  );

  // A package that a command fetches is needed if the line reaches a script with that command, or is such a command itself.
  const isFetched = ({ fetchedBy }: PythonSet | NpmSet, isNamed: boolean) =>
    fetchedBy !== undefined && (isNamed || fetchedBy.some((script) => reached.includes(script)));
  const fetchedPython = all.python.filter((set) =>
    isFetched(set, names(/^uvx?$/) && packages.includes(projectName(set.requirements[0] ?? ""))),
  );
  const npmNames = names(/^(?:npx|bunx)$/) ? tokens.map((token) => token.split(/(?!^)@/)[0]) : [];
  const fetchedNpm = all.npm.filter((set) => isFetched(set, npmNames.includes(Object.keys(set.dependencies)[0])));

  // A line with code of its own, a wrapper in shell and an unknown command may each use any of the skill's packages.
  const isOpen = !onlyViews && !startsScript;
  const mayBeAny = isOpen && (!isFixed || named.length > 0) && !names(PYTHON_PROGRAM) && !names(NODE_PROGRAM);
  const usesPython =
    mayBeAny || byPackage.length > 0 || names(PYTHON_PROGRAM) || reached.some((each) => !NODE_FILE.test(each));
  const usesNode = mayBeAny || names(NODE_PROGRAM) || reached.some((script) => NODE_FILE.test(script));
  const specific = distinct([...reached.map(pythonOf), ...(usesPython ? [...byPackage, ...byFolder] : [])]);
  const general = folders.length > 0 || specific.length > 0 || mayBeAny ? folders : declared.python;
  const python = distinct([...specific, ...(usesPython && !isServed ? general.filter((set) => !isSample(set)) : [])]);
  const hasOwnSet = named.some((script) => npmOf(script).length > 0);
  const others = usesNode && !hasOwnSet ? declared.npm.filter((set) => !isSample(set)) : [];
  const isIndirect = reached.length > 0 && !names(NODE_PROGRAM) && usesNode;
  return {
    python: [...python, ...fetchedPython],
    npm: distinct([...reached.flatMap(npmOf), ...others, ...fetchedNpm]),
    runtimes: RUNTIMES.filter(
      (name) =>
        (usesNode && programs.includes(name === "bun" && programs.includes("bunx") ? "bunx" : name)) ||
        (isIndirect && declared.runtimes.includes(name)),
    ),
    needed: distinct<PythonSet | NpmSet>([...named.map(pythonOf), ...named.flatMap(npmOf)]),
    usesPython,
    usesNode: usesNode || fetchedNpm.length > 0,
    usesUv: programs.includes("uv") || programs.includes("uvx") || (declared.usesShims && reached.length > 0),
  };
}
