import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { compare, interleave, median } from "./measure.mjs";
import { BIN, place, REGISTRY_SETTINGS } from "./place.mjs";

const EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31";
/** The least that any program between a client and its server costs. */
const BARE_RELAY = `const server = require("node:child_process").spawn(process.execPath, [process.argv[1]]);
process.stdin.pipe(server.stdin);
server.stdout.pipe(process.stdout);`;

/** The official everything server: adopted, started directly, and started by `npx -y`. It needs the npm registry. */
export async function confinedServer() {
  const here = place({ ".mcp.json": { mcpServers: { everything: { command: "npx", args: ["-y", EVERYTHING] } } } });
  const online = { cwd: here.workspace, env: { ...here.env, ...REGISTRY_SETTINGS }, stdio: "ignore" };
  execFileSync(process.execPath, [BIN, "adopt", ".mcp.json", "-y"], online);
  const prefix = place().workspace;
  execFileSync("npm", ["install", "--prefix", prefix, "--ignore-scripts", "--no-audit", EVERYTHING], online);
  const main = join(prefix, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
  const entries = {
    ours: { args: [BIN, "mcp", "everything"] },
    direct: { args: [main] },
    relay: { args: ["-e", BARE_RELAY, main] },
    npx: { command: "npx", args: ["-y", EVERYTHING], env: online.env },
  };
  async function connect(name) {
    const client = new Client({ name: "bench", version: "1.0.0" }, { versionNegotiation: { mode: "legacy" } });
    const launch = { command: process.execPath, cwd: here.workspace, env: here.env, stderr: "ignore" };
    await client.connect(new StdioClientTransport({ ...launch, ...entries[name] }));
    const { tools } = await client.listTools();
    if (!tools.some((tool) => tool.name === "echo")) throw new Error("A tool is missing.");
    return client;
  }
  async function echo(client) {
    const { content } = await client.callTool({ name: "echo", arguments: { message: "hello" } });
    if (content[0].text !== "Echo: hello") throw new Error("A call failed.");
  }

  const starts = { ours: [], direct: [], npx: [], oursCalled: [], directCalled: [], npxCalled: [] };
  for (let round = -2; round < 9; round++) {
    for (const name of ["ours", "direct", "npx"]) {
      const started = performance.now();
      const client = await connect(name);
      if (round >= 0) starts[name].push(performance.now() - started);
      await echo(client);
      if (round >= 0) starts[`${name}Called`].push(performance.now() - started);
      await client.close();
    }
  }
  const clients = await Promise.all(["ours", "direct", "relay"].map(connect));
  const [ours, direct, relay] = clients.map((client) => [() => echo(client), 512]);
  const calls = await interleave(30, { ours, direct, relay });
  await Promise.all(clients.map((client) => client.close()));
  compare("Confined MCP call, against the server itself", median(calls.ours), median(calls.direct), { most: 2 });
  compare("Lower bound: a relay that only pipes", median(calls.relay), median(calls.direct));
  compare("From start to the list of tools", median(starts.ours), median(starts.direct), { most: 1 });
  compare("The same, against `npx -y`", median(starts.ours), median(starts.npx), { most: 1 });
  compare("From start to a first call's answer", median(starts.oursCalled), median(starts.directCalled));
  compare("The same, against `npx -y`", median(starts.oursCalled), median(starts.npxCalled));
}
