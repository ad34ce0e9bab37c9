/** @module-tag real */
import { execFileSync, spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { allNeed } from "../../../support/jailed.js";
import { REGISTRY_SETTINGS } from "../../../support/registry-settings.js";
import { serve } from "../../../support/server.js";
import { World } from "../../../support/world.js";
import { rawClient } from "./support.js";

allNeed("bwrap", "npm", "chromium");

async function adopted(name, spec, ...allow) {
  const world = new World({ ".mcp.json": { mcpServers: { [name]: { command: "npx", args: ["-y", spec] } } } });
  expect(await world.cli(["adopt", ".mcp.json", "-y"], { env: REGISTRY_SETTINGS })).toMatchObject({ status: 0 });
  await world.cli(["approve", name, ...allow.map((each) => `--allow=${each}`)]);
  return world;
}

const EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31";
const DOCUMENT = "demo://resource/static/document/features.md";
const CAPABILITIES = { roots: { listChanged: true }, sampling: {}, elicitation: { form: {}, url: {} }, tasks: {} };
const tool = (name, args = {}, more = {}) => ["tools/call", { name, arguments: args, ...more }];
const REQUESTS = [
  ...["ping", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "no/such"].map((each) => [
    each,
  ]),
  ["logging/setLevel", { level: "debug" }],
  tool("echo", { message: "é 😀 \u2028".repeat(50_000) }),
  ...[
    tool("echo"),
    tool("nothing"),
    tool("get-sum", { a: 0.1, b: 1e21 }),
    tool("get-tiny-image"),
    tool("get-roots-list"),
  ],
  tool("get-annotated-message", { messageType: "error", includeImage: true }),
  tool("get-resource-links", { count: 4 }),
  tool("get-resource-reference", { resourceType: "Text", resourceId: 3 }),
  tool("get-structured-content", { location: "Chicago" }),
  tool("gzip-file-as-resource", { name: "a.gz", data: "data:text/plain;base64,aGVsbG8=" }),
  tool("trigger-long-running-operation", { duration: 0.2, steps: 2 }, { _meta: { progressToken: "p" } }),
  tool("trigger-sampling-request", { prompt: "Say hello." }),
  tool("trigger-elicitation-request"),
  tool("trigger-url-elicitation", { url: "http://127.0.0.1/", elicitationId: "e" }),
  ...["demo://resource/session/a.gz", "demo://resource/dynamic/text/1", DOCUMENT, "demo://none"].map((uri) => [
    "resources/read",
    { uri },
  ]),
  ["prompts/get", { name: "args-prompt", arguments: { city: "Oslo" } }],
  ["prompts/get", { name: "resource-prompt", arguments: { resourceType: "Text", resourceId: "2" } }],
  [
    "completion/complete",
    { ref: { type: "ref/prompt", name: "completable-prompt" }, argument: { name: "department", value: "S" } },
  ],
  ["resources/subscribe", { uri: DOCUMENT }],
  tool("toggle-subscriber-updates"),
  tool("toggle-subscriber-updates"),
  ["resources/unsubscribe", { uri: DOCUMENT }],
  ["tasks/list"],
];

/** All that a server answers and sends, without the times of day that it puts in its texts. */
async function transcript(child, root) {
  const client = rawClient(child, {
    "roots/list": { roots: [{ uri: pathToFileURL(root).href, name: "project" }] },
    "sampling/createMessage": { role: "assistant", model: "m", content: { type: "text", text: "Hello." } },
    "elicitation/create": { action: "decline" },
  });
  const answers = [await client.initialize(CAPABILITIES)];
  await client.hears("notifications/message");
  for (const [method, params] of REQUESTS) answers.push(await client.request(method, params));
  await client.hears("notifications/resources/updated");
  const sent = new Set(client.heard.map((each) => JSON.stringify(each)));
  const timeless = (value) => JSON.parse(JSON.stringify(value).replace(/\d+:\d\d:\d\d(?:\s[AP]M)?/g, "TIME"));
  return timeless({ answers, sent: [...sent].map((each) => JSON.parse(each)) });
}

test("the everything server gives the same answers directly and through Skillcell", { timeout: 400_000 }, async () => {
  const world = await adopted("everything", EVERYTHING, "llm", "fs-read");
  const install = ["install", "--prefix", world.user, "--ignore-scripts", "--no-audit", "--no-fund", EVERYTHING];
  execFileSync("npm", install, { env: world.env(REGISTRY_SETTINGS), stdio: "ignore" });
  const main = world.path("../user/node_modules/@modelcontextprotocol/server-everything/dist/index.js");
  const direct = await transcript(
    spawn(process.execPath, [main], { stdio: ["pipe", "pipe", "ignore"] }),
    world.workspace,
  );
  expect(new Set(direct.sent.map(({ method }) => method)).size).toBeGreaterThanOrEqual(7);
  // The second connection gets its first answer from the cache, while the server starts.
  for (const _connection of [1, 2])
    expect(await transcript(world.start(["mcp", "everything"]).child, world.workspace)).toEqual(direct);
});

/** `PAUSE_SECONDS=400` makes the pause longer than any idle sandbox is kept. */
const PAUSE_MS = 1000 * Number(process.env.PAUSE_SECONDS ?? 5);

test("a browser keeps its page through parallel calls and a pause", { timeout: 400_000 + 2 * PAUSE_MS }, async () => {
  const page = "<title>Shop</title><script>window.mark = 1; setInterval(() => fetch('/tick'), 1000)</script>";
  const { origin, requests } = await serve((_request, response) =>
    response.setHeader("content-type", "text/html").end(page),
  );
  const world = await adopted("browser", "@playwright/mcp@0.0.86", `network:${origin}`);
  world.config({ policy: { allowedOrigins: [origin] } });
  async function visit(args, prefix) {
    const client = rawClient(world.start(["mcp", ...args]).child);
    await client.initialize();
    const mark = () =>
      client.text(`${prefix}browser_evaluate`, { function: "() => 'mark ' + ++window.mark + ' ' + document.title" });
    expect(await client.text(`${prefix}browser_navigate`, { url: origin })).toContain("Page Title: Shop");
    const marks = await Promise.all([mark(), mark(), mark()]);
    expect(marks.map((text) => /mark (\d) Shop/.exec(text)?.[1]).sort()).toEqual(["2", "3", "4"]);
    const before = requests.length;
    await sleep(PAUSE_MS);
    // Only a server with a connection of its own works between calls.
    if (args.length > 0) await expect.poll(() => requests.length).toBeGreaterThan(before);
    expect(await mark()).toContain("mark 5 Shop");
    expect(await client.text(`${prefix}browser_tabs`, { action: "new" })).toMatch(/0: .*Shop.*1: /s);
    client.child.stdin.end();
    await client.closed;
  }
  await visit(["browser"], "");
  await visit([], "browser__");
});
