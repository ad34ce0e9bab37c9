import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Harness } from "../../dist/testing.js";
import { CHECKOUT, World } from "../support/world.js";
import { runs, sql } from "./support.js";

const TEXT = { "skills/a/SKILL.md": "---\nname: a\ndescription: A.\n---\nText" };
const verify = (world, ...more) => world.json(["runs", "audit", "--verify", ...more]);

async function recorded(count, world = new World(TEXT), options = {}) {
  const runtime = await world.runtime();
  for (let at = 0; at < count; at++) await runtime.run("a", { at }, options);
  await runtime.close();
  return world;
}

test("the export has approvals and runs, and a cell stays text in a spreadsheet", async () => {
  const world = new World().skill("a", "return 1", { permissions: ["dns"] });
  await world.cli(["approve", "a"]);
  await recorded(1, world, { caller: '=HYPERLINK("x"),y' });
  await world.cli(["approve", "a", "--revoke"]);
  const lines = (await world.cli(["runs", "audit"])).stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(lines).toMatchObject([
    { seq: 1, event: "approval", skill: "a", grant: { permissions: ["dns"] } },
    { seq: 2, event: "run", skill: "a", grant: { permissions: ["dns"] }, user: expect.any(String) },
    { seq: 3, event: "revocation" },
  ]);
  const csv = (await world.cli(["runs", "audit", "--format", "csv"])).stdout;
  expect(csv.trim().split("\r\n")).toHaveLength(4);
  expect(csv).toContain(`,"'=HYPERLINK(""x""),y",`);
});

test.for([
  ["UPDATE history SET caller = 'x' WHERE seq = 2", "record 2 was changed"],
  ["UPDATE history SET body = replace(body, 'cpuMs\":0', 'cpuMs\":1') WHERE seq = 3", "record 3 was changed"],
  ["DELETE FROM history WHERE seq = 2", "record 2 is missing"],
  ["DELETE FROM history WHERE seq = 1", "record 1 is missing"],
  ["DELETE FROM history WHERE seq = 4", "after 3 are missing"],
  ["UPDATE contexts SET json = '{}'", "grant or the environment of record 1"],
])("`--verify` finds: %s", async ([change, words]) => {
  const world = await recorded(4);
  sql(world, change);
  expect(await verify(world)).toMatchObject({
    status: 3,
    error: { code: "integrity", message: expect.stringContaining(words) },
  });
});

test("a head that was kept elsewhere finds a chain that was cut back whole", async () => {
  const world = await recorded(4);
  const { head } = await verify(world);
  expect((await verify(await recorded(1, world), "--head", head)).ok).toBe(true);
  sql(
    world,
    "DELETE FROM history WHERE seq > 3; UPDATE history_head SET seq = 3, hash = (SELECT hash FROM history WHERE seq = 3)",
  );
  expect([(await verify(world)).ok, (await verify(world, "--head", head)).status]).toEqual([true, 3]);
});

test("the chain verifies after a prune, and a gap after that is still found", async () => {
  const world = await recorded(10);
  const { removed } = await world.json(["runs", "prune", "--max-size", "2KB"]);
  expect([removed > 0, (await runs(world)).length]).toEqual([true, 10 - removed]);
  expect(await verify(world)).toMatchObject({ ok: true, pruned: removed });
  sql(world, `DELETE FROM history WHERE seq = ${removed + 1}`);
  expect((await verify(world)).status).toBe(3);
  await world.cli(["runs", "prune", "--keep", "0s"]);
  expect([await runs(world), (await verify(world)).records]).toEqual([[], 1]);
});

test("`keep` and `maxSize` are held without a command", async () => {
  const aging = await recorded(3, new World(TEXT).config({ history: { keep: "1s", payloads: "all" } }));
  await sleep(1100);
  expect(await runs(await recorded(1, aging))).toHaveLength(1);
  expect(sql(aging, "SELECT seq FROM payloads")).toHaveLength(1);
  const growing = await recorded(300, new World(TEXT).config({ history: { maxSize: "20KB" } }));
  expect((await runs(await recorded(1, growing), "--limit", "999")).length).toBeLessThan(45);
  expect([(await verify(aging)).ok, (await verify(growing)).ok]).toEqual([true, true]);
});

test("after `kill -9` in the middle of writing, the database opens and the chain verifies", async () => {
  const world = new World(TEXT);
  const program = `const runtime = await (await import(${JSON.stringify(join(CHECKOUT, "dist/index.js"))})).createRuntime();
    for (let at = 0; ; at++) { await runtime.run("a"); if (at === 600) console.log(); if (at % 100 === 0) await new Promise(setImmediate); }`;
  for (const wait of [0, 7, 19]) {
    const writers = [1, 2].map(() =>
      spawn(process.execPath, ["--input-type=module", "-e", program], { cwd: world.workspace, env: world.env() }),
    );
    await Promise.all(writers.map((child) => once(child.stdout, "data")));
    await sleep(wait);
    await Promise.all(writers.map((child) => child.kill("SIGKILL") && once(child, "close")));
  }
  expect((await verify(world)).records).toBeGreaterThan(1500);
});

test("nothing is removed while the configuration that says how much to keep cannot be read", async () => {
  const world = await recorded(1, new World(TEXT).config({ history: { keep: "365d" } }));
  sql(world, "UPDATE history SET written_at = written_at - 60 * 86400000");
  world.config({ history: { keep: "365" } });
  const harness = new Harness("a", { workspace: world.workspace, home: world.home });
  await expect(harness.execute()).rejects.toMatchObject({ code: "invalid_config" });
  expect(sql(world, "SELECT kind FROM history")).toEqual([{ kind: "run" }, { kind: "run" }]);
});
