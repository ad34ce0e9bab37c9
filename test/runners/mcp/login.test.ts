import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError, ServerError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import express from "express";
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";
import { connected, relayTo, remoteServer, said, withRemote } from "./support.js";

const env = { BROWSER: `${process.execPath} ${join(import.meta.dirname, "browser.mjs")}` };
const SOON = { timeout: 20_000 };

/** The SDK's demo provider, with refresh tokens that work once. */
class RotatingProvider extends DemoInMemoryAuthProvider {
  issued = [];
  usable = new Set();
  refreshes = 0;
  lifetime = 3600;
  isDown = false;

  async exchangeAuthorizationCode(client, code) {
    return this.#withRefresh(await super.exchangeAuthorizationCode(client, code));
  }

  async exchangeRefreshToken(client, token) {
    if (this.isDown) throw new ServerError(`Cannot look up ${token}`);
    this.refreshes++;
    if (!this.usable.delete(token)) throw new InvalidGrantError(`${token} is used up`);
    await sleep(500);
    const access_token = randomUUID();
    this.tokens.set(access_token, { clientId: client.client_id, scopes: [], expiresAt: Date.now() + 3_600_000 });
    return this.#withRefresh({ access_token, token_type: "bearer" });
  }

  #withRefresh(tokens) {
    const refresh_token = randomUUID();
    this.usable.add(refresh_token);
    this.issued.push(tokens.access_token, refresh_token);
    return { ...tokens, refresh_token, expires_in: this.lifetime };
  }
}

async function listening(server, host) {
  await once(server.listen(0, host), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://${host}:${server.address().port}`;
}

async function protectedServer({ isOlder = false, issuer = undefined } = {}) {
  const [provider, app] = [new RotatingProvider(), express()];
  const issuerUrl = new URL(await listening(createServer(app), "127.0.0.1"));
  app.use(mcpAuthRouter({ provider, issuerUrl }));
  const gate = async (request, response) => {
    if (request.url === "/metadata")
      return response.end(JSON.stringify({ resource: server.url, authorization_servers: [issuer ?? issuerUrl.href] }));
    const token = request.headers.authorization?.slice("Bearer ".length);
    if (provider.tokens.has(token)) return false;
    const challenge = `Bearer resource_metadata="${server.origin}/metadata", scope="read"`;
    return response.writeHead(401, { "www-authenticate": challenge }).end();
  };
  const tools = {
    whoami: ({ request }) => said(request.headers.authorization),
    admin: ({ response }) =>
      void response.writeHead(403, { "www-authenticate": 'Bearer error="insufficient_scope", scope="admin"' }).end(),
  };
  const server = await remoteServer({ isOlder, gate, tools });
  return { ...server, provider };
}

async function loggedIn(options?) {
  const server = await protectedServer(options);
  const world = (await withRemote(server.url)).config({ history: { payloads: "all" } });
  expect(await world.json(["login", "far"], { env })).toMatchObject({ status: 0, pinned: 3, scope: "read" });
  return { server, world, provider: server.provider };
}

const NEEDS_LOGIN = { code: "unauthenticated", hint: expect.stringContaining("`skillcell login far`") };

test.for([false, true])("a token reaches the server, and nothing else shows it (SSE: %s)", async (isOlder) => {
  const { world, provider } = await loggedIn({ isOlder });
  const client = await connected(world);
  expect(await client.text("whoami")).toBe("Bearer <hidden:token>");
  provider.tokens.clear();
  expect(await client.text("whoami")).toBe("Bearer <hidden:token>");
  const run = await world.json(["run", "far:whoami"]);
  expect([run.output, provider.refreshes]).toEqual(["Bearer <hidden:token>", 1]);
  expect(await world.json(["runs", "replay", run.run.id])).toMatchObject({ status: 0, output: run.output });
  client.child.stdin.end();
  await client.closed;
  const files = Object.entries({ ...world.tree(".."), seen: JSON.stringify(client.seen) });
  const holders = files
    .filter(([, text]) => provider.issued.some((token) => text.includes(token)))
    .map(([name]) => name);
  expect(holders).toEqual([expect.stringMatching(/^home\/logins\/\w+\/\w+\.json$/)]);
  expect(statSync(join(world.root, holders[0])).mode & 0o777).toBe(0o600);
});

test("a call names `login`, and a running relay picks a login and a logout up", async () => {
  const world = await withRemote((await protectedServer()).url);
  expect(await world.json(["run", "far"])).toMatchObject({ status: 3, error: NEEDS_LOGIN });
  const client = relayTo(world);
  expect((await client.initialize()).error.message).toContain("skillcell login far");
  await world.cli(["login", "far"], { env });
  await client.initialize();
  expect(await client.text("add")).toBe("1");
  expect(await world.json(["logout", "far"])).toMatchObject({ status: 0, loggedOut: true });
  expect(readdirSync(join(world.home, "logins"))).toEqual([]);
  expect(await client.text("add")).toContain("skillcell login far");
  await world.cli(["login", "far"], { env });
  expect(await client.text("add")).toMatch(/^1\n.*login changed/s);
});

test("a cached result does not outlive a logout", async () => {
  const { url } = await protectedServer();
  const world = new World({ "skills/far/skill.yaml": { mcp: { url, tool: "add" }, cache: "1h" } });
  for (const command of ["approve", "login"]) await world.cli([command, "far"], { env });
  expect([await world.output("far"), await world.output("far")]).toEqual(["1", "1"]);
  await world.cli(["logout", "far"]);
  expect(await world.error("far")).toMatchObject(NEEDS_LOGIN);
});

test("several processes use a refresh token once", async () => {
  const { world, provider } = await loggedIn();
  const clients = await Promise.all([1, 2, 3].map(() => connected(world)));
  for (const client of clients) await client.text("add");
  provider.tokens.clear();
  const answers = await Promise.all([...clients, ...clients].map((client) => client.text("add")));
  expect([answers.sort().join(), provider.refreshes]).toEqual(["2,2,2,3,3,3", 1]);
});

test("a token is renewed before it expires", async () => {
  const { world, provider } = await loggedIn();
  provider.lifetime = 0.001;
  provider.tokens.clear();
  await world.output("far:add");
  const before = provider.refreshes;
  provider.lifetime = 3600;
  expect([await world.output("far:add"), await world.output("far:add"), provider.refreshes]).toEqual([
    "2",
    "3",
    before + 1,
  ]);
});

test("a failure to refresh keeps the login, a refusal asks for a new one, and neither error shows a token", async () => {
  const { world, provider } = await loggedIn();
  provider.tokens.clear();
  provider.isDown = true;
  const down = await world.error("far:add");
  expect(down).toMatchObject({ code: "unavailable", retryable: true });
  expect(JSON.stringify(down)).not.toContain(provider.issued[1]);
  provider.isDown = false;
  expect(await world.output("far:add")).toBe("1");
  provider.tokens.clear();
  provider.usable.clear();
  expect([await world.error("far:add"), await world.error("far:add")]).toMatchObject([NEEDS_LOGIN, NEEDS_LOGIN]);
  expect(provider.refreshes).toBe(2);
});

test("a missing scope is named in the command that asks for it", async () => {
  const { world } = await loggedIn();
  expect((await world.error("far:admin")).hint).toContain("skillcell login far --scope 'read admin'");
  expect((await world.json(["login", "far", "--scope", "read admin"], { env })).scope).toBe("read admin");
});

test("an edited manifest cannot send the token to another URL", async () => {
  const { world, server } = await loggedIn();
  const elsewhere = await serve((_request, response) => response.writeHead(401).end());
  const before = server.requests.length;
  for (const url of [`${elsewhere.origin}/mcp`, `${server.origin}/other`]) {
    world.write({ "skills/far/skill.yaml": { mcp: { url, tools: "all" } } });
    expect((await world.json(["run", "far:add", "--yes"])).error).toMatchObject(NEEDS_LOGIN);
  }
  const later = [...elsewhere.requests, ...server.requests.slice(before)];
  expect(later.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
});

test("the URL is printed, a redirect with another `state` is ignored, and a given client is used again", async () => {
  const { url, provider } = await protectedServer();
  const world = await withRemote(url);
  const free = await serve();
  await once(free.server.close(), "close");
  const redirect = `${free.origin}/callback`;
  await provider.clientsStore.registerClient({ client_id: "mine", client_secret: "hush", redirect_uris: [redirect] });
  const flags = ["--client-id", "mine", "--client-secret-env", "HUSH", "--port", String(free.port), "--no-browser"];
  const { seen, done } = world.start(["login", "far", ...flags], { env: { ...env, HUSH: "hush" } });
  await expect.poll(() => seen.stderr, SOON).toMatch(/^http.*\n/m);
  const shown = new URL(/^http.*/m.exec(seen.stderr)[0]);
  expect(Object.fromEntries(shown.searchParams)).toMatchObject({
    client_id: "mine",
    code_challenge_method: "S256",
    resource: url,
  });
  expect((await fetch(`${redirect}?code=forged&state=wrong`)).status).toBe(400);
  await fetch(shown);
  expect(await done).toMatchObject({ status: 0, stdout: "Logged in to `far`. Pinned its 3 tools.\n" });
  expect((await world.cli(["login", "far"], { env })).status).toBe(0);
  expect([...provider.clientsStore.clients.keys()]).toEqual(["mine"]);
});

test("a login that times out leaves the earlier one", async () => {
  const { world } = await loggedIn();
  expect((await world.json(["login", "far", "--no-browser", "--timeout", "1s"])).error.code).toBe("timeout");
  expect(await world.output("far:add")).toBe("1");
});

// Only Linux has a second loopback address without any setup.
test.runIf(process.platform === "linux")("discovery reaches no private host but the server's own", async () => {
  let connections = 0;
  const origin = await listening(
    createServer().on("connection", () => connections++),
    "127.0.0.2",
  );
  for (const [issuer, reason] of [
    [origin, "does not use HTTPS"],
    [origin.replace("http", "https"), "is not a public address"],
  ]) {
    const world = await withRemote((await protectedServer({ issuer })).url);
    const { error } = await world.json(["login", "far"], { env });
    expect(error).toMatchObject({ code: "permission_denied", message: expect.stringContaining(reason) });
  }
  expect(connections).toBe(0);
});

test("`login` refuses what has no login, a skill with no approval, and bad flags", async () => {
  const { url, requests } = await protectedServer();
  const world = new World({
    "skills/far/skill.yaml": { mcp: { url, tools: "all" } },
    "skills/keyed/skill.yaml": { mcp: { url, tools: "all" }, headers: { authorization: "Bearer <secret:KEY>" } },
    "skills/local/skill.yaml": { mcp: { command: ["node"], tools: "all" } },
  });
  const codeOf = async (...args) => (await world.json(["login", ...args], { env })).error.code;
  expect(await codeOf("far")).toBe("approval_required");
  for (const args of [["keyed"], ["local"], ["far", "--port", "70000"], ["far", "--timeout", "soon"]])
    expect(await codeOf(...args)).toBe("usage");
  expect(requests).toEqual([]);
});

test("`remove` deletes the login", async () => {
  const { url } = await protectedServer();
  const world = new World({
    "../source/far/skill.yaml": { name: "far", version: "1.0.0", mcp: { url, tools: "all" } },
  });
  expect(await world.cli(["add", "../source/far", "-y"])).toMatchObject({ status: 0 });
  expect(await world.cli(["login", "far"], { env })).toMatchObject({ status: 0 });
  expect(await world.cli(["remove", "far"])).toMatchObject({ status: 0, stderr: expect.stringContaining("login") });
  expect(readdirSync(join(world.home, "logins"))).toEqual([]);
});

test("a server in an agent's configuration is adopted, logged in to and served", async () => {
  const { url } = await protectedServer();
  const world = new World({ ".mcp.json": { mcpServers: { far: { type: "http", url } } } });
  const adopted = await world.cli(["adopt", ".mcp.json", "-y"]);
  expect([adopted.status, adopted.stdout + adopted.stderr]).toEqual([
    0,
    expect.stringContaining("skillcell login far"),
  ]);
  expect(await world.json(["login", "far"], { env })).toMatchObject({ status: 0, pinned: 3 });
  const client = await connected(world);
  expect([await client.names(), await client.text("add")]).toEqual([["add", "whoami", "admin"], "1"]);
});

test("`adopt --mcp` writes a manifest for a server that lists nothing before a login", async () => {
  const { url } = await protectedServer();
  const world = new World();
  const adopted = await world.cli(["adopt", "--mcp", url, "--name", "far"]);
  expect([adopted.status, adopted.stdout + adopted.stderr]).toEqual([
    0,
    expect.stringContaining("skillcell login far"),
  ]);
  await world.cli(["approve", "far"]);
  await world.cli(["login", "far"], { env });
  expect(await world.output("far:add")).toBe("1");
});
