import { spawnSync } from "node:child_process";
import { truncateSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { Header } from "tar";
import { expect, test } from "vitest";
import { notes } from "../install/support.js";
import { BIN, World } from "../support/world.js";

const MB = 1024 * 1024;
const EMPTY_NODE = `/VmData:\\s*(\\d+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1]`;
/** Above what an empty Node reserves, which is 50 MB on Node 20 and 560 MB on Node 24. */
const MEMORY_CAP = 350 * MB + 1024 * Number(spawnSync(process.execPath, ["-p", EMPTY_NODE]).stdout);
/** The file of this name is made 1 GB long. It is sparse, so it takes no room. */
const HUGE = Symbol("huge");

const echo = { "a/skill.yaml": { entry: "a.js" }, "a/a.js": "export default (input) => input" };
const flow = (result) => ({ "a.yaml": { steps: [], result } });
const aliases = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${Array(9).fill(`*k${n}`)}]`);

/** A megabyte that unpacks to a gigabyte. */
function swellingArchive() {
  const header = new Header({ type: "File", path: "a/large", size: 1024 * MB, mode: 0o644 });
  header.encode();
  return Buffer.concat([gzipSync(header.block), ...Array(1024).fill(gzipSync(Buffer.alloc(MB)))]);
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
])("%s past its limit is refused quickly, under a cap on memory", ([, files, command, code, words], context) => {
  if (process.platform !== "linux") context.skip("needs Linux's `RLIMIT_DATA`");
  const world = new World();
  for (const [name, content] of Object.entries(files)) {
    world.write({ [name]: content === HUGE ? "" : content });
    if (content === HUGE) truncateSync(world.path(name), 1024 * MB);
  }
  // The time is CPU time, which a busy machine does not stretch.
  const capped = `ulimit -S -d ${MEMORY_CAP / 1024} && ulimit -S -t 10 && exec "$@"`;
  const { stdout, signal } = spawnSync(
    "sh",
    ["-c", capped, "sh", process.execPath, BIN, ...command.split(" "), "--json"],
    {
      cwd: world.workspace,
      env: world.env(),
      encoding: "utf8",
      timeout: 60_000,
    },
  );
  expect(signal).toBeNull();
  expect(JSON.parse(stdout).error).toMatchObject({ code, message: expect.stringContaining(words) });
});
