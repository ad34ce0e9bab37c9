import { constants, copyFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { systemCode } from "../../contract/errors.js";
import { statOf } from "../../disk/paths.js";
import { namesIn } from "../../packages/dependencies/python-environment.js";

/**
 * Copies the graph that the memory server kept beside its code in the cache of `npx` into its new home folder. Each
 * version has a folder of its own in that cache, so the newest file is taken. Returns the file that was copied.
 */
export function carryMemory(name: string, serverHome: string): string | undefined {
  const cache = join(process.env.npm_config_cache || join(homedir(), ".npm"), "_npx");
  const code = namesIn(cache).map((each) => join(cache, each, "node_modules/@modelcontextprotocol/server-memory/dist"));
  const names = name === "memory.jsonl" ? [name, "memory.json"] : [name];
  const [newest] = code
    .flatMap((folder) => names.map((each) => join(folder, each)))
    .filter((path) => statOf(path)?.isFile())
    .sort((a, b) => (statOf(b)?.mtimeMs ?? 0) - (statOf(a)?.mtimeMs ?? 0));
  if (!newest) return undefined;
  try {
    // An exclusive create follows no link that the server has left, and keeps the graph of an earlier adoption.
    copyFileSync(newest, join(serverHome, "memory.jsonl"), constants.COPYFILE_EXCL);
    return newest;
  } catch (error) {
    if (systemCode(error) === "EEXIST") return undefined;
    throw error;
  }
}
