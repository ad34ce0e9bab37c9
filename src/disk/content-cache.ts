import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { sha256, writeAtomically } from "./files.js";
import { BUILD_ID } from "./installation.js";
import { statOf } from "./paths.js";

const KEEP_MS = 30 * 86400e3;

/**
 * A disk cache of values that can be rebuilt: parsed manifests, validators, bundles and listings of folders. Keys include the
 * build's id. An entry that cannot be read or written only costs time.
 */
export class ContentCache {
  readonly #folder: string;
  #swept = false;

  constructor(home: string) {
    this.#folder = join(home, "cache");
  }

  #file(key: unknown[]): string {
    return join(this.#folder, `${sha256(JSON.stringify([BUILD_ID, key]))}.json`);
  }

  get<Value>(key: unknown[]): Value | undefined {
    try {
      return JSON.parse(readFileSync(this.#file(key), "utf8")) as Value;
    } catch {
      return undefined;
    }
  }

  set(key: unknown[], value: unknown, isNeeded = false): void {
    try {
      writeAtomically(this.#file(key), JSON.stringify(value));
      this.#sweep();
    } catch (error) {
      if (isNeeded || !(error instanceof SkillcellError)) throw error;
    }
  }

  async remember<Value>(key: unknown[], make: () => Promise<Value>): Promise<Value> {
    const known = this.get<Value>(key);
    if (known !== undefined) return known;
    const value = await make();
    this.set(key, value);
    return value;
  }

  #sweep(): void {
    if (this.#swept) return;
    this.#swept = true;
    for (const name of readdirSync(this.#folder)) {
      const file = join(this.#folder, name);
      if (Date.now() - (statOf(file)?.mtimeMs ?? Date.now()) > KEEP_MS) rmSync(file, { force: true, recursive: true });
    }
  }
}
