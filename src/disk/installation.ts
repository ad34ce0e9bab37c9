import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { sha256 } from "./files.js";
import { absolutePath } from "./paths.js";

declare const BUILD: { version: string; id: string; deno: string; temporal: string };

export const VERSION: string = BUILD.version;
export const DENO_VERSION: string = BUILD.deno;
export const TEMPORAL_VERSION: string = BUILD.temporal;
/** Changes with any change to our code, our skills or our libraries. */
export const BUILD_ID: string = BUILD.id;

/** A file that the build put in `dist/`, where all of our bundled code lies too. */
export function builtFile(name: string): string {
  return join(dirname(fileURLToPath(import.meta.url)), name);
}

export function defaultHome(): string {
  return absolutePath(process.cwd(), process.env.SKILLCELL_HOME || "~/.skillcell");
}

/** The folder that holds the private home folders of the skill installed at `installPath`. */
export function privateHomes(home: string, installPath: string): string {
  return join(home, "homes", sha256(installPath).slice(0, 16));
}
