import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { Script } from "node:vm";
import { BUILD_ID, builtFile, defaultHome } from "../disk/installation.js";
import { statOf } from "../disk/paths.js";

type Part = (exports: unknown, require: unknown, module: object, filename: string, folder: string) => void;

/**
 * The cache holds executable code, so it is read only if this user owns it. Without it, the command only starts more
 * slowly.
 */
function readOwn(path: string): Map<string, Buffer> {
  const stats = statOf(path);
  try {
    return stats?.isFile() && stats.uid === (process.getuid?.() ?? stats.uid)
      ? new Map(deserialize(readFileSync(path)))
      : new Map();
  } catch {
    return new Map();
  }
}

/** Loads the command's CommonJS files with V8's compiled code from an earlier run, which Node 20 cannot do by itself. */
export class CachingLoader {
  readonly #folder = builtFile(".");
  readonly #outside = createRequire(import.meta.url);
  readonly #file: string;
  readonly #compiled: Map<string, Buffer>;
  readonly #modules = new Map<string, { exports: unknown }>();
  readonly #fresh = new Map<string, Script>();
  /** The modules that the build put together in `command-core.js`. */
  readonly #core: Record<string, Part> = {};

  /** V8 keeps only the functions that ran, so each command has a cache of its own. */
  constructor(command: string) {
    this.#file = join(defaultHome(), "cache", `${BUILD_ID}-${process.version}-${process.arch}-${command}.code`);
    this.#compiled = readOwn(this.#file);
    this.#core = this.require("./command-core.js") as Record<string, Part>;
  }

  readonly require = (name: string): unknown =>
    name.startsWith("./") ? (this.#modules.get(name) ?? this.#load(name)).exports : this.#outside(name);

  /** Saves the newly compiled code, but only if the home folder already exists. */
  save(): void {
    if (this.#fresh.size === 0 || !statOf(defaultHome())) return;
    for (const [name, script] of this.#fresh) this.#compiled.set(name, script.createCachedData());
    const temporary = `${this.#file}.${process.pid}.tmp`;
    try {
      mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
      writeFileSync(temporary, serialize([...this.#compiled]), { mode: 0o600 });
      renameSync(temporary, this.#file);
    } catch {
      if (statOf(temporary)) rmSync(temporary);
    }
  }

  #compile(name: string, filename: string): Part {
    const cachedData = this.#compiled.get(name);
    const script = new Script(Module.wrap(readFileSync(filename, "utf8")), { filename, cachedData });
    if (!cachedData || script.cachedDataRejected) this.#fresh.set(name, script);
    return script.runInThisContext();
  }

  #load(name: string): { exports: unknown } {
    const [filename, module] = [this.#folder + name.slice(1), { exports: {} }];
    const part = this.#core[name] ?? this.#compile(name, filename);
    this.#modules.set(name, module);
    part(
      module.exports,
      Object.assign(this.require, { resolve: this.#outside.resolve }),
      module,
      filename,
      this.#folder,
    );
    return module;
  }
}
