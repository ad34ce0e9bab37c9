import { expect, onTestFinished, test } from "vitest";
import { act, undo, withService } from "../workflow/service.js";

const SLOWLY = { timeout: 20_000 };

/** An approved workflow `flow`, and a caller `agent` with these flags. */
async function withCaller(steps, ...flags) {
  const { world, service } = await withService({ "skills/flow/skill.yaml": { steps } });
  await world.cli(["approve", "flow"]);
  return { world, service, token: (await world.json(["caller", "add", "agent", ...flags])).token };
}

async function startServer(world) {
  const { child, seen, done } = world.start(["serve", "--port", "0", "--json"]);
  const stop = (signal) => child.kill(signal) && done;
  onTestFinished(() => stop("SIGKILL"));
  await expect.poll(() => seen.stdout, SLOWLY).toContain("\n");
  return { url: JSON.parse(seen.stdout).url, stop };
}

test.for([
  ["is killed", "SIGKILL", { prefer: "respond-async" }],
  ["is stopped, with a caller that polls", "SIGTERM", { prefer: "respond-async" }],
  ["is stopped, with a caller that waits", "SIGTERM", {}],
])("a server that %s undoes nothing, and resumes the run at its next start", async ([, signal, prefer]) => {
  const steps = [act("a", {}, undo("undo a")), act("b", { hang: true })];
  // A resume is no new call: the quota has room for the workflow, its steps, and the one that runs again.
  const { world, service, token } = await withCaller(steps, "--rate", "1/1h", "--daily-calls", "4");
  world.config({ server: { drainTimeout: "100ms" } });
  const headers = { authorization: `Bearer ${token}` };
  const first = await startServer(world);
  const asked = { ...headers, ...prefer, "content-type": "application/json", "idempotency-key": "one" };
  const answering = fetch(`${first.url}/skills/flow/execute`, { method: "POST", headers: asked, body: "{}" });
  await expect.poll(() => service.ids(), SLOWLY).toContain("b");
  const stopped = first.stop(signal);
  const answer = await (await answering).json();
  expect([(await stopped).status, answer.error?.code]).toEqual([
    signal === "SIGTERM" ? 0 : null,
    prefer.prefer ? undefined : "unavailable",
  ]);
  service.release("b");
  const { url } = await startServer(world);
  await expect
    .poll(async () => (await fetch(`${url}/runs/${answer.id ?? answer.run.id}`, { headers })).json(), SLOWLY)
    .toMatchObject({ status: "ok", caller: "agent", door: "http", output: { id: "b" } });
  expect([service.ids(), service.keysOf("b").length]).toEqual([["a", "b", "b"], 1]);
});

test("a run that uses up its caller's quota is still undone, at every depth, and the undo is counted", async () => {
  const steps = [act("a", {}, { undo: { skill: "./tidy.yaml" } }), act("b")];
  const { world, service } = await withCaller(steps, "--daily-calls", "2");
  await world.write({ "skills/flow/tidy.yaml": { steps: [act("undo a")] } }).cli(["approve", "flow"]);
  expect(await world.error("flow", {}, { caller: "agent" })).toMatchObject({
    code: "quota_exceeded",
    details: { step: "b", undone: ["a"], undoFailed: [] },
  });
  expect(service.ids()).toEqual(["a", "undo a"]);
  expect(JSON.stringify(await world.json(["caller", "list"]))).toContain('"calls":4');
});

test("a revoked caller's run cannot go on, and `runs cancel` undoes it", async () => {
  const { world, service } = await withCaller([act("a", {}, undo("undo a")), act("b", {}, { confirm: true })]);
  const { run } = await world.run("flow", {}, { caller: "agent" });
  await world.cli(["caller", "revoke", "agent"]);
  expect((await world.json(["runs", "confirm", run.id])).error.code).toBe("unauthenticated");
  expect(await world.json(["runs", "cancel", run.id])).toMatchObject({ code: "cancelled", undone: ["a"] });
  expect(service.ids()).toEqual(["a", "undo a"]);
});
