import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import { BUILD_ID, builtFile, defaultHome } from "../disk/installation.js";
import { statOf } from "../disk/paths.js";

/** The cache is code, so it must be this user's own. */
function readOwn(path: string): Buffer | undefined {
  const stats = statOf(path);
  return stats?.isFile() && stats.uid === (process.getuid?.() ?? stats.uid) ? readFileSync(path) : undefined;
}

/**
 * Loads a CommonJS file of ours with V8's compiled code from an earlier run, which Node 20 cannot do by itself.
 * `save` keeps what has been compiled so far, if there was nothing that V8 accepted.
 */
export function loadWithCodeCache(name: string, use: string): { exports: unknown; save(): void } {
  const filename = builtFile(name);
  const cacheFile = join(defaultHome(), "cache", `${BUILD_ID}-${process.version}-${process.arch}-${use}.code`);
  const cachedData = readOwn(cacheFile);
  const script = new Script(readFileSync(filename, "utf8"), { filename, cachedData });
  const module = { exports: {} };
  script.runInThisContext()(module, createRequire(filename), filename);

  function save(): void {
    if (cachedData && !script.cachedDataRejected) return;
    const temporary = `${cacheFile}.${process.pid}.tmp`;
    try {
      mkdirSync(dirname(cacheFile), { recursive: true, mode: 0o700 });
      writeFileSync(temporary, script.createCachedData(), { mode: 0o600 });
      renameSync(temporary, cacheFile);
    } catch {
      // Without the cache the command only starts more slowly.
      if (statOf(temporary)) rmSync(temporary);
    }
  }
  return { exports: module.exports, save };
}
