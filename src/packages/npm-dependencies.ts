import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { homeError, sha256, writeAtomically } from "../disk/files.js";
import { realPath } from "../disk/paths.js";

const INSTALL_MS = 10 * 60_000;
const FLAGS = [
  "--ignore-scripts",
  "--no-bin-links",
  "--no-audit",
  "--no-fund",
  "--no-update-notifier",
  "--loglevel=error",
];

export interface InstallPlaces {
  home: string;
  workspace: string;
}

/** `npx` and `npm run` put a project's own programs on the path, and its `.npmrc` into the environment. */
function usersEnvironment(workspace: string): NodeJS.ProcessEnv {
  const project = process.env.npm_config_local_prefix;
  const settings = project && existsSync(join(project, ".npmrc")) ? readFileSync(join(project, ".npmrc"), "utf8") : "";
  const projectKeys = Array.from(settings.matchAll(/^\s*([^=\s]+)\s*=/gm), ([, key]) =>
    `npm_config_${key}`.replaceAll("-", "_"),
  );
  const isUsers = (folder: string) =>
    isAbsolute(folder) && !/node_modules[\\/]\.bin$/.test(folder) && realPath(folder) !== workspace;
  const kept = Object.entries(process.env).filter(
    ([name]) => !projectKeys.includes(name) && !/^npm_config_(?:local_prefix|prefix|workspace)/.test(name),
  );
  return {
    ...Object.fromEntries(kept),
    PATH: (process.env.PATH ?? "").split(delimiter).filter(isUsers).join(delimiter),
  };
}

/** With no `git` to call, a package cannot pull in a repository, whose build npm would run. */
function runNpm(folder: string, workspace: string, signal: AbortSignal): Promise<void> {
  const args = ["install", ...FLAGS, "--prefix=.", "--git=skillcell-installs-nothing-from-git"];
  const options = { cwd: folder, env: usersEnvironment(workspace), shell: process.platform === "win32" };
  const npm = spawn("npm", args, {
    ...options,
    signal,
    killSignal: "SIGKILL",
    timeout: INSTALL_MS,
    stdio: ["ignore", "ignore", "pipe"],
  });
  let said = "";
  npm.stderr.setEncoding("utf8").on("data", (text: string) => {
    said = (said + text).slice(0, 4000);
  });
  return new Promise((resolve, reject) => {
    const hint = "A skill's `dependencies` are installed with `npm`. Put it on the `PATH`.";
    npm.on("error", (error) =>
      reject(
        signal.reason ?? new SkillcellError("requirement_missing", `Cannot start npm: ${error.message}.`, { hint }),
      ),
    );
    npm.on("close", (status) => (status === 0 ? resolve() : reject(installError(said))));
  });
}

function installError(said: string): SkillcellError {
  const isMissing = /\b(?:E404|ETARGET|ENOVERSIONS)\b|nothing-from-git/.test(said);
  const reason = said
    .replace(/^npm (?:error|ERR!) ?/gm, "")
    .split("\n")
    .filter(Boolean)
    .slice(0, 4)
    .join("; ");
  return new SkillcellError(
    isMissing ? "requirement_missing" : "unavailable",
    `Cannot install the skill's dependencies: ${reason || "npm was stopped"}`,
    {
      hint: isMissing
        ? "Check the names and ranges under `dependencies`. Packages from git are refused."
        : "Check the network and your npm settings.",
      retryable: !isMissing,
    },
  );
}

export function dependenciesFolder(home: string, dependencies: Record<string, string>): string {
  return join(home, "dependencies", "npm", sha256(JSON.stringify(Object.entries(dependencies).sort())).slice(0, 32));
}

/** Installs a set of packages once, without their scripts, and gives the folder that holds its `node_modules`. */
export async function installDependencies(
  dependencies: Record<string, string>,
  places: InstallPlaces,
  signal: AbortSignal,
): Promise<string> {
  const folder = dependenciesFolder(places.home, dependencies);
  if (existsSync(folder)) return folder;
  const staging = `${folder}.${randomUUID()}.tmp`;
  try {
    writeAtomically(join(staging, "package.json"), JSON.stringify({ private: true, dependencies }));
    await runNpm(staging, places.workspace, signal);
    renameSync(staging, folder);
  } catch (error) {
    if (error instanceof SkillcellError) throw error;
    if (!existsSync(folder)) throw homeError(folder, error);
  } finally {
    rmSync(staging, { recursive: true, force: true, maxRetries: 3 });
  }
  return folder;
}
