/** @module-tag real */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { needs } from "../../support/processes.js";
import { REGISTRY_SETTINGS } from "../../support/registry-settings.js";
import { BIN, World } from "../../support/world.js";

const EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31";
const DOCUMENT = "demo://resource/static/document/features.md";
/** The server would listen on every address, at a fixed port. */
const ON_LOOPBACK = `import { Server } from "node:net";
const { listen } = Server.prototype;
Server.prototype.listen = function () { return listen.call(this, 0, "127.0.0.1", () => process.send(this.address().port)); };`;
const tool = (name, args = {}, more = {}) => ["tools/call", { name, arguments: args, ...more }];
const REQUESTS = [
  ...["ping", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "no/such"].map((each) => [
    each,
  ]),
  ["logging/setLevel", { level: "debug" }],
  tool("echo", { message: "é 😀\n".repeat(5000) }),
  tool("echo"),
  tool("get-sum", { a: 0.1, b: 0.2 }),
  tool("get-tiny-image"),
  tool("get-annotated-message", { messageType: "error", includeImage: true }),
  tool("get-resource-links", { count: 3 }),
  tool("get-structured-content", { location: "Chicago" }),
  tool("gzip-file-as-resource", { name: "a.gz", data: "data:text/plain;base64,aGVsbG8=" }),
  ["resources/read", { uri: "demo://resource/session/a.gz" }],
  ["resources/read", { uri: "demo://none" }],
  tool("trigger-long-running-operation", { duration: 0.2, steps: 2 }, { _meta: { progressToken: "p" } }),
  tool("trigger-sampling-request", { prompt: "Say hello." }),
  tool("trigger-elicitation-request"),
  ["prompts/get", { name: "args-prompt", arguments: { city: "Oslo" } }],
  [
    "completion/complete",
    { ref: { type: "ref/prompt", name: "completable-prompt" }, argument: { name: "department", value: "S" } },
  ],
  ["resources/subscribe", { uri: DOCUMENT }],
  tool("toggle-subscriber-updates"),
];
const ANSWERS = {
  "sampling/createMessage": { role: "assistant", model: "m", content: { type: "text", text: "Hello." } },
  "elicitation/create": { action: "decline" },
};

/** All that a server answers and sends over one of the SDK's transports, without the session's id. */
async function transcript(transport) {
  const [waiting, sent, answers] = [new Map(), new Set<string>(), []];
  const send = (message) => transport.send({ jsonrpc: "2.0", ...message });
  transport.onmessage = (message) => {
    if (message.method === undefined) return waiting.get(message.id)(message);
    // The first of these can come before a client has opened its stream.
    if (!message.method.endsWith("list_changed"))
      sent.add(JSON.stringify({ method: message.method, params: message.params }));
    if (message.id !== undefined) send({ id: message.id, result: ANSWERS[message.method] });
  };
  const ask = async (method, params?) =>
    answers.push(
      await new Promise((end, fail) => {
        waiting.set(answers.length, end);
        send({ id: answers.length, method, params }).catch(fail);
      }),
    );
  await transport.start();
  const clientInfo = { name: "test", version: "1" };
  await ask("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: { sampling: {}, elicitation: {} },
    clientInfo,
  });
  transport.setProtocolVersion?.("2025-11-25");
  await send({ method: "notifications/initialized" });
  for (const [method, params] of REQUESTS) await ask(method, params);
  await expect.poll(() => [...sent].join(), { timeout: 20_000 }).toContain("notifications/resources/updated");
  await transport.close();
  const text = JSON.stringify({ answers, sent: [...sent].sort().map((each) => JSON.parse(each)) });
  return JSON.parse(text.replace(/[\da-f]{8}-[\da-f-]{27}/g, "SESSION"));
}

test.for([
  ["streamableHttp", "http", "/mcp", StreamableHTTPClientTransport],
  ["sse", "sse", "/sse", SSEClientTransport],
  ["sse", "http", "/sse", SSEClientTransport],
])(
  "the everything server in `%s` mode, adopted as `%s`, answers as it does directly",
  { timeout: 300_000 },
  async ([mode, type, path, Direct], context) => {
    needs(context, "npm");
    const world = new World({ "../user/loopback.mjs": ON_LOOPBACK });
    const install = ["install", "--prefix", world.user, "--ignore-scripts", "--no-audit", "--no-fund", EVERYTHING];
    execFileSync("npm", install, { env: world.env(REGISTRY_SETTINGS), stdio: "ignore" });
    const main = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";
    const stdio = ["ignore", "ignore", "ignore", "ipc"];
    const server = spawn(process.execPath, ["--import", "./loopback.mjs", main, mode], {
      cwd: world.user,
      env: {},
      stdio,
    });
    onTestFinished(() => void server.kill());
    const url = `http://127.0.0.1:${(await once(server, "message"))[0]}${path}`;
    world.write({ ".mcp.json": { mcpServers: { everything: { type, url } } } });
    expect(await world.cli(["adopt", ".mcp.json", "-y"])).toMatchObject({ status: 0 });
    await world.cli(["approve", "everything", "--allow", "llm"]);
    const relay = () =>
      new StdioClientTransport({
        command: process.execPath,
        args: [BIN, "mcp", "everything"],
        cwd: world.workspace,
        env: world.env(),
      });

    const direct = await transcript(new Direct(new URL(url)));
    expect(new Set(direct.sent.map(({ method }) => method)).size).toBeGreaterThanOrEqual(5);
    expect(await transcript(relay())).toEqual(direct);

    const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
    await client.connect(relay());
    onTestFinished(() => client.close());
    expect((await client.callTool({ name: "echo", arguments: { message: "a" } })).content[0].text).toBe("Echo: a");
    expect((await world.json(["run", "everything:echo", "--message", "b"])).output).toBe("Echo: b");
    const toggle = () => world.output("everything:toggle-simulated-logging");
    expect([await toggle(), await toggle()]).toEqual([
      expect.stringMatching(/^Started/),
      expect.stringMatching(/^Stopped/),
    ]);
  },
);
