import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { release } from "node:os";
import { delimiter, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { findOnPath } from "../../../src/disk/find-program.js";
import { needs } from "../../support/processes.js";
import { World } from "../../support/world.js";

export const SKILL_MD = (name) => `---\nname: ${name}\ndescription: Does things with scripts.\n---\nRun the scripts.\n`;

/** Skips a test where writes cannot be staged. */
export function needsOverlay(context) {
  needs(context, "bwrap");
  const [major, minor] = release().split(".").map(Number);
  if (major * 100 + minor < 511) context.skip("needs Linux 5.11 or later");
}

/** Puts first on the `PATH` a bubblewrap that cannot mount overlays itself, as Ubuntu 24.04 has. */
export function useOldBubblewrap(context, world) {
  needs(context, "bwrap-0.8");
  mkdirSync(world.path("../old"));
  symlinkSync(findOnPath("bwrap-0.8"), world.path("../old/bwrap"));
  stubEnv({ PATH: world.path("../old") + delimiter + process.env.PATH });
}

/** An old bubblewrap on a machine where `mount` is refused too, as it is within Docker. */
export function withoutOverlays(context, world) {
  useOldBubblewrap(context, world);
  symlinkSync(findOnPath("false"), world.path("../old/mount"));
}

export function stubEnv(variables) {
  for (const pair of Object.entries(variables)) vi.stubEnv(...pair);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** A folder outside `/tmp`, which a command line opens by naming a path in it. */
export function outsideFolder(world, files = {}) {
  const folder = mkdtempSync("/var/tmp/skillcell-");
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  world.write(Object.fromEntries(Object.entries(files).map(([name, content]) => [join(folder, name), content])));
  return folder;
}

/** A world with the script skill `s`, whose scripts are given by name. */
export class ScriptWorld extends World {
  constructor(scripts = { "hello.sh": "echo hello\n" }, files = {}) {
    const own = Object.entries(scripts).map(([name, text]) => [`.agents/skills/s/scripts/${name}`, text]);
    super({ ".agents/skills/s/SKILL.md": SKILL_MD("s"), ...Object.fromEntries(own), ...files });
  }

  /** One line for the shell, through the command, approved for that run. */
  sh(line, { flags = [], ...options } = {}) {
    return this.cli(["exec", "s", "-y", ...flags, "-c", line], options);
  }

  /** The same through the API, which is quicker. */
  async exec(line, options = {}) {
    this.api ??= await this.runtime();
    return this.api.exec("s", ["sh", "-c", line], { yes: true, ...options });
  }

  async last() {
    return this.json(["runs", "show", "last"]);
  }
}
