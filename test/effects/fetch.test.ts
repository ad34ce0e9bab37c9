import { execFileSync } from "node:child_process";
import { createServer } from "node:https";
import { connect } from "node:net";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Scrubber } from "../../src/effects/net/scrubber.js";
import { needs, REAL } from "../support/processes.js";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";

const FETCH = `
  const response = await fetch(input.url, input.init);
  return { status: response.status, url: response.url, redirected: response.redirected, headers: Object.fromEntries(response.headers), text: await response.text() };`;
const allowing = (...servers) => ({ yes: true, allow: servers.map(({ origin }) => `network:${origin}`) });

test("a request and its response cross whole, and the host header stays true", async () => {
  const text = "好".repeat(200_000);
  const server = await serve((_request, response) =>
    response.writeHead(201, { "content-encoding": "gzip", "x-a": "1" }).end(gzipSync(text)),
  );
  const init = { method: "PUT", body: text, headers: { "x-b": "2", host: "other.example" } };
  expect(await new World().skill("a", FETCH).output("a", { url: server.origin, init }, allowing(server))).toMatchObject(
    { status: 201, headers: { "x-a": "1" }, text },
  );
  expect(server.requests).toMatchObject([
    { method: "PUT", body: text, headers: { "x-b": "2", host: `127.0.0.1:${server.port}` } },
  ]);
});

test("a redirect follows the standard, and credentials stay with their origin", async () => {
  const second = await serve();
  const first = await serve((request, response) =>
    response.writeHead(+request.url.slice(1), { location: `${second.origin}/to` }).end(),
  );
  const world = new World().skill("a", FETCH);
  const send = (status, redirect?) =>
    world.output(
      "a",
      {
        url: `${first.origin}/${status}`,
        init: { method: "POST", body: "b", headers: { authorization: "x" }, redirect },
      },
      allowing(first, second),
    );
  expect(await send(303)).toMatchObject({ url: `${second.origin}/to`, redirected: true, text: "ok" });
  await send(307);
  expect((await send(302, "manual")).status).toBe(302);
  expect(second.requests.map(({ method, body, headers }) => [method, body, headers.authorization])).toEqual([
    ["GET", "", undefined],
    ["POST", "b", undefined],
  ]);
});

test("a `Location` is read as UTF-8, and a malformed one is the server's error", async () => {
  const locations = { "/utf8": Buffer.from("/é/好").toString("latin1"), "/latin": "/\xe9", "/bad": "http://[" };
  const server = await serve(({ url }, response) =>
    url in locations ? response.writeHead(302, { location: locations[url] }).end() : response.end(url),
  );
  const world = new World().skill("a", FETCH);
  const run = (path) => world.run("a", { url: server.origin + path }, allowing(server));
  expect((await run("/utf8")).output.text).toBe(encodeURI("/é/好"));
  expect((await run("/latin")).output.text).toBe("/%E9");
  expect((await run("/bad")).error).toMatchObject({
    code: "unavailable",
    message: `\`${server.origin}\` redirects to \`http://[\`, which is not a URL.`,
  });
});

test("a dead server, another scheme and the skill's own signal each give their error", async () => {
  const [dead, slow] = [await serve(), await serve(() => undefined)];
  dead.server.close();
  const world = new World()
    .skill("a", FETCH)
    .skill("b", "return fetch(input.url, { signal: AbortSignal.timeout(100) }).catch((error) => error.name)");
  expect(await world.error("a", { url: dead.origin }, allowing(dead))).toMatchObject({
    code: "unavailable",
    retryable: true,
  });
  expect((await world.error("a", { url: "file:///etc/hostname" }, allowing(dead))).code).toBe("permission_denied");
  expect(await world.output("b", { url: slow.origin }, allowing(slow))).toBe("TimeoutError");
});

test("a secret goes only to its origins, and never reaches the skill", async () => {
  const other = await serve();
  const own = await serve((request, response) => {
    const seen = request.headers["x-key"];
    if (request.url === "/away") return response.writeHead(302, { location: other.origin }).end();
    response.writeHead(200, { "x-seen": seen }).write(seen.slice(0, 12));
    setTimeout(() => response.end(seen.slice(12)), 30);
  });
  vi.stubEnv("THE_TOKEN", "planted-value");
  onTestFinished(() => vi.unstubAllEnvs());
  const code = `input.init = { headers: { "x-key": "Bearer " + context.secret(input.name ?? "TOKEN") } }; ${FETCH}`;
  const world = new World()
    .config({ secrets: { TOKEN: { env: "THE_TOKEN", origins: [own.origin] } } })
    .skill("a", code, { permissions: ["secret:TOKEN", "secret:UNSET"] });
  const run = (input) => world.run("a", input, allowing(own, other));
  expect((await run({ url: own.origin })).output).toMatchObject({
    text: "Bearer <secret:TOKEN>",
    headers: { "x-seen": "Bearer <secret:TOKEN>" },
  });
  expect(own.requests[0].headers["x-key"]).toBe("Bearer planted-value");
  expect((await run({ url: other.origin })).error.code).toBe("permission_denied");
  expect((await run({ url: own.origin, name: "OTHER" })).error.code).toBe("permission_denied");
  expect((await run({ url: own.origin, name: "UNSET" })).error.code).toBe("requirement_missing");
  await run({ url: `${own.origin}/away` });
  expect(other.requests.map(({ headers }) => headers["x-key"])).toEqual([undefined]);
});

test("a value is scrubbed wherever the chunks are cut", () => {
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom("abab-key", "ab", "a", "-key", "x")),
      fc.integer({ min: 1, max: 9 }),
      (parts, size) => {
        const text = parts.join("");
        const scrubber = new Scrubber([["abab-key", "*"]]);
        const chunks = (text.match(new RegExp(`.{1,${size}}`, "g")) ?? []).map((piece) =>
          scrubber.chunk(Buffer.from(piece)),
        );
        expect(Buffer.concat([...chunks, scrubber.end()]).toString()).toBe(text.replaceAll("abab-key", "*"));
      },
    ),
  );
});

test("proxies, their exceptions and extra certificates are honoured", REAL, async (context) => {
  needs(context, "openssl", ["version"]);
  const world = new World().skill("a", FETCH, {
    permissions: ["network:https://127.0.0.1:*", "network:http://127.0.0.1:*"],
  });
  const request =
    "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert";
  execFileSync("openssl", request.split(" "), { cwd: world.workspace, stdio: "ignore" });
  const secure = await serve(undefined, (handle) =>
    createServer({ key: world.read("key"), cert: world.read("cert") }, handle),
  );
  const plain = await serve();
  const proxy = await serve((_request, response) => response.end("proxied"));
  const tunnels = [];
  proxy.server.on("connect", ({ url }, client) => {
    tunnels.push(url);
    const upstream = connect(
      secure.port,
      "127.0.0.1",
      () => client.write("HTTP/1.1 200 OK\r\n\r\n") && client.pipe(upstream).pipe(client),
    );
    for (const socket of [client, upstream]) socket.on("error", () => socket.destroy());
  });
  const url = `https://127.0.0.1:${secure.port}`;
  const get = (target, env) => world.json(["run", "a", "--yes", "--url", target], { env });
  const trusting = { NODE_EXTRA_CA_CERTS: world.path("cert"), HTTPS_PROXY: proxy.origin };
  expect((await get(url, {})).error.hint).toContain("NODE_EXTRA_CA_CERTS");
  expect([(await get(url, { ...trusting, NO_PROXY: "127.0.0.1" })).output.text, tunnels]).toEqual(["ok", []]);
  expect([(await get(url, trusting)).output.text, tunnels]).toEqual(["ok", [`127.0.0.1:${secure.port}`]]);
  expect((await get(plain.origin, { HTTP_PROXY: proxy.origin })).output.text).toBe("proxied");
});

test("`dns` needs its permission, and a name that is granted is dialled at its checked address", async () => {
  const { port } = await serve();
  const world = new World().skill("a", "return context.dns.resolve('localhost')").skill("b", FETCH);
  expect((await world.error("a")).code).toBe("permission_denied");
  expect(await world.output("a", {}, { allow: ["dns"] })).toContain("127.0.0.1");
  const origin = `http://localhost:${port}`;
  expect((await world.output("b", { url: origin }, allowing({ origin }))).text).toBe("ok");
});

test("a dry run lists each effect, and causes none", async () => {
  const server = await serve();
  const code = `
    await context.fs.writeFile("new.txt", await context.fs.readFile("old.txt"));
    await context.fs.remove("old.txt");
    await context.cache.set("k", 1);
    return (await fetch(input.url, { method: "POST", body: "four" })).json();`;
  const world = new World({ "old.txt": "old" }).skill("a", code, {
    permissions: ["fs-write", `network:${server.origin}`],
  });
  const before = world.tree();
  const { effects } = await world.json(["run", "a", "--yes", "--dry-run", "--url", server.origin]);
  expect(effects).toEqual([
    { skill: "a", type: "fs.write", target: "new.txt", bytes: 3 },
    { skill: "a", type: "fs.remove", target: "old.txt" },
    { skill: "a", type: "cache.set", target: "k" },
    { skill: "a", type: "fetch", target: `${server.origin}/`, method: "POST", bytes: 4 },
  ]);
  expect((await world.cli(["run", "a", "--yes", "--dry-run", "--url", server.origin])).stderr).toContain(
    `POST ${server.origin}/`,
  );
  expect([world.tree(), server.requests]).toEqual([before, []]);
});
