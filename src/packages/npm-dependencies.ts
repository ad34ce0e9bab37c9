import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { sha256, writeAtomically } from "../disk/files.js";
import { trustedPath } from "../disk/find-program.js";
import { installOnce, runInstaller } from "./installer.js";

const FLAGS = [
  "--ignore-scripts",
  "--no-bin-links",
  "--no-audit",
  "--no-fund",
  "--no-update-notifier",
  "--loglevel=error",
];

/** `npx` and `npm run` put a project's own programs on the path, and its `.npmrc` into the environment. */
export function usersEnvironment(): NodeJS.ProcessEnv {
  const project = process.env.npm_config_local_prefix;
  const settings = project && existsSync(join(project, ".npmrc")) ? readFileSync(join(project, ".npmrc"), "utf8") : "";
  const projectKeys = Array.from(settings.matchAll(/^\s*([^=\s]+)\s*=/gm), ([, key]) =>
    `npm_config_${key}`.replaceAll("-", "_"),
  );
  const kept = Object.entries(process.env).filter(
    ([name]) => !projectKeys.includes(name) && !/^npm_config_(?:local_prefix|prefix|workspace)/.test(name),
  );
  return {
    ...Object.fromEntries(kept),
    PATH: trustedPath().join(delimiter),
  };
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

/** Installs a set of packages once, without their scripts, and gives the folder that holds its `node_modules`. */
export function installDependencies(
  dependencies: Record<string, string>,
  home: string,
  signal: AbortSignal,
): Promise<string> {
  const key = sha256(JSON.stringify(Object.entries(dependencies).sort())).slice(0, 32);
  return installOnce(join(home, "dependencies", "npm", key), async (staging) => {
    writeAtomically(join(staging, "package.json"), JSON.stringify({ private: true, dependencies }));
    // With no `git` to call, a package cannot pull in a repository, whose build npm would run.
    const command = ["npm", "install", ...FLAGS, "--prefix=.", "--git=skillcell-installs-nothing-from-git"];
    const said = await runInstaller(command, staging, usersEnvironment(), signal);
    if (said !== undefined) throw installError(said);
  });
}
