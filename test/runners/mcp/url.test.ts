import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { serve } from "../../support/server.js";
import { CHECKOUT } from "../../support/world.js";
import { connected, event, openStream, relayTo, remoteServer, said, withRemote } from "./support.js";

const LOST = "Its state was lost";
const SOON = { timeout: 20_000 };

describe.for([
  ["Streamable HTTP", false, {}],
  ["HTTP with SSE", true, { transport: "sse" }],
  ["HTTP with SSE, as the fallback", true, {}],
])("%s", ([, isOlder, mcp]) => {
  test("one session serves a connection's concurrent calls, which are recorded with their requests", async () => {
    const server = await remoteServer({ isOlder });
    const world = await withRemote(server.url, { mcp });
    const client = await connected(world);
    expect((await Promise.all([1, 2, 3].map(() => client.text("add")))).sort()).toEqual(["1", "2", "3"]);
    const [session] = server.sessions.values();
    await expect.poll(() => session.stream, SOON).toBeDefined();
    session.stream.write(event({ method: "notifications/message", params: { level: "info", data: "hello" } }));
    await client.hears("notifications/message");
    expect(server.requests.at(-1).headers["mcp-protocol-version"]).toBe("2025-11-25");
    client.child.stdin.end();
    expect(await client.closed).toBe(0);
    expect(server.sent().includes("DELETE")).toBe(!isOlder);
    const { stdout } = await world.cli(["runs", "list", "--json", "--skill", "far:add"]);
    const [{ id }] = JSON.parse(stdout).runs;
    expect((await world.cli(["runs", "show", id])).stdout).toContain(server.origin);
  });

  test("a session that has ended is replaced, and the next answer says so once", async () => {
    const server = await remoteServer({ isOlder });
    const client = await connected(await withRemote(server.url, { mcp }));
    expect(await client.text("add")).toBe("1");
    server.sessions.clear();
    const answers = (await Promise.all([client.text("add"), client.text("add")])).sort();
    expect(answers.map((text) => text[0])).toEqual(["1", "2"]);
    expect(answers.filter((text) => text.includes(LOST))).toHaveLength(1);
    expect(await client.text("add")).toBe("3");
  });

  test("a stream that ends with no answer fails the call at once, and the call is not sent again", async () => {
    const drop = ({ session, response }) => {
      if (!isOlder) openStream(response);
      (isOlder ? session.stream : response).end();
    };
    const server = await remoteServer({ isOlder, tools: { drop } });
    const client = await connected(await withRemote(server.url, { mcp }));
    const text = await client.text("drop");
    expect(text).toContain("before it had answered");
    expect(text.includes(LOST)).toBe(isOlder);
    expect(server.sent().filter((method) => method === "tools/call")).toHaveLength(1);
    expect(await client.text("add")).toBe("1");
  });

  test("the limits on time and output hold, and the server is told of a call that was given up", async () => {
    const server = await remoteServer({
      isOlder,
      tools: { hang: () => undefined, big: () => said("x".repeat(200_000)) },
    });
    const client = await connected(await withRemote(server.url, { mcp, limits: { timeout: "3s", output: "100KB" } }));
    expect(await client.text("hang")).toContain("timeout");
    await expect.poll(server.sent, SOON).toContain("notifications/cancelled");
    expect(await client.text("big")).toContain("resource_exhausted");
    expect(await client.text("add")).toMatch(/^1/);
  });

  test("actions share a session for each caller, and `run` has one of its own, and both replay", async () => {
    const server = await remoteServer({ isOlder });
    const world = (await withRemote(server.url, { mcp })).config({ history: { payloads: "all" } });
    await world.output("far");
    expect([await world.output("far:add"), await world.output("far:add")]).toEqual(["1", "2"]);
    expect(await world.output("far:add", {}, { caller: "other" })).toBe("1");
    const [kept, alone] = [await world.run("far:add"), await world.json(["run", "far:add"])];
    expect([kept.output, alone.output]).toEqual(["3", "1"]);
    server.sessions.clear();
    expect(await world.run("far:add")).toMatchObject({
      output: "1",
      run: { restarted: expect.stringContaining(LOST) },
    });
    const before = server.requests.length;
    for (const { run, output } of [alone, kept])
      expect(await world.json(["runs", "replay", run.id])).toMatchObject({ status: 0, output });
    expect(server.requests).toHaveLength(before);
  });
});

test("the combined `skillcell mcp` keeps a session, and ends it with the connection", async () => {
  const server = await remoteServer();
  const world = await withRemote(server.url);
  await world.cli(["run", "far"]);
  const client = await connected(world, { args: [] });
  expect([await client.text("far__add"), await client.text("far__add")]).toEqual(["1", "2"]);
  client.child.stdin.end();
  await client.closed;
  expect(server.sessions.size).toBe(0);
});

test("an open session does not keep a program that uses the API running", async () => {
  const server = await remoteServer({ isOlder: true });
  const world = await withRemote(server.url, { mcp: { tools: undefined, tool: "add" } });
  const code = `const { createRuntime } = await import("${pathToFileURL(join(CHECKOUT, "dist/index.js"))}");
    console.log((await (await createRuntime()).run("far")).output);`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", code], {
    cwd: world.workspace,
    env: world.env(),
  });
  const [output, [status]] = await Promise.all([child.stdout.toArray(), once(child, "close")]);
  expect([output.join(""), status]).toEqual(["1\n", 0]);
});

test("a changed grant makes a new session, and a revoked approval ends the old one", async () => {
  const server = await remoteServer();
  const world = await withRemote(server.url);
  const client = await connected(world);
  await client.text("add");
  await world.cli(["approve", "far", "--allow", "llm"]);
  expect(await client.text("add")).toMatch(/^1\n.*permissions changed/s);
  await expect.poll(() => server.sessions.size, SOON).toBe(1);
  await world.cli(["approve", "far", "--revoke"]);
  expect(await client.text("add")).toContain("approval_required");
  await expect.poll(() => server.sessions.size, SOON).toBe(0);
});

test("a redirect passes the grant, on the notification stream too", async () => {
  const elsewhere = await serve();
  const away = (response) => void response.writeHead(307, { location: elsewhere.origin }).end();
  const gate = ({ method }, response) => method === "GET" && !away(response);
  const server = await remoteServer({ gate, tools: { away: ({ response }) => away(response) } });
  const client = await connected(await withRemote(server.url));
  expect(await client.text("away")).toContain("permission_denied");
  await expect.poll(server.sent, SOON).toContain("GET");
  expect(await client.text("add")).toBe("1");
  expect(elsewhere.requests).toEqual([]);
});

test("secrets and variables are filled into headers, for the server's origin only, and are in no record", async () => {
  const elsewhere = await serve((_request, response) => response.writeHead(500).end());
  const away = ({ response }) => void response.writeHead(307, { location: elsewhere.origin }).end();
  const server = await remoteServer({ tools: { away } });
  const headers = { "X-Key": "key {{ env.FAR_KEY }}", "X-Secret": "<secret:FAR>", "X-Plain": "plain" };
  const world = await withRemote(server.url, { headers, permissions: [`network:${elsewhere.origin}`] });
  world.config({ secrets: { FAR: { env: "FAR_SECRET", origins: [server.origin] } }, history: { payloads: "all" } });
  const env = { FAR_KEY: "value-of-key", FAR_SECRET: "value-of-secret" };
  const client = await connected(world, { env });
  expect(await client.text("away")).toContain("status 500");
  expect((await world.json(["run", "far:away"], { env })).error.message).toContain("status 500");
  const seen = ({ requests }) =>
    new Set(requests.map(({ headers }) => [headers["x-key"], headers["x-secret"], headers["x-plain"]].join()));
  expect(seen(server)).toEqual(new Set(["key value-of-key,value-of-secret,plain"]));
  expect([seen(elsewhere), elsewhere.requests.length]).toEqual([new Set([",,plain"]), 2]);
  expect(JSON.stringify(world.tree("../home"))).not.toContain("value-of-");
});

test("an answer is resumed by its event id, and a resumption with no answer fails the call", async () => {
  const poll = ({ id, params, response }) => {
    openStream(response);
    response.end(`id: ${params.arguments.answers ? id : "never"}\nretry: 10\ndata: \n\n`);
  };
  const gate = ({ headers: { "last-event-id": id } }, response) =>
    id &&
    openStream(response) !== undefined &&
    response.end(id === "never" ? "" : event({ id: Number(id), result: said("late") }));
  const client = await connected(await withRemote((await remoteServer({ gate, tools: { poll } })).url));
  expect(await client.text("poll", { answers: true })).toBe("late");
  expect(await client.text("poll")).toContain("before it had answered");
});

test("no number is rounded, in either direction", async () => {
  const big = ({ id, response }) => {
    openStream(response);
    response.end(
      `data: {"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":{"n":12345678901234567891}}}\n\n`,
    );
  };
  const server = await remoteServer({ tools: { big } });
  const client = await connected(await withRemote(server.url));
  client.child.stdin.write(
    `{"jsonrpc":"2.0","id":77,"method":"tools/call","params":{"name":"big","arguments":{"n":98765432109876543211}}}\n`,
  );
  await expect.poll(() => client.lines.join(), SOON).toContain("12345678901234567891");
  expect(server.requests.at(-1).body).toContain("98765432109876543211");
});

const _meta = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientInfo": { name: "test", version: "1" },
  "io.modelcontextprotocol/clientCapabilities": {},
};

test("a request of the 2026-07-28 revision gets its headers, in which no argument is taken for a placeholder", async () => {
  const properties = { region: { type: "string", "x-mcp-header": "Region" } };
  const server = await serve((_request, response, body) => {
    const { id, method } = JSON.parse(body);
    const result =
      method === "tools/list" ? { tools: [{ name: "a", inputSchema: { type: "object", properties } }] } : said("");
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  const client = relayTo(await withRemote(server.origin, { permissions: ["env:HOME"] }));
  const base64 = (text) => `=?base64?${Buffer.from(text).toString("base64")}?=`;
  for (const [region, sent] of [
    ["north", "north"],
    ["Zürich", base64("Zürich")],
    ["{{ env.HOME }}", base64("{{ env.HOME }}")],
  ]) {
    await client.request("tools/call", { name: "a", arguments: { region }, _meta });
    expect(server.requests.at(-1).headers).toMatchObject({
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": "tools/call",
      "mcp-name": "a",
      "mcp-param-region": sent,
    });
  }
});

test("a client of the 2026-07-28 revision is told that an older server has no discovery, and can go on", async () => {
  const client = relayTo(await withRemote((await remoteServer({ isOlder: true })).url));
  expect((await client.request("server/discover", { _meta })).error.code).toBe(-32601);
  await client.initialize();
  expect(await client.text("add")).toBe("1");
});
