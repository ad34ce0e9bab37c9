import { join } from "node:path";
import { MB } from "../../contract/units.js";
import type { ContentCache } from "../../disk/content-cache.js";
import type { Declarations } from "../../packages/dependencies/declarations.js";
import type { Snapshot } from "../../packages/snapshot.js";
import { readVerified } from "../../packages/verified-file.js";
import type { Facilities, Preparation, Subject } from "../runner.js";
import type { Provision } from "./provision-types.js";

/*
 * The packages that a skill's own files declare, from approval to the jail:
 *
 * 1. `packages/declarations.ts` reads the files into sets. An approval shows and binds their packages.
 * 2. `selection.ts` picks the sets that one command line needs.
 * 3. `python-packages.ts` and `node-packages.ts` install those in the home folder, at the lock file's versions.
 * 4. `shims.ts` makes `python3`, `uv run` and `npx` use them, so that the line needs no network.
 */

/** Words for which a shim is of use even where the skill declares nothing. */
const SHIMMED = /\b(?:uvx?|npx|bunx?|tsx|deno)\b/;

const known = new WeakMap<Snapshot, Declarations & { names: string[] }>();

/** Reads a skill's declarations, once for each digest. `names` lists the packages as an approval shows them. */
export async function declarationsOf(
  { skill, snapshot }: Pick<Subject, "skill" | "snapshot">,
  cache: ContentCache,
): Promise<Declarations & { names: string[] }> {
  const find = async () => {
    const { findDeclarations, packageNames } = await import("../../packages/dependencies/declarations.js");
    // A link that leads out of the skill is in the snapshot as its own text, and is no file to read.
    const paths = [...snapshot.files.keys()].filter((path) => !snapshot.links?.includes(path));
    const read = (path: string) => readVerified(join(skill.path, path), snapshot.files.get(path), 2048 * MB);
    const declared = await findDeclarations({ paths, read });
    return { ...declared, names: packageNames(declared) };
  };
  const found = known.get(snapshot) ?? (await cache.remember(["declarations", snapshot.digest], find));
  known.set(snapshot, found);
  return found;
}

/** Lists the packages that an approval shows and binds. Installs and runs nothing, and skips invalid declarations. */
export async function declaredPackages(subject: Omit<Subject, "borrowed">, facilities: Facilities): Promise<string[]> {
  return (await declarationsOf(subject, facilities.contentCache)).names;
}

/** Installs, on first use, what a line needs. `words` are its arguments, or the words of a shell line. */
export async function providePackages(
  subject: Subject,
  words: string[],
  cwd: string,
  facilities: Facilities,
  preparation: Preparation,
): Promise<Provision> {
  const { skill, snapshot } = subject;
  const declared = await declarationsOf(subject, facilities.contentCache);
  const declaresNothing = declared.python.length + declared.npm.length + declared.runtimes.length === 0;
  const isPlain = declaresNothing && !declared.usesShims && !words.some((word) => SHIMMED.test(word));
  // The line starts a virtual environment that the user made in the skill, and that has its own packages.
  const usesLocal = snapshot.local?.some((name) =>
    words.some((word) => word.includes(`${name.split("/").at(-1)}/bin/`)),
  );
  if (isPlain || usesLocal) return { env: {}, bins: [], readable: [], mounts: [] };
  const [{ select }, { provide }, { localPython }] = await Promise.all([
    import("./selection.js"),
    import("./provision.js"),
    import("./interpreters.js"),
  ]);
  const line = { words, declared, selection: select(declared, words), python: localPython(cwd), showsLocal: true };
  return provide({ skill, snapshot, facilities, preparation, ...line });
}
