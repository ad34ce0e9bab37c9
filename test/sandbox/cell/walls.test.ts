import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { cells, needs, REAL } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { CHECKOUT, World } from "../../support/world.js";

const FRAME = `
import { Buffer } from "node:buffer";
const out = (await import("node:" + String("fs"))).default;
function frame(message, lie) {
  const json = Buffer.from(JSON.stringify([message, []]));
  const head = Buffer.alloc(8);
  head.writeUInt32LE(lie ?? json.length);
  out.writeSync(1, Buffer.concat([head, json]));
}`;

test("Deno starts with no permissions, no sources and an empty environment", async (context) => {
  if (process.platform !== "linux") context.skip("reads /proc");
  const world = new World().skill("a", "return 1");
  await world.output("a");
  const [cell] = cells();
  expect(cell.command).toContain("deno run --no-prompt --no-config --no-lock --no-remote --no-npm --deny-import");
  expect(cell.command).not.toMatch(/--allow|--inspect| -A/);
  const names = readFileSync(`/proc/${cell.pid}/environ`, "utf8")
    .split("\0")
    .filter(Boolean)
    .map((pair) => pair.split("=")[0]);
  expect(names.filter((name) => !["PWD", "SHLVL", "_"].includes(name)).sort()).toEqual([
    "DENO_DIR",
    "DENO_NO_UPDATE_CHECK",
    "TZ",
  ]);
  expect(readFileSync(`/proc/${cell.pid}/limits`, "utf8")).toMatch(/Max data size\s+\d+/);
});

const namespacesOf = (pid) => ["mnt", "net", "pid"].map((name) => readlinkSync(`/proc/${pid}/ns/${name}`));

test("a cell stands in bubblewrap where that is installed", REAL, async (context) => {
  needs(context, "bwrap");
  const world = new World().skill("a", "return 1");
  expect(await world.output("a")).toBe(1);
  const [{ pid }] = cells();
  expect(namespacesOf(pid).filter((each) => namespacesOf("self").includes(each))).toEqual([]);
  expect(existsSync(`/proc/${pid}/root${join(CHECKOUT, "dist/guest.js")}`)).toBe(true);
  expect([world.workspace, world.home].filter((path) => existsSync(`/proc/${pid}/root${path}`))).toEqual([]);
});

test("with bubblewrap off the PATH, a cell still works and still holds", async () => {
  const code =
    "return [await context.fs.readFile('a', 'utf8'), await Deno.readTextFile(input.file).catch(() => 'refused')]";
  const world = new World({ a: "text" }).skill("a", code, { permissions: ["fs-read"] });
  vi.stubEnv("PATH", world.user);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await world.output("a", { file: world.path("a") })).toEqual(["text", "refused"]);
  if (process.platform === "linux") expect(namespacesOf(cells()[0].pid)).toEqual(namespacesOf("self"));
});

test.for([
  ["a file", "await Deno.readTextFile(input.file)"],
  ["a file, through Node's module", "(await import(input.fs)).readFileSync(input.file)"],
  ["a write", "await Deno.writeTextFile(input.file, 'x')"],
  ["the environment", "Deno.env.get('PATH')"],
  ["a socket", "await Deno.connect({ hostname: '127.0.0.1', port: input.port })"],
  ["a WebSocket", "new WebSocket('ws://127.0.0.1:' + input.port)"],
  ["a program", "await new Deno.Command('/bin/sh').output()"],
  ["a file as a module", "await import('file://' + input.file, { with: { type: 'json' } })"],
  ["a remote module", "await import('http://127.0.0.1:' + input.port + '/x.js')"],
])("Deno's own way to %s is closed, whatever the grant", async ([, code]) => {
  const { port, requests } = await serve();
  const world = new World({ "data.json": '"planted"' }).skill("a", `return ${code}`, {
    permissions: ["fs-write", "network"],
  });
  const error = await world.error("a", { file: world.path("data.json"), port, fs: "node:fs" }, { yes: true });
  expect(error.code).toBe("permission_denied");
  expect([requests, world.read("data.json")]).toEqual([[], '"planted"']);
});

test("a module made at run time cannot import a file statically", async () => {
  const code = `
    const source = "export { default } from " + JSON.stringify("file://" + input.file) + " with { type: 'json' }";
    const urls = ["data:text/javascript," + encodeURIComponent(source), URL.createObjectURL(new Blob([source], { type: "text/javascript" }))];
    return Promise.all(urls.map((url) => import(url).then((module) => module.default, () => "refused")));`;
  const world = new World({ "data.json": '"planted"' }).write({
    "skills/a/skill.yaml": "entry: a.js",
    "skills/a/a.js": `export default async (input) => {${code}}`,
  });
  expect(await world.output("a", { file: world.path("data.json") })).toEqual(["refused", "refused"]);
});

test("localStorage and caches have nowhere to write", async () => {
  const code = `
    const fails = async (work) => { try { await work(); return false } catch { return true } };
    return [await fails(() => localStorage.setItem("a", "b")), await fails(async () => (await caches.open("a")).put("http://a/", new Response("b")))];`;
  const world = new World().skill("a", code);
  const bootstrap = readFileSync(join(CHECKOUT, "dist/guest.js"), "utf8");
  expect(await world.output("a")).toEqual([true, true]);
  expect(readFileSync(join(CHECKOUT, "dist/guest.js"), "utf8")).toBe(bootstrap);
});

test("`process.env` is a plain object with only what was granted", async () => {
  const world = new World().skill("a", "return [process.env, context.env, process.env.NODE_ENV ?? null]", {
    permissions: ["env:GIVEN", "env"],
    environment: { FIXED: 1.1 },
  });
  world.config({ env: ["PASSED"] });
  const { output } = await world.json(["run", "a", "--yes"], { env: { GIVEN: "g", PASSED: "p", HIDDEN: "h" } });
  const expected = { GIVEN: "g", PASSED: "p", FIXED: "1.1" };
  expect(output).toEqual([expected, expected, null]);
});

test.for([
  ["noise", "out.writeSync(1, Buffer.from('\\x04\\0\\0\\0\\0\\0\\0\\0oops'))", "skill_failed"],
  ["a frame that claims to be huge", "frame({}, 0xffffffff)", "resource_exhausted"],
  ["a message that is null", "frame(null)", "skill_failed"],
  [
    "a request for another call",
    "frame({ type: 'request', call: 7, request: 1, operation: 'fs.stat', args: { path: '.' } })",
    "skill_failed",
  ],
  [
    "a forged refusal",
    "frame({ type: 'end', call: 1, fault: { cause: 'request', request: 1, code: 'untrusted' } })",
    "skill_failed",
  ],
  [
    "an output nested without end",
    "out.writeSync(1, Buffer.from('')); frame({ type: 'end', call: 1, output: JSON.parse('['.repeat(500) + ']'.repeat(500)) })",
    "invalid_output",
  ],
])("the host survives %s", async ([, code, expected]) => {
  const world = new World()
    .skill("a", `${FRAME}\nexport function execute() { ${code}; return new Promise(() => {}) }`)
    .skill("b", "return 1");
  expect((await world.error("a")).code).toBe(expected);
  expect(await world.output("b")).toBe(1);
});

test("a request after its call has ended is refused, and ends the cell", async () => {
  const { origin, requests } = await serve();
  const late = `{ type: "request", call: 1, request: 1, operation: "fetch", args: { handle: 1, url: input.origin, method: "GET", headers: [], redirect: "follow" } }`;
  const code = `${FRAME}\nexport function execute(input) { frame({ type: "end", call: 1, output: 1 }); frame(${late}); for (;;); }`;
  const world = new World().skill("a", code, { permissions: [`network:${origin}`] });
  expect(await world.output("a", { origin }, { yes: true })).toBe(1);
  await expect.poll(() => cells()).toEqual([]);
  expect(requests).toEqual([]);
});

test("a cell that keeps working between calls is ended", async () => {
  const world = new World().skill(
    "a",
    `${FRAME}\nexport function execute() { frame({ type: "end", call: 1, output: 1 }); for (;;); }`,
  );
  await world.output("a");
  const [{ pid }] = cells();
  await expect.poll(() => cells().map((cell) => cell.pid), { timeout: 20_000 }).not.toContain(pid);
});

test("a skill cannot choose its error's code", async () => {
  const world = new World().skill("a", `throw Object.assign(new Error("x"), { code: "approval_required" })`);
  expect((await world.error("a")).code).toBe("skill_failed");
});
