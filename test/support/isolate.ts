import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import "./registry-settings.js";

// No test sees the skills, settings, proxy or certificates of the person who runs it. Those double each start of Node.
const empty = mkdtempSync(join(tmpdir(), "skillcell-user-"));
for (const name of Object.keys(process.env)) {
  if (
    /^(?:SKILLCELL_|OTEL_|npm_|CLAUDE_|CODEX_|GEMINI_CLI_|COPILOT_|XDG_CONFIG_HOME$|NODE_EXTRA_CA_CERTS$|(?:https?|no|all)_proxy$)/i.test(
      name,
    )
  )
    delete process.env[name];
}
Object.assign(process.env, { HOME: empty, SKILLCELL_SYSTEM: join(empty, "system") });
afterAll(() => rmSync(empty, { recursive: true, force: true }));
