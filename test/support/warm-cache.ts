import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Parsing the bundled skills' manifests takes each new home half a second, so it is done once for all the tests. */
export default function setup() {
  const home = mkdtempSync(join(tmpdir(), "skillcell-warm-"));
  const env = { HOME: home, SKILLCELL_HOME: home, SKILLCELL_SYSTEM: join(home, "system") };
  execFileSync(process.execPath, [join(import.meta.dirname, "../../dist/skillcell.cjs"), "list"], { cwd: home, env });
  const [cache, code] = [join(home, "cache"), join(home, "code")];
  for (const name of readdirSync(cache)) if (name.endsWith(".code")) rmSync(join(cache, name));
  mkdirSync(code);
  Object.assign(process.env, { WARM_CACHE: cache, COMPILED_CODE: code });
  return () => rmSync(home, { recursive: true, force: true });
}
