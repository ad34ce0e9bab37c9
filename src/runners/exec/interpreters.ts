import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { KB } from "../../contract/units.js";
import type { ContentCache } from "../../disk/content-cache.js";
import { readBounded } from "../../disk/files.js";
import { findOnPath, isExecutable, trustedPath } from "../../disk/find-program.js";
import { statOf } from "../../disk/paths.js";
import { isMissing } from "../../packages/dependencies/installer.js";
import { describeInterpreter, type Interpreter, namesIn } from "../../packages/dependencies/python-environment.js";
import { compareReleases, isPythonInRange } from "../../packages/dependencies/python-versions.js";
import { findProgram } from "../../sandbox/jail/files/programs.js";
import { ancestorsOf } from "../../sandbox/jail/files/user-tools.js";

/** Each `python3` and `python3.N` on the `PATH`, then those that pyenv, uv, asdf and mise have installed. */
function otherInterpreters(): string[] {
  const { PYENV_ROOT, UV_PYTHON_INSTALL_DIR, XDG_DATA_HOME } = process.env;
  const data = XDG_DATA_HOME || join(homedir(), ".local", "share");
  const [shims, plain] = [true, false].map((isShims) =>
    trustedPath().filter((folder) => (basename(folder) === "shims") === isShims),
  ) as [string[], string[]];
  const managed = [
    ...[PYENV_ROOT || join(homedir(), ".pyenv"), ...shims.map(dirname)].map((root) => join(root, "versions")),
    ...[join(homedir(), ".asdf"), join(data, "mise")].map((root) => join(root, "installs", "python")),
    UV_PYTHON_INSTALL_DIR || join(data, "uv", "python"),
  ];
  const paths = [
    ...plain.flatMap((folder) =>
      namesIn(folder).flatMap((name) => (/^python3(?:\.\d+)?$/.test(name) ? join(folder, name) : [])),
    ),
    ...managed.flatMap((folder) => namesIn(folder).map((name) => join(folder, name, "bin", "python3"))),
  ];
  return [...new Set(paths)].filter(isExecutable);
}

/**
 * The Python that pyenv's `python3` starts in a folder that has a `.python-version`. A skill can write that file, so it only
 * chooses among the names of the installed versions, and pyenv is not asked to read it.
 */
export function localPython(cwd: string): string | undefined {
  const shims = dirname(findOnPath("python3") ?? ".");
  if (basename(shims) !== "shims" || process.env.PYENV_VERSION) return undefined;
  const file = ancestorsOf(cwd)
    .map((folder) => join(folder, ".python-version"))
    .find((path) => statOf(path)?.isFile());
  if (!file || (statOf(file)?.size ?? 0) > KB) return undefined;
  const wanted = /^\s*([^\s#]+)/m.exec(readBounded(file, KB).toString())?.[1];
  const versions = join(dirname(shims), "versions");
  const names = namesIn(versions);
  // pyenv takes `3.12` for the newest 3.12 that is installed.
  const name =
    names.find((each) => each === wanted) ??
    names
      .filter((each) => /^[\d.]+$/.test(each) && each.startsWith(`${wanted}.`))
      .sort(compareReleases)
      .at(-1);
  return name === undefined ? undefined : [join(versions, name, "bin", "python3")].find(isExecutable);
}

/** The user's own `python3` if it is in the range, or else the oldest that is, which has the most wheels. None is downloaded. */
export async function interpreterFor(
  range: string | undefined,
  cache: ContentCache,
  preferred = findProgram("python3", cache)?.path,
): Promise<Interpreter> {
  const usual = preferred === undefined ? undefined : await describeInterpreter(preferred, cache);
  if (usual && isPythonInRange(usual.version, range)) return usual;
  const described = await Promise.all(
    otherInterpreters().map((path) =>
      describeInterpreter(path, cache).catch((error) => (isMissing(error) ? [] : Promise.reject(error))),
    ),
  );
  const [fitting] = described
    .flat()
    .filter(({ version }) => isPythonInRange(version, range))
    .sort((a, b) => compareReleases(a.version, b.version));
  if (fitting) return fitting;
  const found = usual ? `\`${basename(usual.path)}\` is ${usual.version}` : "none is installed";
  throw new SkillcellError("requirement_missing", `The skill needs Python \`${range ?? "3"}\`, and ${found}.`, {
    hint: "Install a version in that range, for example with `uv python install` or `pyenv install`.",
    details: { requirement: `python${range ?? "3"}` },
  });
}

/** The Python for an MCP server's package. The protocol's SDK needs 3.10, and the `python3` of macOS is older. */
export function serverInterpreter(range: string | undefined, cache: ContentCache): Promise<Interpreter> {
  return interpreterFor(range ?? ">=3.10", cache);
}
