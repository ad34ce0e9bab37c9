import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { SkillcellError } from "../../contract/errors.js";
import type { ContentCache } from "../../disk/content-cache.js";
import { statOf } from "../../disk/paths.js";
import { projectName } from "./python-requirements.js";

const DESCRIBE = `
import json, os, site, sys, sysconfig
library = sysconfig.get_path("stdlib")
print(json.dumps({
    "version": "%d.%d.%d" % sys.version_info[:3],
    "abi": "%s %s" % (sysconfig.get_config_var("SOABI"), sysconfig.get_platform()),
    "userSite": site.getusersitepackages() if site.ENABLE_USER_SITE else None,
    "sites": site.getsitepackages(),
    "wheels": [os.path.join(library, "ensurepip", "_bundled"), "/usr/share/python-wheels"],
}))`;

/** A Python of this machine, with the environment that its path selects. */
export interface Interpreter {
  path: string;
  version: string;
  /** Interpreters with the same value can import the same wheels. */
  abi: string;
  userSite: string | null;
  /** The folders of its installed packages, in the order in which they are searched. */
  sites: string[];
  /** Folders that may hold the wheel of pip that Python ships with. */
  wheels: string[];
}

export function namesIn(folder: string): string[] {
  return statOf(folder)?.isDirectory() ? readdirSync(folder) : [];
}

/**
 * Runs the interpreter to describe it. The result is cached until the interpreter or its virtual environment is
 * replaced.
 */
export function describeInterpreter(path: string, cache: ContentCache): Promise<Interpreter> {
  const changed = [path, join(dirname(dirname(path)), "pyvenv.cfg")].map((each) => statOf(each)?.ctimeMs);
  return cache.remember(["python", path, changed, homedir(), process.env.PYTHONUSERBASE], async () => {
    try {
      const { stdout } = await promisify(execFile)(path, ["-E", "-c", DESCRIBE], { cwd: "/", timeout: 30_000 });
      const told: Interpreter = JSON.parse(stdout.trim().split("\n").at(-1) ?? "");
      return { ...told, path, sites: told.userSite ? [told.userSite, ...told.sites] : told.sites };
    } catch {
      throw new SkillcellError("requirement_missing", `The interpreter \`${path}\` does not start.`, {
        hint: "Repair that environment, or put another Python first on the `PATH`.",
      });
    }
  });
}

/** The version of each package in the interpreter's environment, by its project name. */
export function installedVersions({ sites }: Interpreter): Map<string, string> {
  const found = new Map<string, string>();
  for (const entry of sites.toReversed().flatMap(namesIn)) {
    const [, name, version] = /^(.+?)-(\d[^-]*?)(?:-py.*)?\.(?:dist|egg)-info$/.exec(entry) ?? [];
    if (name && version) found.set(projectName(name), version);
  }
  return found;
}
