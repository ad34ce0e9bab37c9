import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serve } from "../../support/server.js";
import { CHECKOUT, World } from "../../support/world.js";
import { wat } from "./build.js";
import { data, ECHO, handler, worldWith } from "./modules.js";

/** A skill that hands its input to one of Skillcell's imports, and gives the answer. */
async function relay(name, permissions = []) {
  const declared = `(import "skillcell" "${name}" (func $ask (param i32 i32) (result i32)))`;
  const world = await worldWith(handler("(call $ask (local.get $at) (local.get $length))", declared), { permissions });
  return { world, ask: (request) => world.output("a", request, { yes: true }) };
}

const refused = (code) => ({ ok: false, error: { code } });

test.for([
  ["https://example.com/", { status: 0, output: { url: "https://example.com/" } }],
  ["not a url", { status: 2, error: { code: "invalid_input" } }],
])("the sample, with --url %s", async ([url, expected]) => {
  const world = new World();
  cpSync(join(CHECKOUT, "test/samples/wasm-manifest"), world.path("wasm-manifest"), { recursive: true });
  world.write({ "wasm-manifest/index.wasm": await wat(world.read("wasm-manifest/index.wat")) });
  expect(await world.json(["run", "./wasm-manifest", "--url", url])).toMatchObject(expected);
});

test.for(["alloc", "allocate", "malloc"])("the allocator may be named `%s`", async (name) => {
  const input = { text: "好\0".repeat(100_000) };
  expect(await (await worldWith(handler(ECHO, "", name))).output("a", input)).toEqual(input);
});

test("each call has a new instance, which is set up first", async () => {
  const more = `${data(8, "0")}
    (func $count (i32.store8 (i32.const 8) (i32.add (i32.load8_u (i32.const 8)) (i32.const 1))))
    (start $count) (export "_initialize" (func $count))`;
  const world = await worldWith(handler("(call $count) (i32.const 8)", more));
  expect([await world.output("a"), await world.output("a")]).toEqual([3, 3]);
});

test.for([
  ["(i32.const -1)", "outside its memory"],
  ["(i32.store8 (i32.const 131071) (i32.const 49)) (i32.const 131071)", "no zero byte"],
])("a bad answer fails: %s", async ([body, message]) => {
  const error = await (await worldWith(handler(body))).error("a");
  expect(error).toMatchObject({ code: "skill_failed", message: expect.stringContaining(message) });
});

test("`http_request` sends a method, headers and a body to a granted origin alone", async () => {
  const other = await serve();
  const server = await serve((_request, response) => response.writeHead(201, { "x-seen": "yes" }).end("好"));
  const { ask } = await relay("http_request", [`network:${server.origin}`]);
  expect(await ask({ url: `${server.origin}/a`, method: "PUT", headers: { "x-a": "1" }, body: "é" })).toMatchObject({
    ok: true,
    value: { status: 201, headers: { "x-seen": "yes" }, body: "好" },
  });
  expect(server.requests).toMatchObject([{ method: "PUT", url: "/a", headers: { "x-a": "1" }, body: "é" }]);
  expect((await ask({ url: server.origin, responseEncoding: "base64" })).value.body).toBe("5aW9");
  expect(await ask({ url: other.origin })).toMatchObject(refused("permission_denied"));
  expect(await ask({ url: 1 })).toMatchObject(refused("invalid_input"));
  expect(other.requests).toEqual([]);
});

test("`dns_resolve` needs `dns`", async () => {
  const request = { host: "localhost" };
  expect(await (await relay("dns_resolve")).ask(request)).toMatchObject(refused("permission_denied"));
  expect(JSON.stringify(await (await relay("dns_resolve", ["dns"])).ask(request))).toMatch(/127\.0\.0\.1|::1/);
});

test("`read_file` and `list_dir` follow the grant", async () => {
  const files = { "data/a.txt": "好", "b.txt": "" };
  const [reader, lister] = [await relay("read_file", ["fs-read:data"]), await relay("list_dir", ["fs-read:data"])];
  for (const { world } of [reader, lister]) world.write(files);
  expect(await reader.ask({ path: "data/a.txt" })).toEqual({ ok: true, value: "好" });
  expect(await reader.ask({ path: "data/a.txt", encoding: "base64" })).toEqual({ ok: true, value: "5aW9" });
  expect(await reader.ask({ path: "b.txt" })).toMatchObject(refused("permission_denied"));
  expect(await lister.ask({ path: "data" })).toEqual({ ok: true, value: [{ name: "a.txt", type: "file" }] });
  expect(await lister.ask({ path: "." })).toMatchObject(refused("permission_denied"));
});

test("`write_file` follows the grant, and a dry run writes nothing", async () => {
  const { world, ask } = await relay("write_file", ["fs-write:out"]);
  await world.output("a", { path: "out/a.txt", data: "x" }, { yes: true, dryRun: true });
  expect(existsSync(world.path("out/a.txt"))).toBe(false);
  expect(await ask({ path: "out/a.txt", data: "5aW9", encoding: "base64" })).toEqual({ ok: true, value: null });
  expect(world.read("out/a.txt")).toBe("好");
  expect(await ask({ path: "b.txt", data: "x" })).toMatchObject(refused("permission_denied"));
});

test("`secret` gives a placeholder, for a declared secret alone", async () => {
  const { world } = await relay("secret", ["secret:TOKEN"]);
  world.config({ secrets: { TOKEN: { env: "TEST_TOKEN", origins: ["https://api.example.com"] } } });
  const ask = (name) => world.json(["run", "a", "--name", name, "--yes"], { env: { TEST_TOKEN: "planted" } });
  expect((await ask("TOKEN")).output).toEqual({ ok: true, value: expect.not.stringContaining("planted") });
  expect((await ask("OTHER")).output).toMatchObject(refused("permission_denied"));
});

test("`log` writes to the run's log", async () => {
  const declared = '(import "skillcell" "log" (func $log (param i32 i32 i32)))';
  const world = await worldWith(
    handler(`(call $log (i32.const 1) (local.get $at) (local.get $length)) ${ECHO}`, declared),
  );
  const entries = [];
  await world.output("a", { a: "好" }, { onLog: (entry) => entries.push(entry) });
  expect(entries).toMatchObject([{ level: "info", message: '{"a":"好"}' }]);
});

test("`fail` ends the call in the module's own words", async () => {
  const declared = '(import "skillcell" "fail" (func $fail (param i32 i32)))';
  const world = await worldWith(handler(`(call $fail (local.get $at) (local.get $length)) ${ECHO}`, declared));
  expect(await world.error("a", { type: "empty", message: "No rows." })).toMatchObject({
    code: "skill_failed",
    message: "No rows.",
    details: { type: "empty" },
  });
});

test("a module that was refused a file, and then fails with a type of its own, keeps that type", async () => {
  const more = `(import "skillcell" "read_file" (func $read (param i32 i32) (result i32)))
    (import "skillcell" "fail" (func $fail (param i32 i32)))`;
  const input = "(local.get $at) (local.get $length)";
  const world = await worldWith(handler(`(drop (call $read ${input})) (call $fail ${input}) ${ECHO}`, more));
  expect((await world.error("a", { path: "a.txt" })).code).toBe("permission_denied");
  expect(await world.error("a", { path: "a.txt", type: "own" })).toMatchObject({ details: { type: "own" } });
});
