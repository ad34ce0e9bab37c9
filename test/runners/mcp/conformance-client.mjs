// The client for the conformance suite's scenarios: it does what a person would, and follows the hint of each error.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const BIN = fileURLToPath(new URL("../../../dist/skillcell.cjs", import.meta.url));
const BROWSER = `${process.execPath} ${fileURLToPath(new URL("browser.mjs", import.meta.url))}`;
const { client_id: id, client_secret: SECRET } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const cwd = mkdtempSync(join(process.cwd(), "client-"));
const client = id ? ["--client-id", id, "--client-secret-env", "SECRET"] : [];

function skillcell(...args) {
  const options = { cwd, env: { ...process.env, BROWSER, SECRET }, encoding: "utf8" };
  const { stdout } = spawnSync(process.execPath, [BIN, ...args, "--json", "--workspace", cwd], options);
  console.log(args.join(" "), stdout);
  return JSON.parse(stdout);
}

function withLogins(...args) {
  for (let logins = 0; ; logins++) {
    const { error, output } = skillcell("run", ...args);
    if (!error) return output;
    const [, quoted, bare] = /--scope (?:'([^']*)'|([^`]*))/.exec(error.hint) ?? [];
    const scope = quoted ?? bare;
    if (error.code !== "unauthenticated" || logins === 2) process.exit(1);
    if (skillcell("login", "far", ...client, ...(scope ? ["--scope", scope] : [])).error) process.exit(1);
  }
}

mkdirSync(join(cwd, "skills/far"), { recursive: true });
writeFileSync(join(cwd, "skills/far/skill.json"), JSON.stringify({ mcp: { url: process.argv.at(-1), tools: "all" } }));
skillcell("approve", "far");
for (const { name } of withLogins("far").tools) withLogins(`far:${name}`);
