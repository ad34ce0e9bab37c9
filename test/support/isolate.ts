import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

// No test sees the skills, settings or proxy of the person who runs it.
const empty = mkdtempSync(join(tmpdir(), "skillcell-user-"));
for (const name of Object.keys(process.env)) {
  if (/^(?:SKILLCELL_|OTEL_|npm_|(?:https?|no|all)_proxy$)/i.test(name)) delete process.env[name];
}
Object.assign(process.env, { REAL_HOME: process.env.HOME, HOME: empty, SKILLCELL_SYSTEM: join(empty, "system") });
afterAll(() => rmSync(empty, { recursive: true, force: true }));
