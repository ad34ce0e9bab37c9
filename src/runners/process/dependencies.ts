import { basename, join } from "node:path";
import { type Action, type Body, type Contract, entryPoints } from "../../contract/contract.js";
import { describeProblem, problemError } from "../../contract/problem.js";
import { statOf } from "../../disk/paths.js";
import {
  type Declarations,
  mergeRequirements,
  type PythonSet,
  packageNames,
  problemsOf,
} from "../../packages/dependencies/declarations.js";
import { fromManifest } from "../../packages/dependencies/python-requirements.js";
import type { Installed } from "../../sandbox/jail/files/programs.js";
import { declarationsOf } from "../exec/packages.js";
import type { Provision } from "../exec/provision-types.js";
import { type Selection, select } from "../exec/selection.js";
import type { Facilities, Preparation, Subject } from "../runner.js";

/* The packages of a manifest's `command`: its `dependencies`, and what the skill's files declare for the scripts that it names. */

const NO_SET: PythonSet = { path: ".", isInline: false, requirements: [], essential: [], problems: [] };

export function isPython(program: string): boolean {
  return /^(?:python|pypy)[\d.]*$/.test(basename(program));
}

/** The command's words as the manifest has them. A call's input never chooses what is installed. */
function wordsOf({ body }: Action): string[] {
  const { command, pipeline = [command] } = body as Body & { kind: "process" };
  return pipeline.flat(2);
}

/** The sets that an action installs. `add` locks the same ones. */
export function selectFor(action: Action, declared: Declarations, skillPath: string): Selection {
  const { bin, pipeline } = action.body as Body & { kind: "process" };
  const words = wordsOf(action);
  const selection = select(bin ? { ...declared, python: [], npm: [] } : declared, bin ? [] : words, true);
  if (bin) return selection;
  const isWithoutPython = pipeline && !words.some((word) => isPython(word) || /\.py$|^uv$/.test(word));
  if (isWithoutPython) return { ...selection, python: [] };
  const essential = fromManifest(action.dependencies, skillPath);
  const root = declared.python.filter(({ path }) => path === ".");
  const chosen =
    selection.python.length > 0 ? selection.python : root.length > 0 || essential.length === 0 ? root : [NO_SET];
  const python = chosen.map((set) => ({
    ...set,
    requirements: mergeRequirements(set.requirements, essential),
    essential: mergeRequirements(set.essential, essential),
  }));
  const isNeeded = (set: PythonSet) => essential.length > 0 || set.path === "." || selection.needed.includes(set);
  const needed = python.filter((_, at) => isNeeded(chosen[at] as PythonSet));
  return { ...selection, python, needed: [...selection.needed, ...needed] };
}

/** Lists the packages that an action installs beyond its manifest's `dependencies`. They need approval too. */
export async function impliedPackages(subject: Omit<Subject, "borrowed">, facilities: Facilities): Promise<string[]> {
  const declared = await declarationsOf(subject, facilities.contentCache);
  const { action, skill } = subject;
  const own = action.body.kind === "process" && action.body.bin ? [] : fromManifest(action.dependencies, skill.path);
  return packageNames(selectFor(action, declared, skill.path)).filter((each) => !own.includes(each));
}

/**
 * Throws if a script's inline metadata is invalid, or if `requirements.txt` is invalid in a skill with one entry point.
 */
function checkUsable(selection: Selection, contract: Contract, skillPath: string): void {
  const strict = selection.needed.map(({ path }) => path);
  if (entryPoints(contract).length === 1) strict.push("requirements.txt");
  const problems = problemsOf(selection).filter(({ path }) => strict.includes(path));
  if (problems.length === 0) return;
  const placed = problems.map((problem) => ({ ...problem, path: join(skillPath, problem.path) }));
  throw problemError("invalid_manifest", placed);
}

/** Throws for a declaration that would stop the action, and returns a warning for one that would be skipped. */
export async function checkDeclarations(
  subject: Omit<Subject, "borrowed">,
  { contentCache }: Facilities,
): Promise<string | undefined> {
  const { action, skill } = subject;
  const selection = selectFor(action, await declarationsOf(subject, contentCache), skill.path);
  checkUsable(selection, skill.contract, skill.path);
  const [problem] = problemsOf(selection);
  return problem && `Left out: ${describeProblem(problem)}`;
}

/** An action's installed packages, in the forms that its jail takes. */
export interface CommandPackages extends Pick<Provision, "mounts" | "notes"> {
  /** Returns the shim for a program, or the program itself if it has none. */
  shimFor(program: string): string;
  /** The shim folders, which must come first among the jail's programs. */
  programs: Installed[];
  /** Adds the packages to the paths that the call's own variables hold. */
  env(given: Record<string, string>): Record<string, string>;
}

/** `python` is the interpreter that the command names, if it names one. */
export async function installPackages(
  subject: Subject,
  python: string | undefined,
  facilities: Facilities,
  preparation: Preparation,
): Promise<CommandPackages> {
  const { skill, snapshot, action } = subject;
  const declared = await declarationsOf(subject, facilities.contentCache);
  const words = wordsOf(action);
  const selection = selectFor(action, declared, skill.path);
  checkUsable(selection, skill.contract, skill.path);
  const { provide } = await import("../exec/provision.js");
  const line = { words, declared, selection, python, showsLocal: false };
  const { env, bins, readable, mounts, notes } = await provide({ skill, snapshot, facilities, preparation, ...line });
  const joined = (name: string, given: string | undefined) =>
    [env[name], given].filter(Boolean).join(name === "NODE_OPTIONS" ? " " : ":");
  return {
    shimFor: (program) => bins.map((bin) => join(bin, basename(program))).find((path) => statOf(path)) ?? program,
    programs: bins.map((path) => ({ path, needs: readable, bins })),
    mounts,
    notes,
    env: (given) =>
      Object.fromEntries(
        Object.keys(env).map((name) => [name, joined(name, /PATH$|OPTIONS$/.test(name) ? given[name] : undefined)]),
      ),
  };
}
