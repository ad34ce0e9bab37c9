import { createHash } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";
import { addCaller, OPERATOR, SLEEP, served, until } from "../support.js";

const ASYNC = { headers: { prefer: "wait=5, respond-async" } };
const RANDOM =
  "await new Promise((end) => setTimeout(end, 200)); return { n: Math.random(), key: context.run.idempotencyKey }";

test("an asynchronous call is polled, followed and cancelled, here or from another process", async () => {
  const world = new World().skill("sleep", SLEEP, { input: { type: "object" } });
  const { ask, execute } = await served(world);
  const { status, headers, body } = await execute("sleep", { ms: 500 }, ASYNC);
  expect([status, headers.get("location")]).toEqual([202, `/runs/${body.id}`]);
  expect((await ask(body.location)).body.status).toBe("running");
  const events = async () => (await ask(`${body.location}/events`)).text.match(/(?<=^event: )\w+|asleep|slept/gm);
  expect(await events()).toEqual(["log", "asleep", "progress", "result", "slept"]);
  expect(await events()).toEqual(["log", "asleep", "result", "slept"]);
  expect((await ask(body.location)).body).toMatchObject({ status: "ok", ok: true, output: { slept: true } });
  expect((await ask(`${body.location}/cancel`, { body: "" })).status).toBe(409);
  expect((await execute("sleep", [], ASYNC)).status).toBe(400);
  for (const cancel of [(id) => ask(`/runs/${id}/cancel`, { body: "" }), (id) => world.cli(["runs", "cancel", id])]) {
    const { id } = (await execute("sleep", {}, ASYNC)).body;
    await cancel(id);
    await until(async () => expect((await ask(`/runs/${id}`)).body.error.code).toBe("cancelled"));
  }
});

test("an idempotency key runs a call once, across parallel requests and restarts, for its caller alone", async () => {
  const world = new World().skill("random", RANDOM, { input: { type: "object" } }).skill("sleep", SLEEP);
  const token = await addCaller(world, "bot");
  const first = await served(world);
  const keyed = (key, more = {}) => ({ headers: { "idempotency-key": key, ...more } });
  expect((await first.execute("random", [], keyed("k"))).status).toBe(400);
  const answers = await Promise.all([1, 2, 3].map(() => first.execute("random", { a: 1, b: 2 }, keyed("k"))));
  const { output } = answers[0].body;
  expect(answers.map(({ body }) => body.output)).toEqual([output, output, output]);
  expect((await first.execute("random", { a: 2 }, keyed("k"))).status).toBe(409);
  const other = (await first.execute("random", { a: 1, b: 2 }, { ...keyed("k"), token })).body.output;
  expect([other.n === output.n, other.key === output.key]).toEqual([false, false]);
  await first.execute("sleep", {}, keyed("lost", ASYNC.headers));
  first.child.kill("SIGKILL");
  await first.done;
  const second = await served(world);
  const again = await second.execute("random", { b: 2, a: 1 }, keyed('"k"'));
  expect([again.body.output, again.headers.get("idempotency-replayed")]).toEqual([output, "true"]);
  expect((await second.execute("sleep", {}, keyed("lost"))).body.error.message).toMatch(/outcome is unknown/);
});

test("an idempotency key holds for JSON-RPC, and for each request of a batch", async () => {
  const { ask } = await served(new World().skill("random", RANDOM));
  const call = (id, params = {}) => ({ jsonrpc: "2.0", id, method: "random", params });
  const rpc = async (key, body) => (await ask("/rpc", { body, headers: { "idempotency-key": key } })).body;
  const { result } = await rpc("one", call(1));
  expect(await rpc("one", call(2))).toEqual({ jsonrpc: "2.0", id: 2, result });
  expect((await rpc("one", call(3, { a: 1 }))).error.data.code).toBe("conflict");
  const replies = await rpc("batch", [call(1), call(2)]);
  expect(new Set([result.n, ...replies.map((reply) => reply.result.n)]).size).toBe(3);
  expect(await rpc("batch", [call(1), call(2)])).toEqual(replies);
});

test("a stored result never holds a granted value", async () => {
  const world = new World().skill("leak", "return context.env.KEY", { permissions: ["env:KEY"] });
  await world.cli(["approve", "leak", "--yes"]);
  const { execute } = await served(world, [], { KEY: "a-planted-value" });
  const call = async () => (await execute("leak", {}, { headers: { "idempotency-key": "k" } })).body;
  expect([(await call()).output, (await call()).error.code]).toEqual(["a-planted-value", "requirement_missing"]);
  expect(JSON.stringify(world.tree("../home"))).not.toContain("a-planted-value");
});

test("a callback gets the signed result, with retries, and only at a listed origin", async () => {
  const receiver = await serve((_request, response) =>
    response.writeHead(receiver.requests.length === 1 ? 503 : 204).end(),
  );
  const unlisted = await serve();
  const world = new World().skill("echo", "return input").config({ server: { callbackOrigins: [receiver.origin] } });
  const { ask } = await served(world);
  const call = (url) =>
    ask(`/skills/echo/execute?callback_url=${encodeURIComponent(url)}`, { body: { a: 1 }, ...ASYNC });
  expect([(await call(unlisted.origin)).status, (await call("file:///etc/passwd")).status]).toEqual([403, 400]);
  const { body } = await call(`${receiver.origin}/done`);
  await until(() => expect(receiver.requests).toHaveLength(2));
  const key = createHash("sha256").update(`skillcell-callback:${OPERATOR}`).digest("base64");
  const sent = receiver.requests[1];
  expect(new Webhook(key).verify(sent.body, sent.headers)).toMatchObject({
    ok: true,
    output: { a: 1 },
    run: { id: body.id },
  });
  expect(unlisted.requests).toEqual([]);
});

test("only the operator confirms and replays, and a caller sees only its own runs and cache", async () => {
  const world = new World()
    .skill("risky", "return input", { confirm: true })
    .skill("outer", "return [await context.call('risky', { n: 1 }), await context.call('risky', { n: 1 })]", {
      permissions: ["skill:risky"],
    })
    .skill("cached", RANDOM, { cache: "1h" })
    .skill("fail", "throw new Error(String(Math.random()))");
  const [a, b] = [await addCaller(world, "a"), await addCaller(world, "b")];
  const { ask, execute } = await served(world);
  const parked = await execute("outer", {}, { token: a });
  const { runId } = parked.body.error.details;
  expect([parked.status, parked.body.error.code, runId]).toEqual([403, "confirmation_required", parked.body.run.id]);
  const act = (id, verb, token) => ask(`/runs/${id}/${verb}`, { body: "", token });
  expect([(await act(runId, "confirm", a)).status, (await act(runId, "cancel", b)).status]).toEqual([403, 404]);
  const { code, details } = (await act(runId, "confirm")).body.error;
  expect(code).toBe("confirmation_required");
  expect((await ask(`/runs/${runId}/confirm`, { body: { call: details.call } })).status).toBe(200);
  const seen = (await ask(`/runs/${runId}`, { token: a })).body;
  expect([seen.caller, seen.output, seen.environment]).toEqual(["a", [{ n: 1 }, { n: 1 }], undefined]);
  for (const path of [`/runs/${runId}`, `/runs/${runId}/events`, "/runs/last"])
    expect((await ask(path, { token: b })).status).toBe(404);
  expect((await ask("/runs?caller=a", { token: b })).body).toEqual({ runs: [], parked: [] });
  expect((await ask("/stats?caller=a", { token: b })).body.stats).toEqual([]);
  expect((await ask("/metrics", { token: b })).status).toBe(403);
  const cached = async (token) => (await execute("cached", {}, { token })).body.output.n;
  const own = await cached(a);
  expect([(await cached(a)) === own, (await cached(b)) === own]).toEqual([true, false]);
  const { run, error } = (await execute("fail", {}, { token: a })).body;
  expect((await act(run.id, "replay", a)).status).toBe(403);
  expect((await act(run.id, "replay")).body).toMatchObject({
    error: { message: error.message },
    replay: { same: true },
  });
});
