import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { installPathOf, type Skill } from "../../contract/contract.js";
import { KB } from "../../contract/units.js";
import { homeError, readBounded, sha256 } from "../../disk/files.js";
import { findOnPath } from "../../disk/find-program.js";
import { privateHomes } from "../../disk/installation.js";
import { isInside, realPath, statOf } from "../../disk/paths.js";
import { installLayouts } from "../../packages/locks/layout.js";
import { cleanGitConfig } from "../../sandbox/jail/files/git-views.js";

/* Sets up the variables and the home folder of a command under `exec`. */

const PASSED = /^(?:LANG|LANGUAGE|LC_[A-Z]+|TERM|COLORTERM|NO_COLOR|COLUMNS|LINES)$/;
/** An update check would be refused, and reported as if the skill had asked for that connection. */
const NO_UPDATE_CHECKS = { npm_config_update_notifier: "false", PIP_DISABLE_PIP_VERSION_CHECK: "1" };
/** The last three stop the browser's own requests for updates and the time, for the same reason. */
const BROWSER_FLAGS = [
  "--no-sandbox",
  "--disable-background-networking",
  "--component-updater=url-source=about:blank",
  "--disable-features=NetworkTimeServiceQuerying",
].join(" ");
const BROWSERS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"];

/** The user's locale and terminal, and where the skill is. */
export function variablesFor(skill: Skill, cwd: string, shown: string[]): Record<string, string> {
  const passed = Object.entries(process.env).filter(([name]) => PASSED.test(name)) as [string, string][];
  // `PYTHONPATH=scripts skillcell exec …` is how a skill's instructions are followed, so that much of it is kept.
  const imports = (process.env.PYTHONPATH?.split(delimiter) ?? []).filter((folder) =>
    shown.some((each) => isInside(each, realPath(resolve(cwd, folder)))),
  );
  return {
    ...Object.fromEntries(passed),
    ...NO_UPDATE_CHECKS,
    ...(imports.length > 0 && { PYTHONPATH: imports.join(delimiter) }),
    ...{ SKILL_DIR: skill.path, CLAUDE_SKILL_DIR: skill.path, PYTHONDONTWRITEBYTECODE: "1" },
  };
}

/**
 * The user's git settings without their credentials, from both places that git reads, and their global ignore file.
 * Without that file, `git status` would list files that the user never sees there.
 */
export function gitSettings(): { config: string; readable: string[] } {
  const folder = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git");
  const files = [join(folder, "config"), join(homedir(), ".gitconfig")].filter((path) => statOf(path));
  const config = files.map(cleanGitConfig).join("");
  const named = [...config.matchAll(/^\texcludesfile *= *"?([^"\n]*[^"\s])/gim)].at(-1)?.[1];
  const ignore = named?.replace(/^~(?=\/)/, homedir) ?? join(folder, "ignore");
  if (!isAbsolute(ignore) || !statOf(ignore)?.isFile()) return { config, readable: [] };
  return { config: `${config}[core]\n\texcludesFile = ${JSON.stringify(ignore)}\n`, readable: [ignore] };
}

/**
 * Node 22 prints a warning at each start when it is told to use the jail's proxy. This file, which every Node in the jail
 * preloads, drops only that warning. `--disable-warning` would do the same, but an older Node refuses to start with it.
 */
export const NODE_PRELOAD = {
  path: "/etc/skillcell-preload.cjs",
  text: `const { emit } = process;
process.emit = function (name, warning) {
  return name === "warning" && warning && warning.code === "UNDICI-EHPA" ? false : emit.apply(this, arguments);
};
`,
};

/**
 * A home folder that lasts between calls. No other skill, workspace or caller shares it. An MCP server that the user
 * has for all projects keeps one for them all, or the memory server would forget whatever it learned in another folder.
 */
export function privateHome(home: string, skill: Skill, workspace: string, caller = ""): string {
  const body = skill.contract.main?.body;
  // In the home directory itself, the user's skills are the workspace's too.
  const isUsers = () => dirname(installPathOf(skill)) === installLayouts({ home, workspace }).user.root;
  const isForAll = body?.kind === "remote" && body.hasAllTools && isUsers();
  const folder = join(
    privateHomes(home, installPathOf(skill)),
    sha256(JSON.stringify([isForAll ? "" : workspace, caller])).slice(0, 16),
  );
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw homeError(folder, error);
  }
  return folder;
}

/**
 * Returns a replacement for each installed browser's start script, with `--no-sandbox` added. Chromium's own sandbox
 * needs user namespaces, which a jail does not allow, and the jail confines the browser instead.
 */
export function browserLaunchers(): Map<string, string> {
  const paths = new Set(BROWSERS.flatMap((name) => findOnPath(name) ?? []).map((path) => realPath(path)));
  const scripts = [...paths].filter((path) => (statOf(path)?.size ?? 0) < 64 * KB);
  return new Map(
    scripts.flatMap((path): [string, string][] => {
      const text = readBounded(path, 64 * KB).toString();
      const changed = text.replace(/^#!.*\b(?:ba|da)?sh\b.*\n/, (line) => `${line}set -- ${BROWSER_FLAGS} "$@"\n`);
      return changed === text ? [] : [[path, changed]];
    }),
  );
}
