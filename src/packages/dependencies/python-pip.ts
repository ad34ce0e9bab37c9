import { dirname, join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { sha256, writeAtomically } from "../../disk/files.js";
import { findOnPath } from "../../disk/find-program.js";
import { realPath } from "../../disk/paths.js";
import { installOnce, runInstaller } from "./installer.js";
import { type Interpreter, namesIn } from "./python-environment.js";
import { compareReleases } from "./python-versions.js";

/** The first pip with `install --dry-run --report`. */
const OLDEST_PIP = "22.2";
/** Only wheels are installed, because a source distribution would run its build script on the host. */
export const PIP_FLAGS = ["--only-binary=:all:", "--no-input", "--disable-pip-version-check", "--quiet"];

/**
 * Makes only `pip` importable from the path in the first argument, so the user's environment needs no pip of its own.
 */
const LOAD_PIP = `
import sys
from importlib.machinery import PathFinder
place = sys.argv.pop(1)
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return PathFinder.find_spec(name, [place]) if name == "pip" else None
sys.meta_path.insert(0, Finder)
`;
export const RUN_PIP = 'import runpy; runpy.run_module("pip", run_name="__main__", alter_sys=True)';

export interface Installing {
  python: Interpreter;
  home: string;
  signal: AbortSignal;
  /** Set if a pre-release may be taken where a release would do. */
  prereleases?: true;
}

/** A failure of pip. `details.missing` is the requirement that it found no wheel for, where it names one. */
function installError(errorOutput: string): SkillcellError {
  const isOffline = /NewConnectionError|ConnectTimeout|ProxyError|SSLError|Retrying|error sending request/.test(
    errorOutput,
  );
  const errors = errorOutput.match(/^ERROR: (?!Ignored the following).*/gm)?.slice(0, 3);
  const reason = errors
    ?.join(" ")
    .replaceAll("ERROR: ", "")
    .replace(/ \(from versions: .*?\)/g, ".");
  return new SkillcellError(
    isOffline ? "unavailable" : "requirement_missing",
    `Cannot install the skill's dependencies: ${(reason ?? errorOutput).slice(0, 500).trim()}`,
    {
      hint: isOffline
        ? "Check the network and your pip settings."
        : "Check their names and versions. Only wheels are installed, never a source package.",
      retryable: isOffline,
      details: { missing: /No matching distribution found for (\S+)/.exec(errorOutput)?.[1] },
    },
  );
}

/** The user's pip settings, without those that would redirect an install. An index that is set for uv is used too. */
function pipEnvironment(): NodeJS.ProcessEnv {
  const { PIP_TARGET, PIP_PREFIX, PIP_ROOT, UV_DEFAULT_INDEX, UV_INDEX_URL } = process.env;
  const index = UV_DEFAULT_INDEX?.replace(/^[\w-]+=/, "") || UV_INDEX_URL;
  const cleared = PIP_TARGET || PIP_PREFIX || PIP_ROOT ? { PIP_TARGET: "", PIP_PREFIX: "", PIP_ROOT: "" } : {};
  return { PIP_INDEX_URL: index, ...process.env, ...cleared, PIP_REQUIRE_VIRTUALENV: "0" };
}

/** Each pip that the interpreter can run: its environment's, its base install's, and the wheel that Python ships with. */
function pipsOf({ path, version, sites, wheels }: Interpreter): { location: string; version: string }[] {
  const library = join(dirname(dirname(realPath(path))), "lib");
  const base = [`python${version.replace(/\.\d+$/, "")}/site-packages`, "python3/dist-packages"];
  return [...sites, ...base.map((each) => join(library, each)), ...wheels].flatMap((folder) =>
    namesIn(folder).flatMap((name) => {
      const [, found, isWheel] = /^pip-([\d.]+)(?:\.dist-info|\.egg-info|(-.*\.whl))$/.exec(name) ?? [];
      return found ? [{ location: isWheel ? join(folder, name) : folder, version: found }] : [];
    }),
  );
}

/** Finds a recent pip. If there is only an old pip, or only uv, a recent one is fetched into the home folder. */
async function findPip({ python, home, signal }: Installing): Promise<string> {
  const pips = pipsOf(python);
  const current = pips.find(({ version }) => compareReleases(version, OLDEST_PIP) >= 0);
  if (current) return current.location;
  const uv = findOnPath("uv");
  const fetcher = pips[0]
    ? [python.path, "-E", "-c", LOAD_PIP + RUN_PIP, pips[0].location, "install", "--no-user", ...PIP_FLAGS]
    : uv && [uv, "pip", "install", "--python", python.path, "--only-binary=:all:", "--quiet"];
  if (!fetcher)
    throw new SkillcellError(
      "requirement_missing",
      `\`${python.path}\` has no pip to install the skill's dependencies with.`,
      { hint: "Install pip or uv, for example with `sudo apt install python3-pip`." },
    );
  return installOnce(join(home, "dependencies", "pip", sha256(python.abi).slice(0, 32)), async (staging) => {
    writeAtomically(join(staging, "requirements.txt"), `pip>=${OLDEST_PIP}`);
    const command = [...fetcher, "--target", ".", "-r", "requirements.txt"];
    const errorOutput = await runInstaller(command, staging, pipEnvironment(), signal);
    if (errorOutput !== undefined) throw installError(errorOutput);
  });
}

/** Runs pip in `cwd`. With `code`, that Python code runs instead of pip's command, and can import pip. */
export async function runPip(installing: Installing, args: string[], cwd: string, code = RUN_PIP): Promise<void> {
  const command = [installing.python.path, "-E", "-c", LOAD_PIP + code, await findPip(installing), ...args];
  const errorOutput = await runInstaller(command, cwd, pipEnvironment(), installing.signal);
  if (errorOutput !== undefined) throw installError(errorOutput);
}
