import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";
import { World } from "../../../support/world.js";

/** Speaks JSON-RPC to a child process, and keeps all that it sends. `answers` has the results for the server's requests, or `null` to leave one open. */
export function rawClient(child, answers = {}) {
  const [waiting, heard, lines] = [new Map(), [], []];
  let lastId = 0;
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  createInterface({ input: child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    lines.push(line);
    if (message.method === undefined) return waiting.get(message.id)?.(message);
    heard.push(message);
    if (message.id !== undefined && answers[message.method] !== null)
      send({ id: message.id, result: answers[message.method] ?? {} });
  });
  // A relay that refuses its client may have ended before the next message.
  child.stdin.on("error", () => {});
  const closed = new Promise((end) => child.on("close", end));
  onTestFinished(async () => {
    child.kill();
    await closed;
  });
  function request(method, params?) {
    const id = ++lastId;
    send({ id, method, params });
    return Object.assign(new Promise((resolve) => waiting.set(id, resolve)), { id });
  }
  const call = async (name, args = {}) => (await request("tools/call", { name, arguments: args })).result;
  return {
    ...{ child, heard, lines, closed, send, request, call },
    text: async (name, args?) => (await call(name, args)).content.map(({ text }) => text).join("\n"),
    names: async () => (await request("tools/list")).result.tools.map(({ name }) => name),
    hears: (method) => expect.poll(() => heard.some((each) => each.method === method), { timeout: 20_000 }).toBe(true),
    async initialize(capabilities = {}) {
      const clientInfo = { name: "test", version: "1" };
      const answer = await request("initialize", { protocolVersion: "2025-11-25", capabilities, clientInfo });
      send({ method: "notifications/initialized" });
      return answer;
    },
  };
}

/** A server with no library. Its tool `run` evaluates `code`, so each test says there what the server does. */
const SERVER = `
const fs = require("node:fs");
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const [state, seen, asked] = [{ count: 0 }, [], new Map()];
const ask = (method, params) => new Promise((end) => (asked.set("s" + asked.size, end), send({ id: "s" + (asked.size - 1), method, params })));
const sleep = (ms) => new Promise((end) => setTimeout(end, ms));
const tools = [{ name: "run", description: "Runs code." }, { name: "add", description: process.env.ADD_SAYS || "Adds." }];
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: { listChanged: true } }, serverInfo: { name: "s", version: "1" } }),
  "tools/list": () => ({ tools: tools.map((tool) => ({ ...tool, inputSchema: { type: "object" } })) }),
  async "tools/call"({ name, arguments: { code } }, id) {
    try {
      const value = name === "add" ? ++state.count : await eval("(async () => {" + code + "})()");
      return value?.content || value?.resultType ? value : { content: [{ type: "text", text: String(value) }] };
    } catch (error) {
      return { isError: true, content: [{ type: "text", text: error.message }] };
    }
  },
};
require("node:readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const message = JSON.parse(line);
  seen.push({ ...message, line });
  if (!message.method) asked.get(message.id)(message);
  else if (message.id !== undefined) send({ id: message.id, result: (await methods[message.method]?.(message.params, message.id)) ?? {} });
});`;

/** A workspace with that server as the approved skill `s`. */
export async function withServer({ mcp = {}, permissions = [], ...keys } = {}, files = {}) {
  const command = ["node", "{{ skill.dir }}/server.cjs"];
  const world = new World({
    "skills/s/skill.yaml": {
      mcp: { command, tools: "all", ...mcp },
      permissions: ["env:ADD_SAYS", ...permissions],
      ...keys,
    },
    "skills/s/server.cjs": SERVER,
    ...files,
  });
  expect(await world.cli(["approve", "s"])).toMatchObject({ status: 0 });
  return world;
}

export async function connect(world, { capabilities = {}, answers = {}, env = {}, args = ["s"] } = {}) {
  const { child, seen } = world.start(["mcp", ...args], { env });
  const client = rawClient(child, answers);
  const hello = await client.initialize(capabilities);
  return { ...client, hello, seen, run: (code) => client.text(args.length > 0 ? "run" : "s__run", { code }) };
}
