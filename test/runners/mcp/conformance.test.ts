/** @module-tag real */
import { execFile } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needs } from "../../support/processes.js";
import { CHECKOUT, World } from "../../support/world.js";

const SUITE = join(CHECKOUT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
const CLIENT = `${process.execPath} ${join(import.meta.dirname, "conformance-client.mjs")}`;

/** These are all of the suite's scenarios for a login, but for client ID metadata documents and the extensions. */
const SCENARIOS = `
  metadata-default metadata-var1 metadata-var2 metadata-var3 metadata-issuer-mismatch resource-mismatch
  scope-from-www-authenticate scope-from-scopes-supported scope-omitted-when-undefined scope-step-up scope-retry-limit
  token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none pre-registration
  2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback
  offline-access-scope offline-access-not-supported authorization-server-migration
  iss-supported iss-not-advertised iss-supported-missing iss-wrong-issuer iss-unexpected iss-normalized`;

test.for(SCENARIOS.trim().split(/\s+/))(
  "the conformance scenario auth/%s passes",
  { timeout: 120_000 },
  async (name, context) => {
    const node = Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : "node22";
    needs(context, node);
    const world = new World();
    const args = [SUITE, "client", "--command", CLIENT, "--scenario", `auth/${name}`, "--timeout", "100000"];
    const [error, ...printed] = await new Promise((end) =>
      execFile(node, args, { cwd: world.root, env: world.env() }, (...given) => end(given)),
    );
    expect(error && printed.join("\n")).toBeNull();
    expect(printed.join("\n")).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
  },
);
