import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Script } from "node:vm";

/*
 * Starts the hook with V8's compiled code from an earlier run, since compiling would take longer than the hook's own work.
 * `cli/code-cache.ts` does the same for the command, but loads more than the hook can afford.
 */

declare const BUILD: { id: string };

const home = process.argv[3];
/** V8 notices another version of itself, but not another source of the same length. */
const BUILD_TAG = Buffer.from(BUILD.id);

function cached(file: string): Buffer | undefined {
  try {
    const bytes = readFileSync(file);
    return bytes.subarray(0, BUILD_TAG.length).equals(BUILD_TAG) ? bytes.subarray(BUILD_TAG.length) : undefined;
  } catch {
    return undefined;
  }
}

/** V8 keeps only the functions that it has compiled, and the next line may need others. So this compiles them all. */
function compileAndSave(source: string, filename: string, file: string): Script {
  const v8: typeof import("node:v8") = require("node:v8");
  v8.setFlagsFromString("--no-lazy");
  // The other name keeps V8 from reusing a lazy compilation of this source.
  const script = new Script(source, { filename: `${filename} ` });
  v8.setFlagsFromString("--lazy");
  try {
    writeFileSync(`${file}.${process.pid}`, Buffer.concat([BUILD_TAG, script.createCachedData()]), { mode: 0o600 });
    renameSync(`${file}.${process.pid}`, file);
  } catch {
    // Without the cache the hook only starts more slowly.
  }
  return script;
}

function load(name: string): unknown {
  if (!name.startsWith("./")) return require(name);
  if (parts.has(name)) return parts.get(name);
  const [filename, file] = [dirname(__filename) + name.slice(1), `${home}/guard${name.slice(1)}.code`];
  const source = `(function (module, require) {${readFileSync(filename, "latin1")}\n})`;
  const cachedData = cached(file);
  const script = cachedData && new Script(source, { filename, cachedData });
  const part = { exports: {} };
  (script && !script.cachedDataRejected ? script : compileAndSave(source, filename, file)).runInThisContext()(
    part,
    load,
  );
  parts.set(name, part.exports);
  return part.exports;
}

const parts = new Map<string, unknown>();
load("./hook-main.cjs");
