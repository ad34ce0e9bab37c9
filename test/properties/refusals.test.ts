import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { truncateSync } from "node:fs";
import { request } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { Header } from "tar";
import { expect, onTestFinished, test } from "vitest";
import { notes } from "../install/support.js";
import { BIN, World } from "../support/world.js";

const MB = 1024 * 1024;
const EMPTY_NODE = `/VmData:\\s*(\\d+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1]`;
/** Above what an empty Node reserves, which is 50 MB on Node 20 and 560 MB on Node 24. */
const MEMORY_CAP = 350 * MB + 1024 * Number(spawnSync(process.execPath, ["-p", EMPTY_NODE]).stdout);
/** The file of this name is made 1 GB long. It is sparse, so it takes no room. */
const HUGE = Symbol("huge");

const echo = { "a/skill.yaml": { entry: "a.js" }, "a/a.js": "export default (input) => input" };
const doing = (work) => ({ ...echo, "a/a.js": `export default () => ${work}` });
const importing = { ...echo, "a/a.js": `import "./b.js"; ${echo["a/a.js"]}` };
const flow = (result) => ({ "a.yaml": { steps: [], result } });
const aliases = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${Array(9).fill(`*k${n}`)}]`);

/** A megabyte that unpacks to a gigabyte. */
function swellingArchive() {
  const header = new Header({ type: "File", path: "a/large", size: 1024 * MB, mode: 0o644 });
  header.encode();
  return Buffer.concat([gzipSync(header.block), ...Array(1024).fill(gzipSync(Buffer.alloc(MB)))]);
}

/** The time is CPU time, which a busy machine does not stretch. */
function startCapped(context, world, command) {
  if (process.platform !== "linux") context.skip("needs Linux's `RLIMIT_DATA`");
  const capped = `ulimit -S -d ${MEMORY_CAP / 1024} && ulimit -S -t 10 && exec "$@"`;
  const args = ["-c", capped, "sh", process.execPath, BIN, ...command.split(" ")];
  const child = spawn("sh", args, { cwd: world.workspace, env: world.env() });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

test.for([
  ["a manifest", { "a/skill.yaml": HUGE }, "run ./a", "invalid_manifest", "1MB"],
  ["a `SKILL.md`", { "a/SKILL.md": HUGE }, "run ./a", "invalid_manifest", "1MB"],
  [
    "a manifest's aliases",
    { "a/skill.yaml": `entry: a.js\nk0: &k0 [x]\n${aliases.join("\n")}` },
    "run ./a",
    "invalid_manifest",
    "alias",
  ],
  ["a workspace's settings", { ...echo, "skillcell.yaml": HUGE }, "run ./a", "invalid_config", "1MB"],
  ["an input's size", { ...echo, in: HUGE }, "run ./a --input @in", "invalid_input", "64MB"],
  ["a field's size", { ...echo, in: HUGE }, "run ./a --from text=in", "invalid_input", "64MB"],
  [
    "an input's depth",
    { ...echo, in: "[".repeat(100_000) + "]".repeat(100_000) },
    "run ./a --input @in",
    "invalid_input",
    "128",
  ],
  ["an expression's length", flow(`{{ ${"(".repeat(500_000)} }}`), "run ./a.yaml", "invalid_manifest", "4000"],
  ["a range", flow("{{ (1..9999999999) }}"), "run ./a.yaml", "skill_failed", "1000000"],
  ["a lock file", { "skillcell.lock": HUGE }, "install", "invalid_config", "64MB"],
  ["an archive", { "a.tgz": HUGE }, "add ./a.tgz", "unavailable", "256MB"],
  ["an archive's content", { "a.tgz": swellingArchive() }, "add ./a.tgz", "resource_exhausted", "512MB"],
  ["a skill's folder", { "a/SKILL.md": notes("a"), "a/large": HUGE }, "add ./a", "resource_exhausted", "512MB"],
  ["a signature", { ...echo, "a/signature.sig": HUGE }, "run ./a", "integrity", "1MB"],
  ["a folder that is run", { ...echo, "a/1": HUGE, "a/2": HUGE }, "run ./a", "integrity", "2GB"],
  ["a WebAssembly file", { "a/skill.yaml": { entry: "a.wasm" }, "a/a.wasm": HUGE }, "run ./a", "incompatible", "128MB"],
  [
    "a file that is bundled",
    { ...importing, "a/b.js": HUGE },
    "run ./a",
    "incompatible",
    /a\.js:1:8: .*b\.js` .* 64MB/,
  ],
  [
    "a package's file",
    { ...importing, "a/b.js": "import 'c'", "node_modules/c/index.js": HUGE },
    "run ./a",
    "incompatible",
    /b\.js:1:8: .*index\.js`.* 64MB/,
  ],
  ["a cached value", doing(`context.cache.set("key", "x".repeat(17 << 20))`), "run ./a", "skill_failed", "16MB"],
  ["an output", doing(`"x".repeat(100 << 20)`), "run ./a", "resource_exhausted", "16MB"],
  ["a log", doing(`{ for (;;) console.log("x".repeat(1 << 20)) }`), "run ./a", "resource_exhausted", "16MB"],
])("%s past its limit is refused quickly, under a cap on memory", async ([, files, command, code, words], context) => {
  const world = new World();
  for (const [name, content] of Object.entries(files)) {
    world.write({ [name]: content === HUGE ? "" : content });
    if (content === HUGE) truncateSync(world.path(name), 1024 * MB);
  }
  const child = startCapped(context, world, `${command} --json`);
  child.stderr.resume();
  const [stdout, [, signal]] = await Promise.all([text(child.stdout), once(child, "exit")]);
  expect(signal).toBeNull();
  expect(JSON.parse(stdout).error).toMatchObject({ code, message: expect.stringMatching(words), retryable: false });
});

/** Writes up to a gigabyte, for as long as it is taken. */
function flood(stream) {
  Readable.from(Array(1024).fill(Buffer.alloc(MB, " "))).pipe(stream.on("error", () => stream.destroy()));
}

test("an HTTP body past its limit is refused under that cap, with or without a length, and the server goes on", async (context) => {
  const world = new World().skill("echo", "return input");
  const server = startCapped(context, world, "serve --json --no-auth --port 0");
  const url = `${JSON.parse((await once(server.stdout, "data"))[0]).url}/skills/echo/execute`;
  for (const headers of [{ "content-length": 1024 * MB }, {}]) {
    const sent = request(url, { method: "POST", headers });
    flood(sent);
    const [answer] = await once(sent, "response");
    expect([answer.statusCode, JSON.parse(await text(answer)).error.message]).toEqual([
      413,
      "The body is larger than 64MB.",
    ]);
    sent.destroy();
  }
  expect((await (await fetch(url, { method: "POST", body: "[1]" })).json()).output).toEqual([1]);
});

test("an MCP message past its limit ends the server under that cap, and says why", async (context) => {
  const server = startCapped(context, new World(), "mcp");
  flood(server.stdin);
  const [stderr, [, signal]] = await Promise.all([text(server.stderr), once(server, "exit")]);
  expect([signal, stderr]).toEqual([null, expect.stringContaining(`${65 * MB} bytes`)]);
});
