import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { historyToJSON } from "@temporalio/common/lib/proto-utils";
import { expect, test, vi } from "vitest";
import { CHECKOUT, World } from "../../support/world.js";
import { act, undo, withService } from "../../workflow/service.js";
import { SECRET } from "./cluster.js";

export const until = (check) => vi.waitFor(check, { timeout: 100_000, interval: 50 });

/** For `replay.test.ts`, without the machine's name and paths. */
function storeHistories(histories, root) {
  function scrubbed(key, value) {
    if (key === "data") return btoa(atob(value).replaceAll(root, ""));
    return typeof value === "string" && /^\d+@/.test(value) ? "worker" : value;
  }
  const lines = histories.map((history) => `${JSON.stringify(JSON.parse(historyToJSON(history)), scrubbed)}\n`);
  writeFileSync(join(CHECKOUT, "test/transports/temporal/histories.jsonl"), lines.join(""));
}

/** What the shared suite leaves out, since it is about processes, approvals and Temporal's own limits. */
export function meaningTests(cluster) {
  async function deployed(files, prepare = (_world) => undefined) {
    const made = await withService(files);
    prepare(made.world);
    await cluster().machine.deploy(made.world, "./flow.yaml");
    const run = (input = {}, options = undefined) =>
      made.world.json(["run", "./flow.yaml", "--yes", "--input", JSON.stringify(input), ...cluster().flag], options);
    return { ...made, run };
  }
  /** A machine that has no skill and no record. */
  const elsewhere = (...args) => new World().json([...args, ...cluster().flag]);

  test("a run parks, goes on with a yes from any machine, and after a failure keeps what still stands", async () => {
    const inner = {
      steps: [act("kept"), act("redone", {}, undo("undo redone")), act("flaky", { fail: 1, retryable: true })],
    };
    const steps = [
      { name: "inner", skill: "./inner.yaml", retry: { delay: "1ms" } },
      {
        parallel: [
          act("asked", { fail: 1, retryable: true }, { confirm: true, retry: { delay: "1ms" } }),
          act("beside"),
        ],
      },
      act("loop", { id: "item" }, { each: "(1..12)", concurrency: 3 }),
      act("second", {}, { confirm: true, ...undo("undo second") }),
      act("last", { fail: 1 }),
    ];
    const { world, service, run } = await deployed({ "flow.yaml": { steps }, "inner.yaml": inner });
    const parked = await run();
    const { id } = parked.run;
    expect(parked.error).toMatchObject({
      code: "confirmation_required",
      hint: expect.stringContaining(`confirm ${id} --temporal`),
    });
    expect(service.ids()).toEqual(["kept", "redone", "flaky", "undo redone", "redone", "flaky", "beside"]);
    expect([service.keysOf("redone").length, service.keysOf("flaky").length]).toEqual([2, 1]);
    expect((await world.json(["runs", "confirm", id])).error.hint).toContain("--temporal");
    expect((await elsewhere("runs", "confirm")).parked).toMatchObject([{ id, skill: "act" }]);

    const waiting = async () => ["--call", (await elsewhere("runs", "show", id)).question.call];
    const again = await world.json(["runs", "confirm", id, ...cluster().flag]);
    expect([again.error.message, service.ids().filter((each) => each === "asked").length]).toEqual([
      expect.stringContaining("`second` waits"),
      2,
    ]);
    expect((await elsewhere("runs", "show", id)).steps.map(({ status }) => status)).toEqual([
      ...Array(4).fill("done"),
      "waiting",
      "pending",
    ]);
    const named = await waiting();
    expect(again.error.hint).toContain(`--call ${again.error.details.call}`);
    expect((await elsewhere("runs", "confirm", id)).error).toMatchObject({
      code: "conflict",
      details: { call: named[1] },
    });
    expect((await elsewhere("runs", "confirm", id, ...named)).error.details).toMatchObject({
      step: "last",
      undone: ["second"],
    });
    const histories = await cluster().histories(id);
    expect(histories.length).toBeGreaterThan(1);
    if (process.env.STORE_HISTORY) storeHistories(histories, cluster().machine.root);

    service.calls.splice(0, Infinity, { id: "last" });
    expect((await elsewhere("runs", "resume", id)).error.code).toBe("confirmation_required");
    expect((await elsewhere("runs", "confirm", id, ...(await waiting()))).output).toEqual({ id: "last" });
    expect(service.ids()).toEqual(["last", "second", "last"]);
    expect((await elsewhere("runs", "list", "--limit", "1")).runs).toMatchObject([{ id, skill: "flow", status: "ok" }]);
  });

  test("a run outlives its caller, and `runs cancel` undoes it from another machine, inner steps included", async () => {
    const inner = { steps: [act("b", {}, undo("undo b")), act("stuck", { hang: true })] };
    const steps = [act("a", {}, undo("undo a")), { skill: "./inner.yaml" }];
    const { world, service } = await deployed({ "flow.yaml": { steps }, "inner.yaml": inner });
    const { child } = world.start(["run", "./flow.yaml", "--yes", ...cluster().flag]);
    await until(() => expect(service.ids()).toContain("stuck"));
    child.kill("SIGKILL");
    const [{ id }] = (await world.json(["runs", "list"])).runs;
    expect(await elsewhere("runs", "cancel", id)).toMatchObject({ code: "cancelled", undone: ["a"] });
    expect(service.ids()).toEqual(["a", "b", "stuck", "undo b", "undo a"]);
    expect((await world.json(["runs", "resume", id, ...cluster().flag])).error.code).toBe("cancelled");
    const onWorker = JSON.parse((await cluster().machine.cli(["runs", "list", "--json", "--limit", "6"])).stdout).runs;
    expect(onWorker.filter(({ parent }) => parent === id).map(({ skill, door }) => `${skill} ${door}`)).toEqual([
      "act temporal",
      "inner temporal",
      "act temporal",
    ]);
  });

  test("a worker goes by its own approvals and policy, and the caller's only narrow them or stop the run", async () => {
    const steps = [act("a", {}, undo("undo a")), act("stuck", { hang: true })];
    const { world, service, run } = await deployed({ "flow.yaml": { steps } });
    world.config({ policy: { limits: { timeout: "3s" } } });
    expect((await run()).error).toMatchObject({ code: "timeout", details: { undone: ["a"] } });
    world.config({});
    service.calls.length = 0;
    const { child, done } = world.start(["run", "./flow.yaml", "--yes", ...cluster().flag]);
    await until(() => expect(service.ids()).toContain("stuck"));
    child.kill("SIGINT");
    expect((await done).status).toBe(130);
    world.config({ policy: { deny: ["network"] } });
    const denied = await run();
    world.config({});
    const widened = await world.json(["run", "./flow.yaml", "--yes", "--allow", "dns", ...cluster().flag]);
    await cluster().machine.cli(["approve", "./flow.yaml", "--revoke"]);
    expect([denied, widened, await run()].map(({ error }) => error.code)).toEqual([
      "permission_denied",
      "usage",
      "approval_required",
    ]);
    expect(service.ids()).toEqual(["a", "stuck", "undo a"]);
  });

  test("a worker with other bytes runs no step, until it has the run's", async () => {
    const { world, service } = await deployed({ "flow.yaml": { steps: [act("a", { hang: true }), act("b")] } });
    const { done, seen } = world.start(["run", "./flow.yaml", "--yes", ...cluster().flag]);
    await until(() => expect(service.ids()).toEqual(["a"]));
    const [file, code] = [
      join(cluster().machine.workspace, "skills/act/execute.ts"),
      world.read("skills/act/execute.ts"),
    ];
    writeFileSync(file, `${code}\n// Changed.`);
    service.release("a");
    await until(() => expect(seen.stderr).toContain("does not have `act` as it was"));
    expect(service.ids()).toEqual(["a"]);
    writeFileSync(file, code);
    expect([(await done).stdout, service.ids()]).toEqual(['{"id":"b"}\n', ["a", "b"]]);
  });

  test("a granted value goes from step to step and is in no history, and text that looks like its mark stays text", async () => {
    const steps = [
      { skill: "token" },
      act("use", { auth: "Bearer {{ steps.token.output }}", raw: "{{ input.raw }}", own: "{{ input.own }}" }),
    ];
    const { service, world } = await deployed({ "flow.yaml": { steps, result: "{{ steps.token.output }}" } }, (each) =>
      each.skill("token", "console.log('It is', context.env.DEPLOY_TOKEN); return context.env.DEPLOY_TOKEN", {
        permissions: ["env:DEPLOY_TOKEN"],
      }),
    );
    const input = { raw: `<hidden:DEPLOY_TOKEN> <hidden-${"0".repeat(32)}:DEPLOY_TOKEN>`, own: SECRET.DEPLOY_TOKEN };
    const args = ["run", "./flow.yaml", "--yes", "--json", "--input", JSON.stringify(input), ...cluster().flag];
    const { stdout, stderr } = await world.cli(args, { env: SECRET });
    const { output, run } = JSON.parse(stdout);
    expect([output, stderr]).toEqual([
      "<hidden:DEPLOY_TOKEN>",
      expect.stringContaining("[token] It is <hidden:DEPLOY_TOKEN>"),
    ]);
    expect(service.calls).toMatchObject([{ auth: `Bearer ${SECRET.DEPLOY_TOKEN}`, ...input }]);
    const texts = [];
    JSON.stringify(await cluster().histories(run.id), (key, value) => {
      if (key === "data") texts.push(Buffer.from(value, "base64").toString());
      return value;
    });
    expect([texts.join().includes("Bearer <hidden-"), texts.join().includes(SECRET.DEPLOY_TOKEN)]).toEqual([
      true,
      false,
    ]);
  });

  test("a granted value may be in a skill's name, and a mark that a filter changed is not sent on", async () => {
    const name = `get-${SECRET.DEPLOY_TOKEN}`;
    const changed = (filter) =>
      act(
        filter.split(":")[0],
        { auth: `{{ steps.token.output | ${filter} }}` },
        { fallback: [{ value: "{{ error.code }}" }] },
      );
    const steps = [{ name: "token", skill: name }, { parallel: ["url_encode", "upcase", "truncate: 50"].map(changed) }];
    const { service, run } = await deployed({ "flow.yaml": { steps } }, (each) =>
      each.skill(name, "return context.env.DEPLOY_TOKEN", { permissions: ["env:DEPLOY_TOKEN"] }),
    );
    expect([Object.values((await run()).output), service.calls]).toEqual([Array(3).fill("invalid_input"), []]);
  });

  test("an input and outputs over Temporal's limit pass, and a loop outgrows its limit on a history", async () => {
    const steps = [
      { name: "large", skill: "echo", input: "{{ input }}" },
      { name: "loop", skill: "echo", each: "(1..200)", concurrency: 10, input: { n: "{{ item }}" } },
    ];
    const result = { text: "{{ steps.large.output.text }}", numbers: "{{ steps.loop.output | map: 'n' }}" };
    const { world } = await deployed({ "flow.yaml": { steps, result } }, (each) => each.skill("echo", "return input"));
    const text = `é𝄞${randomBytes(2_500_000).toString("base64")}`;
    const { output, run } = await world.json(["run", "./flow.yaml", "--input", "-", ...cluster().flag], {
      stdin: JSON.stringify({ text }),
    });
    expect([output.text === text, output.numbers]).toEqual([true, Array.from({ length: 200 }, (_, at) => at + 1)]);
    const events = (await cluster().histories(run.id)).flatMap((history) => history.events);
    expect(events.filter((event) => event.activityTaskScheduledEventAttributes).length).toBe(203);
  });

  test("Temporal fires a schedule with only a worker up", async () => {
    const { world, service } = await deployed({ "flow.yaml": { steps: [act("{{ input.id }}", {}, { name: "a" })] } });
    const add = (cron, ...more) =>
      world.json([
        "schedule",
        "add",
        "./flow.yaml",
        "--yes",
        "--cron",
        cron,
        "--input",
        '{"id":"tick"}',
        ...more,
        ...cluster().flag,
      ]);
    const { schedule } = await add("0 9 29 2 MON", "--name", "rare", "--timezone", "Asia/Tokyo");
    expect(schedule.next).toEqual(Array(3).fill(expect.stringMatching(/-02-\d\dT09:00:00\+09:00/)));
    expect(schedule.next.some((time) => !time.includes("-02-29"))).toBe(true);
    world.write({
      "large.json": { id: randomBytes(100_000).toString("hex") },
      "huge.json": { id: "x".repeat(300_000) },
    });
    const [large, huge] = await Promise.all(
      ["large", "huge"].map((name) => add("0 0 1 1 *", "--name", name, "--input", `@${name}.json`)),
    );
    expect([large.schedule.input, huge.error.code]).toEqual([JSON.parse(world.read("large.json")), "invalid_input"]);
    // Parts would be removed some days later, and the schedule would never run again.
    const stored = await cluster().client.workflowService.describeSchedule({
      namespace: "default",
      scheduleId: "skillcell/skillcell/large",
    });
    expect(stored.schedule.action.startWorkflow.input.payloads[0].data.length).toBeGreaterThan(100_000);
    await add("* * * * * *");
    expect((await add("* * * * *")).error.code).toBe("conflict");
    expect((await add("0 0 L * *", "--name", "odd")).error.code).toBe("usage");
    await until(() => expect(service.keysOf("tick").length).toBeGreaterThan(1));
    expect((await elsewhere("schedule", "remove", "flow")).status).toBe(0);
    expect((await elsewhere("schedule", "list")).schedules).toMatchObject([
      { name: "large" },
      { name: "rare", input: { id: "tick" } },
    ]);
  });
}
