import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { createRuntime } from "../dist/index.js";

export { echoChild, INPUT } from "./echo-child.mjs";

export const CHECKOUT = fileURLToPath(new URL("..", import.meta.url));
export const BIN = join(CHECKOUT, "dist/skillcell.cjs");
export const SCHEMA = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };

// The interpreter itself, and not a version manager's shim in front of it.
export const PYTHON = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();

/** The user's way to reach the npm registry, for a benchmark that installs a public package. */
export const REGISTRY_SETTINGS = {
  npm_config_userconfig: join(homedir(), ".npmrc"),
  NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS,
};

const root = mkdtempSync(join(tmpdir(), "skillcell-bench-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));
Object.assign(process.env, { HOME: root, SKILLCELL_SYSTEM: join(root, "system") });
// This variable doubles Node's start time, which would improve every ratio against an empty Node.
delete process.env.NODE_EXTRA_CA_CERTS;

/** A new workspace and home folder. */
export function place(files = {}) {
  const base = mkdtempSync(join(root, "place-"));
  const [workspace, home] = [join(base, "workspace"), join(base, "home")];
  mkdirSync(workspace);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(workspace, name)), { recursive: true });
    writeFileSync(
      join(workspace, name),
      typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content),
    );
  }
  const env = { ...process.env, SKILLCELL_HOME: home };
  const node = (args, input) =>
    execFileSync(process.execPath, args, { cwd: workspace, env, input, maxBuffer: 1 << 30, stdio: "pipe" });
  return { workspace, home, env, node, runtime: () => createRuntime({ workspace, home }) };
}

export const ECHO_SKILL = {
  "skills/echo/skill.yaml": { entry: "execute.ts", input: SCHEMA, output: SCHEMA },
  "skills/echo/execute.ts": "export const execute = (input: unknown) => input;",
};

/** A failed call must never be timed as a fast one. */
export function succeeded(result) {
  if (!result.ok) throw new Error(result.error.message);
  return result;
}
