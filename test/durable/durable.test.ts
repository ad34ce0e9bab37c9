import { expect, test } from "vitest";
import { act, undo, withService } from "../workflow/service.js";

const SLOWLY = { timeout: 20_000 };

/** Starts the flow in another process, and waits until a step hangs. */
async function startUntil(world, service, id, { args = [], env = {} } = {}) {
  const started = world.start(["run", "./flow.yaml", "--yes", "--json", ...args], { env });
  await expect.poll(() => service.ids(), SLOWLY).toContain(id);
  const { runs } = await world.json(["runs", "list"]);
  const kill = () => started.child.kill("SIGKILL") && started.done;
  return { ...started, kill, id: runs.find(({ skill, parent }) => skill === "flow" && !parent).id };
}

test("a killed run is resumed at once, by one process, as it was defined and with its terms", async () => {
  const { world, service } = await withService({
    "flow.yaml": { steps: [act("a"), act("b", { hang: true }), act("c")] },
  });
  const { id, kill } = await startUntil(world, service, "b", { args: ["--deny", "dns"] });
  expect(await world.json(["runs", "resume", id])).toMatchObject({ status: 2, error: { code: "conflict" } });
  const steps = async () => (await world.json(["runs", "show", id])).notes?.steps.map(({ status }) => status);
  await expect.poll(steps, SLOWLY).toEqual(["done", "running", "pending"]);
  await kill();
  world.write({ "flow.yaml": "steps: [broken" });
  const rivals = [1, 2].map(() => world.json(["runs", "resume", id]));
  expect((await Promise.race(rivals)).error.code).toBe("conflict");
  await expect.poll(service.ids, SLOWLY).toEqual(["a", "b", "b"]);
  expect((await world.json(["runs", "list", "--top"])).runs).toMatchObject([{ id, status: "running" }]);
  service.release("b");
  expect((await Promise.all(rivals)).find(({ ok }) => ok)).toMatchObject({ output: { id: "c" }, run: { id } });
  expect([service.ids(), service.keysOf("b").length]).toEqual([["a", "b", "b", "c"], 1]);
  expect(await world.json(["runs", "show", id])).toMatchObject({ status: "ok", grant: { denials: ["dns"] } });
  expect((await world.json(["runs", "resume", id])).error.message).toContain("has succeeded");
});

test("after a failure, what stands is kept, and what was undone or rested on it runs anew", async () => {
  const steps = [act("kept"), act("a", {}, undo("undo a")), act("uses", { of: "{{ steps.a.output.n }}" }), act("bad")];
  const { world, service } = await withService({ "flow.yaml": { steps } });
  world.skill(
    "act",
    world.read("skills/act/execute.ts").replace("answer.output", "{ n: context.run.idempotencyKey }"),
    JSON.parse(world.read("skills/act/skill.yaml")),
  );
  service.broken.add("bad");
  const { run, error } = await world.run("./flow.yaml", {}, { yes: true, caller: "agent" });
  expect(error.hint).toContain(`skillcell runs resume ${run.id}`);
  service.broken.clear();
  expect(await world.json(["runs", "resume", "last"])).toMatchObject({ ok: true });
  expect(service.ids()).toEqual(["kept", "a", "uses", "bad", "undo a", "a", "uses", "bad"]);
  expect(["a", "uses", "bad"].map((id) => service.keysOf(id).length)).toEqual([2, 2, 1]);
  expect(new Set((await world.json(["runs", "list"])).runs.map(({ caller }) => caller))).toEqual(new Set(["agent"]));
});

test("a skill that has changed halts the run until it is put back", async () => {
  const { world, service } = await withService({
    "flow.yaml": { steps: [act("a", {}, undo("undo a")), act("b", { hang: true })] },
  });
  const { id, kill } = await startUntil(world, service, "b");
  await kill();
  service.release("b");
  const code = world.read("skills/act/execute.ts");
  world.write({ "skills/act/execute.ts": `${code}\n// edited` });
  expect(await world.json(["runs", "resume", id])).toMatchObject({ status: 3, error: { code: "integrity" } });
  world.write({ "skills/act/execute.ts": code });
  expect(await world.json(["runs", "resume", id, "--workspace", world.user])).toMatchObject({
    error: { code: "usage" },
  });
  expect([(await world.json(["runs", "resume", id])).ok, service.ids()]).toEqual([true, ["a", "b", "b"]]);
});

test("closing the runtime undoes nothing, and leaves the run to be resumed", async () => {
  const { world, service } = await withService({
    "flow.yaml": { steps: [act("a", {}, undo("undo a")), act("b", { hang: true })] },
  });
  const runtime = await world.runtime();
  const running = runtime.run("./flow.yaml", {}, { yes: true });
  await expect.poll(() => service.ids(), SLOWLY).toContain("b");
  await runtime.close();
  service.release("b");
  expect(await world.json(["runs", "resume", (await running).run.id])).toMatchObject({ ok: true });
  expect(service.ids()).toEqual(["a", "b", "b"]);
});

test("with nobody present a step parks the run, once the steps beside it are done", async () => {
  const { world, service } = await withService({
    "inner.yaml": { steps: [act("before"), act("asks", {}, { confirm: true })] },
    "flow.yaml": {
      steps: [{ parallel: [{ skill: "./inner.yaml" }, act("beside", { after: "before" })] }, { skill: "pay" }],
    },
  });
  world.skill("pay", "return 'paid'", { confirm: true });
  const { status, error, run } = await world.json(["run", "./flow.yaml", "--yes"]);
  expect([status, error.code, service.ids().sort()]).toEqual([3, "confirmation_required", ["before", "beside"]]);
  expect(error.hint).toContain(`skillcell runs confirm ${run.id}`);
  const confirm = ({ details }) => world.json(["runs", "confirm", run.id, "--call", details.call]);
  const inner = (await world.json(["runs", "resume", run.id, "--yes"])).error;
  expect(inner.message).toContain("`inner` waits");
  const pay = (await confirm(inner)).error;
  expect(pay.message).toContain("`pay` waits");
  expect(await confirm(pay)).toMatchObject({ status: 0, output: "paid" });
  expect(service.ids().sort()).toEqual(["asks", "before", "beside"]);
});

test.for(["alive", "dead"])("`runs cancel` undoes a run whose process is %s, inner steps included", async (state) => {
  const { world, service } = await withService({
    "inner.yaml": { steps: [act("b", {}, undo("undo b")), act("c", { hang: true })] },
    "flow.yaml": { steps: [act("a", {}, undo("undo a")), { skill: "./inner.yaml" }] },
  });
  const { id, kill, done } = await startUntil(world, service, "c");
  if (state === "dead") await kill();
  expect(await world.json(["runs", "cancel", "last"])).toMatchObject({ id, code: "cancelled", undone: ["a"] });
  if (state === "alive") expect((await done).status).toBe(130);
  expect(service.ids()).toEqual(["a", "b", "c", "undo b", "undo a"]);
  expect((await world.json(["runs", "resume", id])).error.message).toContain("was cancelled");
});

test("a granted value is in no checkpoint, and text that looks like its mark stays text", async () => {
  const env = { TOKEN: "a-value-to-keep-off-the-disk" };
  const give = ["{{ input.early }}", "{{ steps.token.output }}", "{{ steps.a.output }}"];
  const { world, service } = await withService({
    "flow.yaml": { steps: [act("a", { give: "<hidden:TOKEN>" }), { skill: "token" }, act("b", { hang: true, give })] },
  });
  world.skill("token", "return context.env.TOKEN", { permissions: ["env:TOKEN"] });
  const { id, kill } = await startUntil(world, service, "b", { args: ["--early", env.TOKEN], env });
  await kill();
  service.release("b");
  expect(JSON.stringify(world.tree("../home"))).not.toContain(env.TOKEN);
  expect((await world.json(["runs", "resume", id])).error).toMatchObject({
    code: "requirement_missing",
    details: { variable: "TOKEN" },
  });
  expect((await world.json(["runs", "resume", id], { env })).output).toEqual([env.TOKEN, env.TOKEN, "<hidden:TOKEN>"]);
});

test("a confirmation within a step's own code parks the run too, and each yes serves once", async () => {
  const { world, service } = await withService({
    "flow.yaml": { steps: [act("a", {}, undo("undo a")), { skill: "twice" }] },
  });
  world
    .skill("pay", "return 1", { confirm: true })
    .skill("twice", "return (await context.call('pay')) + (await context.call('pay'))", { permissions: ["skill:pay"] });
  const { run } = await world.run("./flow.yaml", {}, { yes: true });
  const { code, details } = (await world.json(["runs", "confirm", run.id])).error;
  expect(code).toBe("confirmation_required");
  expect([(await world.json(["runs", "confirm", run.id, "--call", details.call])).output, service.ids()]).toEqual([
    2,
    ["a"],
  ]);
});

test("`runs cancel` undoes a parked run, and waits for nobody", async () => {
  const asking = { undo: { skill: "act", confirm: true } };
  const steps = [act("a", {}, undo("undo a")), act("b", {}, asking), act("c", {}, { confirm: true })];
  const { world, service } = await withService({ "flow.yaml": { steps } });
  const { run } = await world.run("./flow.yaml", {}, { yes: true });
  expect(await world.json(["runs", "cancel", run.id])).toMatchObject({
    code: "cancelled",
    undone: ["a"],
    undoFailed: [{ step: "b" }],
  });
  expect([service.ids(), (await world.json(["runs", "confirm"])).parked]).toEqual([["a", "b", "undo a"], []]);
});

test("a run of several tries is listed and counted once, and the audit has each try", async () => {
  const { world } = await withService({ "flow.yaml": { cost: 2, steps: [act("a"), act("b", {}, { confirm: true })] } });
  const { run } = await world.json(["run", "./flow.yaml", "--yes"]);
  await world.json(["runs", "confirm", run.id]);
  expect((await world.json(["runs", "list", "--top"])).runs).toMatchObject([{ id: run.id, status: "ok" }]);
  expect((await world.json(["runs", "list", "--top", "--status", "failed"])).runs).toEqual([]);
  expect((await world.json(["runs", "stats", "--skill", "flow"])).stats).toMatchObject([
    { calls: 1, errors: 0, cost: 2 },
  ]);
  expect((await world.cli(["runs", "audit", "--skill", "flow"])).stdout.trim().split("\n")).toHaveLength(2);
  const { stdout } = await world.cli(["runs", "show", run.id]);
  expect([/^Resumed /m.test(stdout), stdout.includes("+-")]).toEqual([true, false]);
});

test("a wrong expression is not said to be resumable, and a resume says that it leaves an edit out", async () => {
  const { world } = await withService({ "flow.yaml": { steps: [act("a", { x: "{{ input.nope }}" })] } });
  expect((await world.json(["run", "./flow.yaml", "--yes"])).error.hint).not.toContain("resume");
  world.write({ "flow.yaml": { steps: [act("a")] } });
  const { status, stderr } = await world.cli(["runs", "resume", "last"]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("`flow` has changed since this run began")]);
});
