import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { Validator } from "@seriousme/openapi-schema-validator";
import { expect, test } from "vitest";
import { needs, REAL } from "../../support/processes.js";
import { World } from "../../support/world.js";
import { OPERATOR, SLEEP, served, until } from "../support.js";

const TEXT = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
const echoing = () =>
  new World()
    .skill("echo", "return input")
    .skill("typed", "return input", { input: TEXT, output: TEXT })
    .skill("sleep", SLEEP);

test(
  "curl calls by JSON-RPC and at an execute route, over TLS, with the token that the link gives",
  REAL,
  async (context) => {
    for (const program of ["curl", "openssl"]) needs(context, program);
    const world = new World({ "a.txt": "héllo" });
    const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
    execFileSync(
      "openssl",
      ["req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "k.pem", "-out", "c.pem", ...subject],
      { cwd: world.workspace, stdio: "ignore" },
    );
    const { url, link } = await served(world, ["--tls-cert", "c.pem", "--tls-key", "k.pem"], { SKILLCELL_TOKEN: "" });
    const [, token] = link.split("/#token=");
    const curl = (path, body) =>
      JSON.parse(
        execFileSync(
          "curl",
          ["-q", "-s", "--cacert", world.path("c.pem"), "-H", `Authorization: Bearer ${token}`, "-d", "@-", url + path],
          { input: JSON.stringify(body) },
        ),
      );
    expect(curl("/", { jsonrpc: "2.0", id: 1, method: "file_system_read", params: { path: "a.txt" } })).toMatchObject({
      id: 1,
      result: { content: "héllo" },
    });
    const diff_output = `diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -0,0 +1,400000 @@\n${"+line\n".repeat(400000)}`;
    expect(curl("/skills/git-diff-analyzer/execute", { diff_output }).output.summary.added_lines).toBe(400000);
  },
);

test("a request without a token, from a foreign host or origin, or for a path gets nothing", async () => {
  const world = echoing().config({
    server: {
      allowedHosts: ["https://Skills.example.com:8443/", "*.bücher.example"],
      cors_origin: "https://App.example.com/",
    },
  });
  const { ask, execute, url } = await served(world);
  for (const path of ["/skills", "/runs", "/stats", "/metrics", "/openapi.json", "/mcp"])
    for (const token of ["", "wrong"]) expect((await ask(path, { token })).body.error.code).toBe("unauthenticated");
  expect((await execute("echo", {}, { token: "" })).status).toBe(401);
  for (const path of ["/healthz", "/healthz/"]) expect((await ask(path, { token: "" })).status).toBe(200);
  const withHost = async (host) =>
    (
      await once(request(`${url}/skills`, { headers: { host, authorization: `Bearer ${OPERATOR}` } }).end(), "response")
    )[0].resume().statusCode;
  const hosts = [
    "evil.example",
    "localhost.evil.example",
    "127.0.0.1.evil.example:80",
    "LOCALHOST:9",
    "skills.example.com",
    "a.xn--bcher-kva.example",
  ];
  expect(await Promise.all(hosts.map(withHost))).toEqual([403, 403, 403, 200, 200, 200]);
  const from = (origin, more) => execute("echo", {}, { headers: { origin, ...more } });
  for (const origin of ["https://evil.example", "null", "http://127.0.0.1:1"])
    expect((await from(origin)).status).toBe(403);
  expect((await from(url)).status).toBe(200);
  expect((await from("https://app.example.com")).headers.get("access-control-allow-origin")).toBe(
    "https://app.example.com",
  );
  const headers = {
    origin: "https://app.example.com",
    "access-control-request-method": "POST",
    "access-control-request-headers": "authorization",
  };
  expect(
    (await ask("/rpc", { method: "OPTIONS", token: "", headers })).headers.get("access-control-allow-headers"),
  ).toBe("authorization");
  for (const path of ["./skills/echo", world.path("skills/echo")]) {
    expect((await execute(encodeURIComponent(path))).status).toBe(404);
    expect((await ask(`/skills/${encodeURIComponent(path)}`)).status).toBe(404);
    expect((await ask("/rpc", { body: { jsonrpc: "2.0", id: 1, method: path } })).body.error.code).toBe(-32601);
  }
});

test("a server that would be open to others does not start", async () => {
  const world = new World();
  const start = async (...flags) => (await world.json(["serve", ...flags])).error.message;
  expect(await start("--no-auth", "--host", "0.0.0.0")).toMatch(/loopback only/);
  expect(await start("--tls-cert", "missing.pem")).toMatch(/does not exist/);
  const open = await served(world, ["--no-auth"]);
  expect((await open.ask("/skills", { token: "" })).status).toBe(200);
  expect(await start("--port", new URL(open.url).port)).toMatch(/another program does/);
  world.config({ server: { corsOrigins: ["*"] } });
  expect(await start("--no-auth")).toMatch(/any web page/);
  for (const host of ["*", "a.example, b.example"]) {
    world.config({ server: { allowedHosts: [host] } });
    expect(await start()).toMatch(/is not a host name/);
  }
});

test("JSON-RPC has batches, notifications and the standard codes", async () => {
  const world = echoing().skill("fail", "throw Object.assign(new Error('no'), { type: 'mine' })");
  const { ask } = await served(world);
  const rpc = async (body) => (await ask("/rpc", { body })).body;
  const call = (id, method, params) => ({ jsonrpc: "2.0", id, method, params });
  const replies = await rpc([
    call(0, "echo", [1]),
    call(undefined, "echo"),
    call("b", "none"),
    call(null, "typed"),
    call(4, "fail"),
    7,
    { id: 6, method: "echo" },
    call(7, "echo", "x"),
    call(8, "tools/list"),
  ]);
  expect(replies.map(({ id, result, error }) => [id, result ?? error.code])).toEqual([
    [0, [1]],
    ["b", -32601],
    [null, -32602],
    [4, -32000],
    [null, -32600],
    [6, -32600],
    [7, -32600],
    [8, -32601],
  ]);
  expect(replies[3].error).toMatchObject({
    message: "no",
    data: { code: "skill_failed", details: { type: "mine" }, run: { skill: "fail" } },
  });
  for (const [body, code] of [
    ["{", -32700],
    ["", -32700],
    [[], -32600],
    [Array(101).fill(call(1, "echo")), -32600],
  ])
    expect(await rpc(body)).toMatchObject({ jsonrpc: "2.0", id: null, error: { code } });
  for (const body of [call(undefined, "none"), [call(undefined, "echo")]])
    expect(await ask("/", { body })).toMatchObject({ status: 204, text: "" });
  expect((await ask("/runs?skill=echo")).body.runs).toHaveLength(3);
});

test("a body as people send it works, and one past a limit is refused", async () => {
  const world = echoing().skill("write", "await context.fs.writeFile('x', '1')", { permissions: ["fs-write"] });
  world.config({ server: { maxBodySize: "1MB", requestTimeout: "1s" } });
  await world.cli(["approve", "write", "--yes"]);
  const { ask, execute, url } = await served(world);
  expect([(await execute("echo", '\uFEFF{"a":1}\r\n')).body.output, (await execute("echo", "")).body.output]).toEqual([
    { a: 1 },
    {},
  ]);
  for (const [body, words] of [
    ["{a}", /not JSON/],
    [Uint8Array.of(34, 255, 34), /not UTF-8/],
    ["[".repeat(500000), /128 deep/],
    ["[12345678901234567890]", /digits/],
  ])
    expect(await execute("echo", body)).toMatchObject({
      status: 400,
      body: { error: { code: "invalid_input", message: expect.stringMatching(words) } },
    });
  expect((await execute("echo", ["[".repeat(500)])).status).toBe(200);
  expect((await execute("echo", { text: "x".repeat(1.1e6) })).status).toBe(413);
  const routes = ["/", "/rpc", "/mcp", "/runs/last/confirm", "/runs/last/replay", "/runs/last/cancel"];
  for (const path of [
    "/skills/write/execute?dryrun=true",
    "/skills/write/execute?dryRun=false&dryRun=true",
    ...routes.map((route) => `${route}?dryRun=true`),
  ])
    expect(await ask(path, { body: { jsonrpc: "2.0", id: 1, method: "write" } })).toMatchObject({
      status: 400,
      text: expect.stringMatching(/`dryrun` is/i),
    });
  for (const path of ["/runs?skil=echo", "/stats?top=maybe"]) expect((await ask(path)).body.error.code).toBe("usage");
  expect((await ask("/runs/last/replay", { body: { curent: true } })).body.error.code).toBe("usage");
  expect((await ask("/skills/write/execute?dryRun=true", { body: {} })).body.effects).toMatchObject([
    { type: "fs.write" },
  ]);
  expect(world.tree()).not.toHaveProperty("x");
  const slow = connect(new URL(url).port, "127.0.0.1");
  slow.write(
    `POST /rpc HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${OPERATOR}\r\ncontent-length: 99\r\n\r\n{`,
  );
  expect(Buffer.concat(await slow.toArray()).toString()).toMatch(/^(?:HTTP\/1.1 408|$)/);
  expect((await execute("sleep", { ms: 2200 })).status).toBe(200);
});

test("a full queue answers 503, a client that leaves cancels its call, and SIGTERM drains", async () => {
  const world = echoing();
  const { ask, execute, child, done } = await served(world, ["--concurrency", "1", "--queue", "1"]);
  const inFlight = (count) =>
    until(async () => expect((await ask("/metrics")).text).toContain(`skillcell_calls_in_flight ${count}`));
  const controller = new AbortController();
  const left = Promise.allSettled([1, 2].map(() => execute("sleep", {}, { signal: controller.signal })));
  await inFlight(2);
  const refused = await execute("echo");
  expect([refused.status, refused.headers.get("retry-after"), refused.body.error.retryable]).toEqual([503, "1", true]);
  controller.abort();
  await left;
  await until(async () =>
    expect((await ask("/runs")).body.runs.map(({ code }) => code)).toEqual(["cancelled", "cancelled"]),
  );
  const last = execute("sleep", { ms: 1000 });
  await inFlight(1);
  child.kill("SIGTERM");
  expect((await last).body.output).toEqual({ slept: true });
  expect((await done).status).toBe(0);
  expect((await world.json(["runs", "list"])).runs[0].status).toBe("ok");
});

test("the OpenAPI document is valid, with one typed operation for each entry point", async () => {
  const tree = {
    $schema: "http://json-schema.org/draft-07/schema#",
    definitions: { n: { type: "number" } },
    properties: { n: { $ref: "#/definitions/n" }, more: { $ref: "#" } },
  };
  const { ask } = await served(echoing().skill("树", "return 1", { actions: { grow: { input: tree } } }));
  const { body: document } = await ask("/openapi.json");
  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
  expect(document.components.schemas["typed.output"]).toEqual(TEXT);
  const path = Object.keys(document.paths).find((each) => each.includes(":grow"));
  const { operationId } = document.paths[path].post;
  expect(document.components.schemas[`${operationId}.input`].properties.n.$ref).toBe(
    `#/components/schemas/${operationId}.input/$defs/n`,
  );
  expect((await ask(path, { body: { more: { n: "x" } } })).status).toBe(400);
  expect((await ask("/skills/typed")).body).toMatchObject({ input: TEXT, approval: { state: "not needed" } });
});

test("a listed origin can read refusals and event streams, and a request with no origin gets no CORS headers", async () => {
  const origin = "https://app.example.com";
  const { ask, execute } = await served(echoing().config({ server: { corsOrigins: [origin] } }));
  const refused = await execute("echo", {}, { token: "", headers: { origin } });
  const streamed = await execute("echo", { n: 1 }, { headers: { origin, accept: "text/event-stream" } });
  expect([refused.status, streamed.status]).toEqual([401, 200]);
  for (const { headers } of [refused, streamed]) {
    expect(headers.get("access-control-allow-origin")).toBe(origin);
    expect(headers.get("access-control-expose-headers")).toContain("retry-after");
    expect(headers.get("vary")).toMatch(/origin/i);
  }
  expect(streamed.headers.get("cache-control")).toBe("no-store");
  expect(streamed.text).toMatch(/event: result\ndata: \{"ok":true,"output":\{"n":1\}.*\n\n$/);
  const preflight = { origin: "https://other.example", "access-control-request-method": "POST" };
  const unlisted = await ask("/rpc", { method: "OPTIONS", token: "", headers: preflight });
  expect(unlisted.status).toBe(403);
  for (const { headers } of [unlisted, await execute("echo")])
    expect([...headers.keys()].filter((name) => name.startsWith("access-control-"))).toEqual([]);
});

test("an HTTP/1.0 client, such as a proxy, gets an event stream that is not chunked", async () => {
  const { url } = await served(echoing());
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  const headers = `Host: localhost\r\nAuthorization: Bearer ${OPERATOR}\r\nAccept: text/event-stream`;
  socket.write(`POST /skills/echo/execute HTTP/1.0\r\n${headers}\r\n\r\n`);
  const [head, body] = Buffer.concat(await socket.toArray())
    .toString()
    .split("\r\n\r\n");
  expect(head).not.toMatch(/chunked/i);
  expect(body).toMatch(/^event: usage\n.*event: result\n/s);
});

test("a client that reads events slowly misses some, and still gets the result", async () => {
  const code = "for (let n = 0; n < 50000; n++) context.progress(n, n, 'x'.repeat(500)); return 7";
  const { url, ask } = await served(new World().skill("flood", code));
  const headers = { authorization: `Bearer ${OPERATOR}`, accept: "text/event-stream" };
  const [response] = await once(request(`${url}/skills/flood/execute`, { method: "POST", headers }).end(), "response");
  await until(async () => expect((await ask("/runs?status=ok")).body.runs).toHaveLength(1));
  const text = Buffer.concat(await response.toArray()).toString();
  expect(text.match(/^event: progress$/gm).length).toBeLessThan(50000);
  expect(text.slice(-1000)).toMatch(/event: result\ndata: \{"ok":true,"output":7/);
});
