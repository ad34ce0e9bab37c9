import { cpSync, existsSync, linkSync, readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";

const { PATH, WARM_CACHE, COMPILED_CODE } = process.env;
const VERDICTS = join(process.env.HOME, "verdicts");

const codeIn = (folder) => (existsSync(folder) ? readdirSync(folder) : []).filter((name) => name.endsWith(".code"));

/** A jail's self-test takes a second, so the tests of one file share the verdicts that it passed. */
function copyVerdicts(from, to) {
  for (const name of ["bubblewrap", "sandbox-runtime", "gvisor"].map((jail) => `self-test-${jail}.json`)) {
    if (existsSync(join(from, name)) && !JSON.parse(readFileSync(join(from, name), "utf8")).fault)
      cpSync(join(from, name), join(to, name));
  }
}

/** Gives a new home what earlier tests cached. The command replaces its compiled code whole, so a link is enough. */
export function fillCache(home) {
  const cache = join(home, "cache");
  cpSync(WARM_CACHE, cache, { recursive: true });
  copyVerdicts(VERDICTS, cache);
  for (const name of codeIn(COMPILED_CODE)) {
    try {
      linkSync(join(COMPILED_CODE, name), join(cache, name));
    } catch (error) {
      // Another test file replaced it at that moment.
      if (error.code !== "ENOENT") throw error;
    }
  }
}

/** Takes from a home that is about to be removed what later tests can use. */
export function keepCache(home) {
  const cache = join(home, "cache");
  if (process.env.PATH === PATH) copyVerdicts(cache, VERDICTS);
  for (const name of codeIn(cache)) {
    const [own, shared] = [join(cache, name), join(COMPILED_CODE, name)];
    // Another test may have shared a fuller one since this home was filled.
    if (!existsSync(shared) || statSync(own).size > statSync(shared).size) renameSync(own, shared);
  }
}
