import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { needs, REAL } from "../support/processes.js";
import { World } from "../support/world.js";
import { served } from "../transports/support.js";
import { fails, locked, Repository, succeeds, typed, under } from "./support.js";

async function tally(world, calls, reference = "a", options = {}) {
  const seen = {};
  for (let call = 0; call < calls; call++) {
    const { output, error } = await world.run(reference, {}, options);
    seen[output ?? error.code] = (seen[output ?? error.code] ?? 0) + 1;
  }
  return seen;
}

test("a canary takes its share, nested calls included, and `--promote` installs that very version", async () => {
  const world = new World().skill("outer", "return context.call('a')", { permissions: ["skill:a"] });
  const repository = new Repository(world, typed("a", "1.0.0", { permissions: ["dns"] }));
  await succeeds(world, ["add", repository.url, "-y"]);
  await succeeds(world, ["approve", "outer"]);
  repository.commit(typed("a", "2.0.0", { permissions: ["dns"] }));
  await Promise.all([
    fails(world, ["update", "--canary", "10"], "usage"),
    fails(world, ["update", "--promote"], "not_found"),
  ]);
  await succeeds(world, ["update", "--canary", "10%", "-y"]);
  const seen = await tally(world, 1000);
  expect([Object.keys(seen).length, seen["2.0.0"] > 50, seen["2.0.0"] < 160]).toEqual([2, true, true]);
  const sides = {
    installed: { version: "1.0.0", calls: seen["1.0.0"] },
    canary: { version: "2.0.0", calls: seen["2.0.0"], errors: 0 },
  };
  await expect
    .poll(async () => (await succeeds(world, ["runs", "stats"])).canaries, { timeout: 10_000 })
    .toMatchObject([sides]);
  expect(Object.keys(await tally(world, 200, "outer")).sort()).toEqual(["1.0.0", "2.0.0"]);
  expect(await tally(world, 100, "a@^1")).toEqual({ "1.0.0": 100 });

  repository.commit(typed("a", "3.0.0"));
  await succeeds(world, ["update", "--promote"]);
  expect([await tally(world, 50), locked(world).a.version]).toEqual([{ "2.0.0": 50 }, "2.0.0"]);
  const audit = (await world.cli(["runs", "audit"])).stdout;
  expect(
    audit.split("\n").filter((line) => line.includes('"approval"') && line.includes('"skill":"a"')).length,
  ).toBeGreaterThan(0);
});

test("a canary that fails past its margin, or whose copy is gone, rolls back by itself", async () => {
  const world = new World(under("../a", typed("a", "1.0.0", { permissions: ["dns"] })));
  await succeeds(world, ["add", "../a", "-y"]);
  world.write({ "../a/execute.ts": "export const execute = () => { throw new Error('broken'); };" });
  await succeeds(world, ["update", "--canary", "50%", "--margin", "100%", "-y"]);
  expect((await tally(world, 100)).skill_failed).toBeGreaterThan(20);
  await succeeds(world, ["rollback", "a"]);

  await succeeds(world, ["update", "--canary", "50%", "-y"]);
  const logs = [];
  expect(await tally(world, 200, "a", { onLog: ({ message }) => logs.push(message) })).toEqual({
    "1.0.0": 190,
    skill_failed: 10,
  });
  expect(logs).toEqual([expect.stringContaining("rolled back: 10 of its 10 calls failed")]);

  await succeeds(world, ["update", "--canary", "100%", "-y"]);
  rmSync(world.path("../home/store"), { recursive: true });
  expect(await tally(world, 3)).toEqual({ "1.0.0": 3 });
  await fails(world, ["update", "--promote"], "not_found");
});

test("dry runs do not judge a canary, and one that refuses the input which its callers send rolls back", async () => {
  const world = new World(under("../a", typed("a", "1.0.0")));
  await succeeds(world, ["add", "../a", "-y"]);
  world.write(under("../a", typed("a", "2.0.0", { input: { type: "object", required: ["added"] } })));
  await succeeds(world, ["update", "--canary", "100%", "-y"]);
  expect(await tally(world, 12, "a", { dryRun: true })).toEqual({ invalid_input: 12 });
  expect(await tally(world, 12)).toEqual({ invalid_input: 10, "1.0.0": 2 });
});

test("a program's canary runs in a jail from the store, and sees no more of the home folder", REAL, async (context) => {
  needs(context, "bwrap");
  const manifest = { name: "a", command: ["sh", "{{ skill.dir }}/main.sh"], protocol: "text" };
  const world = new World({ "../a/skill.yaml": manifest, "../a/main.sh": "printf old" });
  await succeeds(world, ["add", "../a"]);
  world.write({ "../a/main.sh": `ls ${world.home}` });
  await succeeds(world, ["update", "--canary", "100%", "-y"]);
  expect((await world.output("a")).trim()).toBe("store");
});

test("a parked call is confirmed for the version that it met", async () => {
  const world = new World(under("../a", typed("a", "1.0.0", { confirm: true })));
  await succeeds(world, ["add", "../a", "-y"]);
  world.write(under("../a", typed("a", "2.0.0", { confirm: true })));
  await succeeds(world, ["update", "--canary", "50%", "--margin", "100%", "-y"]);
  const { ask, execute } = await served(world);
  for (let call = 0; call < 16; call++) {
    const { run } = (await execute("a")).body;
    expect((await ask(`/runs/${run.id}/confirm`, { body: "" })).body.output).toBe(run.version);
  }
});

test("calls that wait for a person do not count against a canary", async () => {
  const world = new World(under("../a", typed("a", "1.0.0")));
  await succeeds(world, ["add", "../a"]);
  world.write(under("../a", typed("a", "2.0.0", { confirm: true })));
  await succeeds(world, ["update", "--canary", "100%", "-y"]);
  expect(await tally(world, 15)).toEqual({ confirmation_required: 15 });
});

test("the paths that a workflow calls lead to the same skills when it is installed, and when it is on trial", async () => {
  const steps = ["./own.yaml", "../near", "../../../../user/far"].map((skill) => ({ skill }));
  const flow = (version) => ({
    "../a/skill.yaml": {
      name: "a",
      version,
      steps,
      result: "{{ steps.own.output }} {{ steps.near.output }} {{ steps.far.output }}",
    },
    "../a/own.yaml": { steps: [], result: version },
  });
  const world = new World(flow("1.0.0"))
    .skill("near", "return 'near'", { permissions: ["dns"] }, ".agents/skills")
    .skill("far", "return 'far'", {}, "../user");
  await succeeds(world, ["add", "../a", "-y"]);
  await succeeds(world, ["approve", "a"]);
  expect(await world.output("a")).toBe("1.0.0 near far");
  world.write(flow("2.0.0"));
  await succeeds(world, ["update", "--canary", "100%", "-y"]);
  expect(await world.output("a")).toBe("2.0.0 near far");
});
