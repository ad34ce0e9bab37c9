import { basename, extname, isAbsolute, join, resolve } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import type { ContentCache } from "../../disk/content-cache.js";
import { isInside, statOf } from "../../disk/paths.js";
import { findProgram, type Installed, shebangOf } from "../../sandbox/jail/files/programs.js";
import type { Facilities, Preparation, Subject } from "../runner.js";
import { type CommandPackages, installPackages, isPython } from "./dependencies.js";

const BY_EXTENSION: Record<string, string> = {
  ".py": "python3",
  ".sh": "sh",
  ".js": "node",
  ".mjs": "node",
  ".cjs": "node",
  ".pl": "perl",
  ".rb": "ruby",
};
/** Programs that need not be installed, because a shim can replace them. */
const SHIMMED = /^(?:uvx?|npx|bunx?|tsx|deno)$/;
export const SHELLS = /^(?:(?:ba|da|z|k)?sh|env)$/;

export interface Launcher {
  /** The words that start the program. */
  words: string[];
  /** The program first, then others that it is likely to call. */
  programs: Installed[];
}

export function needProgram(name: string, { action }: Pick<Subject, "action">, cache: ContentCache): Installed {
  const program = findProgram(name, cache);
  if (program) return program;
  const message = action.requirements.find((each) => each.name === basename(name))?.message;
  throw new SkillcellError(
    "requirement_missing",
    `The program \`${name}\` is not installed.${message ? ` ${message}` : ""}`,
    {
      hint: message ?? "Install it, and put it on the `PATH`.",
      details: { requirement: name },
    },
  );
}

/** A skill's digest ignores file modes, so its scripts are started through their interpreters. */
function ownScript(path: string, subject: Subject, cache: ContentCache): Launcher {
  if (!statOf(path)?.isFile())
    throw new SkillcellError("invalid_manifest", `The program \`${path}\` does not exist.`, {
      hint: "Check the first item of `command`.",
    });
  const [interpreter = BY_EXTENSION[extname(path)], ...options] = shebangOf(path) ?? [];
  if (interpreter === undefined) return { words: [path], programs: [] };
  if (SHIMMED.test(interpreter) && !findProgram(interpreter, cache))
    return { words: [interpreter, ...options, path], programs: [] };
  const program = findProgram(interpreter, cache) ?? needProgram(basename(interpreter), subject, cache);
  return { words: [program.path, ...options, path], programs: [program] };
}

/** The programs that a manifest names, which its jail must show too. */
export function companionsOf({ action }: Subject, cache: ContentCache, more: string[] = []): Installed[] {
  const named = [
    ...action.requirements.map(({ name }) => name),
    ...action.permissions.flatMap(({ kind, target }) => (kind === "exec" && target ? [target] : [])),
  ];
  return [...named, ...more].flatMap((name) => (name.includes("/") ? [] : (findProgram(name, cache) ?? [])));
}

/** The first item of a command is a name on the `PATH`, or a path, which starts at the skill's folder. */
export function launcherFor(first: string, subject: Subject, cache: ContentCache): Launcher {
  const { skill } = subject;
  const path = first.includes("/") ? resolve(skill.path, first) : undefined;
  const isOwn = path !== undefined && (isInside(skill.path, path) || !isAbsolute(first));
  const isBareScript = path === undefined && extname(first) !== "" && statOf(join(skill.path, first))?.isFile();
  const main = isOwn || isBareScript ? undefined : needProgram(first, subject, cache);
  const { words, programs } = main
    ? { words: [main.path], programs: [main] }
    : ownScript(resolve(skill.path, first), subject, cache);
  const usual = SHELLS.test(basename(words[0] ?? "")) ? ["python3", "node"] : [];
  return {
    words,
    programs: [...programs, ...companionsOf(subject, cache, usual)],
  };
}

/**
 * Installs an action's packages. Returns a launcher for each program in `firsts`, which starts it with those packages.
 */
export async function launchersWithPackages(
  firsts: string[],
  subject: Subject,
  facilities: Facilities,
  preparation: Preparation,
): Promise<{ launchers: Launcher[]; packages: CommandPackages }> {
  const cache = facilities.contentCache;
  const found = firsts.map((first): Launcher => {
    if (!SHIMMED.test(first) || findProgram(first, cache)) return launcherFor(first, subject, cache);
    return { words: [first], programs: companionsOf(subject, cache) };
  });
  const python = found.flatMap(({ programs }) => programs).find(({ path }) => isPython(path));
  const packages = await installPackages(subject, python?.path, facilities, preparation);
  const launchers = found.map(({ words: [program = "", ...rest], programs }) => {
    // Only the programs that shims are made for are replaced, never a script that shares the name of a package's command.
    const name = basename(program);
    const start = SHIMMED.test(name) || isPython(name) ? packages.shimFor(program) : program;
    return { words: [isAbsolute(start) ? start : needProgram(start, subject, cache).path, ...rest], programs };
  });
  return { launchers, packages };
}
