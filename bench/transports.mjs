import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { drive } from "./load.mjs";
import { compare, interleave, median, percentile, report, share } from "./measure.mjs";
import { BIN, CHECKOUT, ECHO_SKILL, INPUT, place } from "./place.mjs";

const sdkServer = (tool, before = "") => `import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
${before}
const schema = z.object({ text: z.string() });
const answer = (output) => ({ content: [{ type: "text", text: JSON.stringify(output) }], structuredContent: output });
serveStdio(() => {
  const server = new McpServer({ name: "bare", version: "1.0.0" });
  server.registerTool("echo", { inputSchema: schema, outputSchema: schema }, ${tool});
  return server;
});`;
const honoServer = (route, before = "") => `import { serve } from "@hono/node-server";
import { Hono } from "hono";
${before}
const app = new Hono().post("/skills/:name/execute", ${route});
serve({ fetch: app.fetch, port: 0, hostname: "127.0.0.1" }, ({ port }) => console.log(JSON.stringify({ url: "http://127.0.0.1:" + port })));`;

/**
 * Server code that sends each call to one of `count` echo children. This is the lower bound for a sandbox in another
 * process.
 */
const children = (count) => `import { echoChild } from "./bench/echo-child.mjs";
const [idle, waiting] = [Array.from({ length: ${count} }, echoChild), []];
async function inChild() {
  const child = idle.pop() ?? (await new Promise((take) => waiting.push(take)));
  const output = await child.call();
  waiting.length > 0 ? waiting.shift()(child) : idle.push(child);
  return output;
}`;

const script = (code) => ["--input-type=module", "-e", code];
const envOf = ({ home }) => ({ ...process.env, SKILLCELL_HOME: home });

export async function mcpCall() {
  const here = place(ECHO_SKILL);
  const clients = [];
  async function caller(args, cwd) {
    const client = new Client({ name: "bench", version: "1.0.0" });
    clients.push(client);
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args, cwd, env: envOf(here), stderr: "ignore" }),
    );
    await client.listTools();
    return async () => {
      if ((await client.callTool({ name: "echo", arguments: INPUT })).structuredContent?.text !== INPUT.text)
        throw new Error("A call failed.");
    };
  }
  const times = await interleave(30, {
    ours: [await caller([BIN, "mcp"], here.workspace), 512],
    sdk: [await caller(script(sdkServer("answer")), CHECKOUT), 512],
    lowerBound: [await caller(script(sdkServer("() => inChild().then(answer)", children(1))), CHECKOUT), 512],
  });
  compare("MCP call on stdio, against the SDK's own server", median(times.ours), median(times.sdk), { most: 1.3 });
  compare("The same: P99", percentile(times.ours, 0.99), percentile(times.sdk, 0.99));
  compare("Lower bound: that server with its tool in an echo child", median(times.lowerBound), median(times.sdk));
  await Promise.all(clients.map((client) => client.close()));
}

async function listening(args, cwd, here) {
  const child = spawn(process.execPath, args, { cwd, env: envOf(here), stdio: ["ignore", "pipe", "inherit"] });
  const { url } = JSON.parse((await once(child.stdout, "data"))[0]);
  const residentMb = () => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) / 1024;
  return { url, residentMb, stop: () => child.kill() && once(child, "close") };
}

async function ourServer(files, flags = []) {
  const here = place(files);
  const token = here.node([BIN, "caller", "add", "bench"]).toString().trim();
  return { token, ...(await listening([BIN, "serve", "--json", "--port", "0", ...flags], here.workspace, here)) };
}

export async function httpCalls() {
  const bare = (...code) => listening(script(honoServer(...code)), CHECKOUT, place());
  const servers = {
    ours: await ourServer(ECHO_SKILL),
    hono: await bare("async (c) => c.json(await c.req.json())"),
    lowerBound: await bare("async (c) => c.json(await inChild(await c.req.json()))", children(8)),
  };
  const [rates, times] = [0, 1].map(() => ({ ours: [], hono: [], lowerBound: [] }));
  for (let round = -5; round < 8; round++) {
    for (const [name, { url }] of Object.entries(servers)) {
      const { served, refused } = await drive(`${url}/skills/echo/execute`, servers.ours.token, INPUT, {
        connections: 32,
        ms: 1000,
      });
      if (refused > 0) throw new Error("A call was refused.");
      if (round < 0) continue;
      rates[name].push(served.length);
      times[name] = times[name].concat(served);
    }
  }
  share(
    "HTTP calls a second on 32 connections, against a bare Hono route",
    median(rates.ours),
    median(rates.hono),
    0.4,
  );
  compare("The same: P99", percentile(times.ours, 0.99), percentile(times.hono, 0.99));
  compare("Lower bound: that route with its work in 8 echo children", median(rates.lowerBound), median(rates.hono), {
    unit: "",
  });
  await Promise.all(Object.values(servers).map(({ stop }) => stop()));
}

/** With eight concurrent calls of a skill that waits 50 ms, the server can finish at most 160 a second. */
export async function overload() {
  const slow = "export const execute = () => new Promise((end) => setTimeout(end, 50));";
  const { url, token, residentMb, stop } = await ourServer(
    { ...ECHO_SKILL, "skills/echo/skill.yaml": { entry: "execute.ts" }, "skills/echo/execute.ts": slow },
    ["--concurrency", "8", "--queue", "100"],
  );
  const flood = (ms) => drive(`${url}/skills/echo/execute`, token, INPUT, { connections: 400, ms, pauseMs: 150 });
  await flood(8000);
  const before = residentMb();
  const { served, refused } = await flood(16_000);
  report("Overloaded server: requests sent for each that it served", (served.length + refused) / served.length, "");
  report("The same: calls served a second, of 160 possible", served.length / 16, "");
  compare("The same: resident memory after 24 s, against after 8 s", residentMb(), before, { most: 1.2, unit: "MB" });
  await stop();
}
