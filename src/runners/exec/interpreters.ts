import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import type { ContentCache } from "../../disk/content-cache.js";
import { isExecutable, trustedPath } from "../../disk/find-program.js";
import { isMissing } from "../../packages/dependencies/installer.js";
import { describeInterpreter, type Interpreter, namesIn } from "../../packages/dependencies/python-environment.js";
import { compareReleases, isPythonInRange } from "../../packages/dependencies/python-versions.js";
import { findProgram } from "../../sandbox/jail/files/programs.js";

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
