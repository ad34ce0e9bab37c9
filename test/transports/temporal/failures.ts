import { expect, onTestFinished, test } from "vitest";
import { act, withService } from "../../workflow/service.js";
import { Machine } from "./cluster.js";
import { until } from "./meaning.js";

const RUNS = Array.from({ length: 50 }, (_, at) => at);
const STEPS = ["first", "second", "third"];
const TOKEN = "an-operator-token-of-some-length";

/** A gateway and two workers on a queue of their own. */
async function fleet(address) {
  const steps = STEPS.map((name, at) => {
    const sum = `{{ ${at === 0 ? "input.n" : `steps.${STEPS[at - 1]}.output`} | plus: 100 }}`;
    return { ...act(`${name} {{ input.n }}`, { give: sum, hang: name === "second" }), name };
  });
  const { world, service } = await withService({ "skills/flow/skill.yaml": { steps } });
  world.write({
    "skills/act/skill.yaml": { ...JSON.parse(world.read("skills/act/skill.yaml")), limits: { timeout: "5m" } },
  });
  const machines = [new Machine(), new Machine()];
  onTestFinished(() => Promise.all(machines.map((machine) => machine.close())));
  const starting = machines.map(async (machine) => {
    await machine.deploy(world, "flow");
    return machine.worker(address, ["--concurrency", "6", "--port", "0"]);
  });
  await world.cli(["approve", "flow", "--yes"]);
  const gateway = world.start(["serve", "--json", "--port", "0", "--temporal", address], {
    env: { SKILLCELL_TOKEN: TOKEN },
  });
  onTestFinished(() => void gateway.child.kill("SIGKILL"));
  const { url } = await until(() => JSON.parse(gateway.seen.stdout));
  const call = async (n) => {
    const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
    const answer = await fetch(`${url}/skills/flow/execute`, { method: "POST", headers, body: JSON.stringify({ n }) });
    const { output, error } = await answer.json();
    return error ?? output;
  };
  return { world, service, call, workers: await Promise.all(starting), addWorker: () => machines[1].worker(address) };
}

export function failureTests(cluster) {
  /** Breaks something while steps are in flight on every worker. */
  async function survive({ service, call }, runs, breakIt) {
    const results = Promise.all(runs.map(call));
    const held = () => runs.filter((n) => service.held.get(`second ${n}`));
    await until(() => expect(held().length).toBe(12));
    const brokenAt = await breakIt();
    for (const n of runs) service.release(`second ${n}`);
    expect(await results).toEqual(runs.map((n) => n + 300));
    for (const n of runs) {
      const order = service.calls
        .filter(({ id }) => id.endsWith(` ${n}`))
        .map(({ id }) => STEPS.indexOf(id.split(" ")[0]));
      // A step has finished once the next has begun.
      expect([order, STEPS.map((name) => service.keysOf(`${name} ${n}`).length)]).toEqual([
        order.toSorted(),
        [1, 1, 1],
      ]);
    }
    return brokenAt;
  }

  test("50 runs on two workers outlive a restart of Temporal, and then the death of a worker", {
    timeout: 400_000,
  }, async () => {
    const { server } = cluster();
    const made = await fleet(`${server.address}/default/fleet`);
    const { service, workers } = made;
    const health = async () => (await fetch(`${workers[0].url}/healthz`)).status;
    await survive(made, RUNS, async () => {
      await server.kill();
      await until(async () => expect(await health()).toBe(503));
      expect(await made.call(-1)).toMatchObject({
        code: "unavailable",
        retryable: false,
        details: { outcome: "unknown" },
      });
      await server.start();
    });
    await until(async () => expect(await health()).toBe(200));

    service.calls.length = 0;
    const lonely = made.world.start(["run", "flow", "--input", "{}", "--temporal", `${server.address}/default/nobody`]);
    onTestFinished(() => void lonely.child.kill("SIGKILL"));
    const later = RUNS.map((n) => n + 50);
    const brokenAt = await survive(made, later, async () => {
      workers[1].child.kill("SIGKILL");
      await workers[1].exit;
      return performance.now();
    });
    const repeats = service.calls.filter(({ id }, at) => service.ids().indexOf(id) < at);
    expect(repeats.map(({ id }) => id.split(" ")[0])).toEqual(Array(6).fill("second"));
    expect(repeats.at(-1).at - brokenAt).toBeLessThan(30_000);

    await until(() => expect(lonely.seen.stderr).toContain("waits for a free worker"));

    const last = made.call(100);
    await until(() => expect(service.held.get("second 100")).toBeDefined());
    workers[0].child.kill("SIGTERM");
    await until(async () => expect(await health()).toBe(503));
    service.release("second 100");
    expect(await workers[0].exit).toEqual([0, null]);
    await made.addWorker();
    expect([await last, service.ids().filter((id) => id.endsWith(" 100"))]).toEqual([
      400,
      STEPS.map((name) => `${name} 100`),
    ]);
  });
}
