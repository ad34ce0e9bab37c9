import { rmSync, statSync, utimesSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { Database } from "../../src/storage/database.js";
import { World } from "../support/world.js";

const COUNT = `
  const count = ((await context.cache.get("count")) ?? 0) + 1;
  await context.cache.set("count", count, { ttlMs: input.ttlMs });
  if (input.fail) throw new Error("after storing");
  return context.cache.get("count");`;

test("`context.cache` lasts, is private to a skill and its caller, and is stored only on success", async () => {
  const world = new World().skill("a", COUNT).skill("b", COUNT);
  const counts = [await world.output("a")];
  await world.error("a", { fail: true });
  counts.push(await world.output("a", {}, { dryRun: true }), (await world.json(["run", "a"])).output);
  counts.push(
    await world.output("b"),
    await world.output("a", {}, { caller: "x" }),
    await world.output("a", { ttlMs: 20 }),
  );
  await setTimeout(30);
  expect([...counts, await world.output("a")]).toEqual([1, 2, 2, 1, 1, 3, 1]);
});

test("commands that start at once on a new home all succeed", async () => {
  const world = new World().skill("a", COUNT);
  const results = await Promise.all(Array.from({ length: 6 }, () => world.json(["run", "a"])));
  expect(results.map(({ error }) => error)).toEqual(Array(6).fill(undefined));
});

test("a database from a newer version is refused", async () => {
  const world = new World().skill("a", COUNT);
  const database = new Database(world.home);
  database.run("PRAGMA user_version = 999");
  database.close();
  expect((await world.error("a")).code).toBe("incompatible");
});

test("a result is reused for the same input, caller and code, until it expires", async () => {
  const world = new World()
    .skill("a", "return Math.random()", { cache: "1h" })
    .skill("brief", "return Math.random()", { cache: "20ms" });
  const first = await world.output("a");
  expect(await world.json(["run", "a"], { env: { HOME: process.env.HOME } })).toMatchObject({
    output: first,
    run: { cached: true },
  });
  const others = [
    await world.output("a", { n: 1 }),
    await world.output("a", {}, { caller: "x" }),
    await world.write({ "skills/a/x": "" }).output("a"),
  ];
  expect(others).not.toContain(first);
  const brief = await world.output("brief");
  await setTimeout(30);
  expect(await world.output("brief")).not.toBe(brief);
});

test.for(["a", "outer"])("the result of %s is never stale for the files behind it", async (skill) => {
  const code =
    "return [await context.fs.readFile('data/a', 'utf8').catch(() => null), await context.fs.glob('data/*')]";
  const world = new World({ "data/x": "" })
    .skill("a", code, { cache: "1h", permissions: ["fs-read"] })
    .skill("outer", "return context.call('a')", { cache: "1h", permissions: ["skill:a"] });
  expect(await world.output(skill)).toEqual([null, ["data/x"]]);
  expect(await world.write({ "data/a": "one" }).output(skill)).toEqual(["one", ["data/a", "data/x"]]);
  expect((await world.run("a")).run.cached).toBe(true);
  const { atime, mtime } = statSync(world.path("data/a"));
  utimesSync(world.write({ "data/a": "two" }).path("data/a"), atime, mtime);
  expect((await world.output(skill))[0]).toBe("two");
  rmSync(world.path("data/x"));
  expect((await world.output(skill))[1]).toEqual(["data/a"]);
});

test("a call that writes runs each time", async () => {
  const world = new World().skill("a", "await context.fs.writeFile('out', 'x')", {
    cache: "1h",
    permissions: ["fs-write"],
  });
  await world.output("a", {}, { yes: true });
  rmSync(world.path("out"));
  await world.output("a", {}, { yes: true });
  expect(world.read("out")).toBe("x");
});

test.for([
  ["failed", "throw new Error('busy')", {}],
  ["was confirmed", "return 1", { confirm: true }],
] as const)("a result is not kept if a call beneath it %s", async ([, code, manifest]) => {
  const calling = (name) => `await context.call('${name}').catch(() => 0); return Math.random()`;
  const world = new World()
    .skill("inner", code, manifest)
    .skill("middle", calling("inner"), { cache: "1h", permissions: ["skill:inner"] })
    .skill("outer", calling("middle"), { cache: "1h", permissions: ["skill:middle"] });
  const run = () => world.output("outer", {}, { confirm: () => true });
  expect(await run()).not.toBe(await run());
});
