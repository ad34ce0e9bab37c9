import { createHash } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";
import { filesHolding, runs, show, sql } from "./support.js";

const yes = { yes: true };
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

test("a record tells who ran what, under which grant, and with which effects", async () => {
  const { origin } = await serve();
  const code = `console.log("hello"); await context.fs.readFile("/etc/hostname").catch(() => {});
    await (await fetch("${origin}/x", { method: "POST", body: "abc" })).text(); return context.call("inner", { n: 1 });`;
  const world = new World()
    .config({ history: { label: "dev" } })
    .skill("outer", code, {
      version: "1.2.0",
      owner: "team",
      cost: 0.25,
      permissions: [`network:${origin}`, "skill:inner"],
    })
    .skill("inner", "return input.n + 1");
  const runtime = await world.runtime();
  const { run } = await runtime.run("outer", { a: 1 }, { yes: true, caller: "agent" });
  await runtime.close();
  const record = await show(world, run.id);
  expect(record).toMatchObject({
    ...{
      id: run.id,
      traceId: run.traceId,
      skill: "outer",
      version: "1.2.0",
      caller: "agent",
      door: "api",
      status: "ok",
      owner: "team",
      label: "dev",
      cost: 0.25,
    },
    ...{
      inputHash: sha256('{"a":1}'),
      outputHash: sha256("2"),
      cpuMs: run.cpuMs,
      requests: 1,
      bytesSent: 3,
      bytesReceived: 2,
    },
    digest: (await world.json(["info", "outer"])).digest,
    grant: { permissions: [`network:${origin}`, "skill:inner"] },
    logs: [{ level: "info", message: "hello" }],
    effects: [
      { type: "fs.readFile", target: "/etc/hostname", denied: true },
      { type: "fetch", target: `${origin}/x`, method: "POST" },
    ],
    environment: { versions: { node: process.versions.node }, variables: expect.arrayContaining(["PATH"]) },
    calls: [{ skill: "inner", parent: run.id, traceId: run.traceId, caller: "agent" }],
  });
  expect([record.input, record.output]).toEqual([undefined, undefined]);
  expect((await world.cli(["runs", "show", run.id])).stdout).toMatch(
    /outer \(ok\)\n.*DENIED\n.*fetch POST .*\n.* inner \(ok, /,
  );
});

test("calls that never start are recorded too, and the filters find each", async () => {
  const world = new World()
    .skill("a", "return 1", { actions: { b: {} } })
    .skill("asks", "return 1", { permissions: ["dns"] });
  const runtime = await world.runtime();
  for (const [name, caller] of [["a"], ["a:b", "x' OR 1 --"], ["asks"], ["nothing\0\ud800"]])
    await runtime.run(name, {}, { caller });
  await runtime.close();
  const names = async (...flags) => (await runs(world, ...flags)).map(({ skill }) => skill);
  expect((await runs(world)).map(({ code }) => code)).toEqual(["not_found", "approval_required", undefined, undefined]);
  expect(await names("--skill", "a")).toEqual(["a:b", "a"]);
  expect(await names("--caller", "x' OR 1 --")).toEqual(["a:b"]);
  expect(await names("--status", "ok", "--limit", "1", "--since", "1h")).toEqual(["a:b"]);
  expect((await runs(world, "--status", "approval_required")).map(({ code }) => code)).toEqual(["approval_required"]);
  expect([await names("--until", "1h"), await names("--since", "2999-01-01")]).toEqual([[], []]);
  for (const time of ["soon", "2030-02-31"])
    expect((await world.json(["runs", "list", "--since", time])).error.code).toBe("usage");
  expect((await world.json(["runs", "audit", "--verify"])).records).toBe(4);
});

test.for([
  [{}, [true, false]],
  [{ payloads: "all" }, [true, true]],
  [{ payloads: "none" }, [false, false]],
  [{ payloadSize: "10B" }, [false, false]],
])("with history %j, the input of a failure and a success is kept: %j", async ([history, expected]) => {
  const world = new World().config({ history }).skill("a", "if (input.fail) throw 1; return 1");
  const runtime = await world.runtime();
  const results = [await runtime.run("a", { fail: true }), await runtime.run("a", { fail: false })];
  await runtime.close();
  const kept = await Promise.all(results.map(async ({ run }) => "input" in (await show(world, run.id))));
  expect(kept).toEqual(expected);
});

test("a planted value, logged, thrown, returned and handed on, is nowhere in the home folder", async () => {
  const planted = "planted-7f3a9c1e5b";
  const { origin } = await serve((request, response) => response.end(`seen ${request.url}`));
  const code = `const value = context.env.TOKEN;
    console.log(value, btoa("x" + value)); context.log.info("data", { [value]: value });
    await (await fetch("${origin}/" + value)).text(); await context.fs.readFile("has-it.txt", "base64");
    const cached = await context.cache.set("key", value).catch(({ code }) => code);
    await context.call("echo", { value });
    if (input.fail) throw Object.assign(new Error(value), { details: { value } });
    return { value, cached };`;
  const world = new World({ "has-it.txt": `a ${planted}`, "skills/a/notes.txt": planted })
    .config({ history: { payloads: "all" } })
    .skill("a", code, { cache: "1h", permissions: ["env:TOKEN", `network:${origin}`, "skill:echo", "fs-read"] })
    .skill("echo", "console.log(input.value); return input", { cache: "1h" });
  const env = { TOKEN: planted };
  const returned = await world.cli(["run", "a", "--yes"], { env });
  expect(JSON.parse(returned.stdout)).toEqual({ value: planted, cached: "permission_denied" });
  const thrown = await world.cli(["run", "a", "--yes", "--fail", planted], { env });
  expect(returned.stderr + thrown.stderr).not.toContain(planted);
  expect((await show(world)).error.message).toBe("<hidden:TOKEN>");
  expect(filesHolding(world, planted)).toEqual([]);
  expect((await world.json(["runs", "replay", "last"])).error).toMatchObject({
    code: "requirement_missing",
    details: { variable: "TOKEN" },
  });
});

test("an error that is cut in the middle of a hidden value keeps no part of it", async () => {
  const env = { TOKEN: Array.from({ length: 300 }, (_item, at) => `planted${at}`).join("") };
  const world = new World().skill("a", 'throw new Error("It said: " + context.env.TOKEN.repeat(9))', {
    permissions: ["env:TOKEN"],
  });
  const { error } = await world.json(["run", "a", "--yes"], { env });
  expect(error.message).toMatch(/^It said: .*<hidden:TOKEN:encoded>…$/);
  expect([JSON.stringify(error).includes("planted"), filesHolding(world, "planted1planted2")]).toEqual([false, []]);
});

test("twenty commands at once give twenty records", async () => {
  const world = new World({ "skills/a/SKILL.md": "---\nname: a\ndescription: A.\n---\nText" });
  const ended = await Promise.all(Array.from({ length: 20 }, () => world.cli(["run", "a"])));
  expect(ended.map(({ status, stderr }) => [status, stderr])).toEqual(Array(20).fill([0, ""]));
  expect(new Set((await runs(world)).map(({ id }) => id)).size).toBe(20);
  expect((await world.json(["runs", "audit", "--verify"])).records).toBe(20);
});

test("an outside effect is on record before it happens, and outlives a `kill -9`", async () => {
  const world = new World();
  let seen;
  const { origin } = await serve(() => (seen = sql(world, "SELECT effect FROM live_effects")));
  world.skill("a", `await fetch("${origin}/pay")`, { permissions: [`network:${origin}`] });
  const { child, done } = world.start(["run", "a", "--yes"]);
  await vi.waitFor(() => expect(seen?.[0].effect).toContain("/pay"), 20_000);
  expect(await runs(world, "--status", "running")).toHaveLength(1);
  child.kill("SIGKILL");
  await done;
  expect(await show(world)).toMatchObject({ status: "interrupted", effects: [{ target: `${origin}/pay` }] });
  const { run } = await world.skill("a", "return 1").json(["run", "a"]);
  const [{ calls, errors, p50 }] = (await world.json(["runs", "stats"])).stats;
  expect([calls, errors, p50]).toEqual([2, 1, run.durationMs]);
  expect((await world.json(["runs", "audit", "--verify"])).ok).toBe(true);
});

test("where nothing can be recorded, a call with no effect warns, and an effect is refused", async () => {
  const { origin, requests } = await serve();
  const world = new World()
    .skill("pure", "return 1")
    .skill("fetches", `await fetch("${origin}")`, { permissions: [`network:${origin}`] })
    .skill("writes", 'await context.fs.writeFile("a.txt", "a")', { permissions: ["fs-write"] });
  mkdirSync(world.path("../home/skillcell.db"));
  const before = world.tree();
  expect(await world.cli(["run", "pure"])).toMatchObject({
    status: 0,
    stdout: "1\n",
    stderr: expect.stringContaining("Runs are not being recorded"),
  });
  for (const name of ["fetches", "writes"])
    expect((await world.json(["run", name, "--yes"])).error).toMatchObject({
      code: "unavailable",
      message: expect.stringContaining("could not be recorded"),
    });
  expect([requests, world.tree()]).toEqual([[], before]);
  rmSync(world.path("../home/skillcell.db"), { recursive: true });
});

test("stats give exact figures for each grouping, and mark a breach", async () => {
  const world = new World().config({ history: { label: "dev" } }).skill("a", "if (input.fail) throw 1; return 1", {
    version: "1.0.0",
    owner: "team",
    cost: 0.1,
    sla: { errorRate: "10%", p99: "1m" },
  });
  const runtime = await world.runtime();
  const times = [];
  for (let at = 0; at < 20; at++)
    times.push((await runtime.run("a", { fail: at < 5 }, { ...yes, caller: at % 2 ? "odd" : "even" })).run.durationMs);
  await runtime.close();
  times.sort((a, b) => a - b);
  const breaches = [{ skill: "a", measure: "errorRate", promised: 0.1, measured: 0.25 }];
  expect((await world.json(["runs", "stats"])).stats).toEqual([
    {
      group: "a",
      calls: 20,
      errors: 5,
      errorRate: 0.25,
      lastFailure: { id: expect.any(String), startedAt: expect.any(String), code: "skill_failed", message: "1" },
      p50: times[9],
      p95: times[18],
      p99: times[19],
      max: times[19],
      apart: { refused: 0, unconfirmed: 0, cancelled: 0, dryRun: 0 },
      cost: 2,
      breaches,
    },
  ]);
  for (const [by, groups] of Object.entries({
    version: ["a@1.0.0"],
    owner: ["team"],
    caller: ["even", "odd"],
    label: ["dev"],
  }))
    expect((await world.json(["runs", "stats", "--by", by])).stats.map(({ group }) => group)).toEqual(groups);
  expect((await world.cli(["runs", "stats"])).stdout).toContain("BREACH: errorRate 25% > 10%");
});
