/** @module-tag real */
import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { Objm } from "@nats-io/obj";
import { Svcm } from "@nats-io/services";
import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";
import { addCaller, mcpClient, served, until } from "../support.js";
import { bareClient, ECHO, natsServer, SLOW, startWorker } from "./support.js";

const TEXT = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
const WRITE = "await context.fs.writeFile('out.txt', 'made'); return 1";

test("`run`, `list`, `serve` and `mcp` need no copy of a skill", async (context) => {
  const { url } = await natsServer(context);
  const here = new World();
  const nobody = await here.json(["run", "slow", "--nats", url]);
  expect(nobody).toMatchObject({ status: 5, error: { code: "unavailable", retryable: true } });

  const there = new World()
    .skill("slow", `${SLOW} return { slept: input.ms }`, {
      version: "1.2.0",
      input: { type: "object", properties: { ms: { type: "integer", default: 20 } } },
    })
    .skill("café tool", "", { actions: { shout: { input: TEXT } } })
    .write({ "skills/café tool/execute.ts": "export const execute = ({ text }) => text.toUpperCase();" });
  await startWorker(there, url);
  expect(await here.cli(["run", "slow", "--nats", url])).toEqual({
    status: 0,
    stdout: expect.stringMatching(/^\{\s*"slept": ?20\s*\}\n$/),
    stderr: "[slow] asleep\n",
  });
  const [{ id }] = (await here.json(["runs", "list"])).runs;
  const [, workersRun] = /^Worker .* the run (\S+)$/m.exec((await here.cli(["runs", "show", id])).stdout);
  expect((await there.cli(["runs", "show", workersRun])).stdout).toContain("through nats");
  expect(readdirSync(here.workspace)).toEqual([]);
  const run = (...args) => here.json(["run", ...args, "--nats", url]);
  const [shouted, ranged, late, misspelt, path, allowed, listed] = await Promise.all([
    run("café tool:shout", "é"),
    run("slow@^1", "--ms", "1"),
    run("slow@^2"),
    run("slwo"),
    run("./slow"),
    run("slow", "--allow", "network"),
    here.json(["list", "--nats", url]),
  ]);
  expect([shouted.output, ranged.output]).toEqual(["É", { slept: 1 }]);
  expect([late, path, allowed].map(({ error }) => error.code)).toEqual(["not_found", "not_found", "usage"]);
  expect(misspelt.error).toMatchObject({ code: "unavailable", hint: expect.stringContaining("`slow`") });
  expect(listed.skills).toContainEqual(
    expect.objectContaining({ name: "slow", version: "1.2.0", kind: "js", scope: "worker" }),
  );

  const gateway = await served(here, ["--nats", url]);
  expect((await gateway.execute("slow", { ms: 1 })).body.output).toEqual({ slept: 1 });
  expect((await gateway.execute("slow", { ms: "x" })).status).toBe(400);
  expect((await gateway.ask("/skills/slow")).body).toMatchObject({ version: "1.2.0", limits: { timeout: "30s" } });
  const client = await mcpClient(here, { args: ["--nats", url] });
  const { tools } = await client.listTools();
  expect(tools.find(({ name }) => name === "slow").inputSchema.properties.ms.type).toBe("integer");
  expect((await client.callTool({ name: "slow", arguments: {} })).content[0].text).toContain("slept");

  there.skill("later", "return 'new'");
  await until(async () =>
    expect((await gateway.ask("/skills")).body.skills.map(({ name }) => name)).toContain("later"),
  );
  expect((await gateway.execute("later")).body.output).toBe("new");
});

test("a bare client discovers the service, calls it, follows, cancels and gets a callback", async (context) => {
  const { url } = await natsServer(context);
  const [hook, other] = [await serve(), await serve()];
  const world = new World().skill("echo", ECHO, { input: TEXT }).skill("slow", SLOW);
  world.config({ server: { callbackOrigins: [hook.origin] } });
  const worker = await startWorker(world, url, [], { SKILLCELL_TOKEN: "secret" });
  const { connection, ask, call } = await bareClient(url);

  const monitor = new Svcm(connection).client({ strategy: "count", maxMessages: 1, maxWait: 20_000 });
  const { value: info } = await (await monitor.info("skillcell"))[Symbol.asyncIterator]().next();
  expect(info.endpoints).toContainEqual(
    expect.objectContaining({ subject: "skillcell.call.echo", queue_group: "skillcell" }),
  );
  expect(await call("echo", { input: { text: "hi" }, caller: null })).toMatchObject({
    ...{ v: 1, ok: true, output: { text: "hi" } },
    ...{ run: { skill: "echo" }, worker: { started: true } },
  });
  const refused = await ask("echo", "");
  expect([refused.json().error.code, refused.headers.get("Nats-Service-Error-Code")]).toEqual(["invalid_input", "400"]);
  for (const [body, code] of [
    ["{", "invalid_input"],
    ["[]", "usage"],
    [{ v: 2 }, "incompatible"],
    [{ dryRun: true }, "usage"],
    [{ timeout_ms: "1s" }, "usage"],
    [{ deny: ["nonsense"], input: { text: "" } }, "usage"],
    [{ callback_url: other.origin }, "permission_denied"],
  ])
    expect([body, (await call("echo", body)).error.code]).toEqual([body, code]);
  await expect(ask("absent")).rejects.toThrow(/no responders/);
  expect((await call("slow", { timeout_ms: 300 })).error.code).toBe("timeout");

  const heard = [];
  connection.subscribe("replies", { callback: (_error, message) => void heard.push(message.json()) });
  connection.publish("skillcell.call.slow", JSON.stringify({ id: "mine", follow: true }), { reply: "replies" });
  await until(() => expect(heard).toContainEqual({ event: "alive" }));
  await until(() =>
    expect(heard).toContainEqual({ event: "log", data: { skill: "slow", level: "info", message: "asleep" } }),
  );
  connection.publish("skillcell.cancel.mine");
  await until(() => expect(heard.at(-1).error.code).toBe("cancelled"));

  connection.publish(
    "skillcell.call.echo",
    JSON.stringify({ input: { text: "later" }, callback_url: `${hook.origin}/done` }),
  );
  await until(() => expect(hook.requests).toHaveLength(1));
  const key = createHash("sha256").update("skillcell-callback:secret").digest("base64");
  expect(new Webhook(key).verify(hook.requests[0].body, hook.requests[0].headers).output).toEqual({ text: "later" });
  connection.publish("skillcell.call.echo", JSON.stringify({ callback_url: other.origin }));
  await until(() => expect(worker.seen.stderr).toContain("No callback may go to"));
  expect(other.requests).toEqual([]);
});

test("only the worker's operator approves, confirms or widens", async (context) => {
  const { url } = await natsServer(context);
  const there = new World()
    .skill("writer", WRITE, { permissions: ["fs-write"] })
    .skill("reader", "return context.fs.readFile('private/a.txt')", { permissions: ["fs-read"], confirm: true })
    .skill("echo", ECHO)
    .write({ "private/a.txt": "text" });
  await addCaller(there, "limited", "--skills", "echo");
  await startWorker(there, url);
  const here = new World();
  const { call } = await bareClient(url);
  const run = (...args) => here.json(["run", ...args, "--nats", url]);
  expect((await run("writer", "--yes")).error.code).toBe("approval_required");
  for (const widening of [{ yes: true }, { allow: ["network"] }, { confirmed: ["x"] }, { unsandboxed: true }])
    expect((await call("echo", widening)).error.code).toBe("usage");
  expect((await call("reader", { caller: "limited" })).error.code).toBe("permission_denied");

  const { error } = await run("reader", "--yes", "--deny", "fs-read:private");
  expect(error.code).toBe("confirmation_required");
  expect((await there.json(["runs", "confirm", error.details.runId, "--yes"])).error.code).toBe("permission_denied");

  await there.cli(["approve", "writer", "--yes"]);
  await until(async () => expect((await call("writer", { deny: ["fs-write"] })).error.code).toBe("permission_denied"));
  expect((await run("writer", "--dry-run")).effects).toMatchObject([{ type: "fs.write" }]);
  expect(existsSync(there.path("out.txt"))).toBe(false);
  expect((await run("writer")).output).toBe(1);
  expect(there.read("out.txt")).toBe("made");
  await there.cli(["approve", "writer", "--revoke"]);
  // A worker can withdraw the skill between a caller's finding it and calling it.
  expect(["approval_required", "unavailable"]).toContain((await run("writer")).error.code);
  await until(async () => expect((await run("writer")).error.code).toBe("approval_required"));
});

test("a call crosses workers with its caller, trace, logs, cost, deadline and cancellation", async (context) => {
  const { url } = await natsServer(context);
  const collector = await serve((_request, response) => response.end("{}"));
  const env = {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${collector.origin}/v1/traces`,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
  };
  const first = new World()
    .skill("outer", "return context.call('inner', input)", { permissions: ["skill:inner"], cost: 1 })
    .skill("hasty", "return context.call('inner', {})", { permissions: ["skill:inner"], limits: { timeout: "3s" } })
    .skill("leaf", "return 'leaf'", { cost: 4 })
    .skill("ping", "return context.call('pong', {})", { permissions: ["skill:pong"] })
    .write({ "skills/flow/skill.yaml": { name: "flow", steps: [{ skill: "inner", input: { ms: 1 } }] } });
  const second = new World()
    .skill("inner", `${SLOW} return context.call('leaf', {})`, { permissions: ["skill:leaf"], cost: 2 })
    .skill("pong", "return context.call('ping', {})", { permissions: ["skill:ping"] });
  const here = new World();
  const token = await addCaller(here, "agent", "--daily-cost", "7");
  // With one turn each, a call that comes back to its first worker must borrow the turn of the one that waits for it.
  const workers = await Promise.all(
    [first, second].map((world) => startWorker(world, url, ["--concurrency", "1"], env)),
  );
  const gateway = await served(here, ["--nats", url], env);
  const { body } = await gateway.execute("outer", { ms: 1 }, { token });
  expect(body.output).toBe("leaf");
  expect((await gateway.execute("outer", { ms: 1 }, { token })).body.error.code).toBe("quota_exceeded");
  const newest = async (world, skill) => (await world.json(["runs", "list", "--skill", skill])).runs[0];
  await until(async () => expect(await newest(second, "inner")).toMatchObject({ caller: "agent", door: "nats" }));
  expect((await gateway.execute("flow")).body.output).toBe("leaf");
  expect((await gateway.execute("ping")).body.error.details.limit).toBe("depth");

  const { connection } = await bareClient(url);
  const sent = [];
  connection.subscribe("skillcell.call.inner.*", { callback: (_error, message) => void sent.push(message.json()) });
  await connection.flush();
  expect((await gateway.execute("hasty")).body.error.code).toBe("timeout");
  expect(sent[0].timeout_ms).toBeLessThanOrEqual(3000);

  const running = here.start(["run", "outer", "--nats", url]);
  await until(() => expect(running.seen.stderr).toContain("[inner] asleep"));
  running.child.kill("SIGINT");
  expect((await running.done).status).toBe(130);
  await until(async () => expect((await newest(second, "inner")).code).toBe("cancelled"));

  await Promise.all([gateway, ...workers].map(({ child, done }) => child.kill() && done));
  const spans = collector.requests
    .flatMap((request) => JSON.parse(request.body).resourceSpans)
    .flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans))
    .filter(({ traceId }) => traceId === body.run.traceId);
  const chain = [spans.find(({ parentSpanId }) => !parentSpanId)];
  for (const { spanId } of chain) chain.push(...spans.filter(({ parentSpanId }) => parentSpanId === spanId));
  expect(chain.map(({ name }) => name.slice(4))).toEqual(["outer", "outer", "inner", "inner", "leaf", "leaf"]);
});

test("a quota counts a call once where a gateway and a worker share a home", async (context) => {
  const { url } = await natsServer(context);
  const world = new World().skill("echo", ECHO);
  const token = await addCaller(world, "agent", "--daily-calls", "2");
  await startWorker(world, url);
  const { execute } = await served(world, ["--nats", url]);
  const statuses = [];
  for (let count = 0; count < 3; count++) statuses.push((await execute("echo", {}, { token })).status);
  expect(statuses).toEqual([200, 200, 429]);
});

test("a large payload goes through the object store", async (context) => {
  const { url } = await natsServer(context, ["--jetstream"], "max_payload: 65536");
  await startWorker(new World().skill("echo", "context.log.info(input.text); return input"), url);
  const text = "é好x".repeat(100_000);
  const here = new World().write({ "big.txt": text });
  expect((await here.json(["run", "echo", "--from", "text=big.txt", "--nats", url])).output).toEqual({ text });
  const { connection, call } = await bareClient(url);
  const store = await new Objm(connection).open("skillcell-payloads");
  expect(await store.list()).toEqual([]);

  await store.putBlob({ name: "mine" }, Buffer.from(JSON.stringify({ text })));
  const { result_object } = await call("echo", { input_object: "mine" });
  expect(JSON.parse(Buffer.from(await store.getBlob(result_object)).toString()).output).toEqual({ text });
  expect((await call("echo", { input_object: "absent" })).error.code).toBe("not_found");
});

test("without JetStream, a large payload is refused in plain words", async (context) => {
  const { url } = await natsServer(context, [], "max_payload: 65536");
  await startWorker(
    new World().skill("big", "return 'x'.repeat(100000)", { description: "long ".repeat(20_000) }),
    url,
  );
  const here = new World().write({ "big.txt": "x".repeat(100_000) });
  const refusal = { code: "resource_exhausted", hint: expect.stringContaining("--jetstream") };
  expect((await here.json(["run", "big", "--from", "text=big.txt", "--nats", url])).error).toMatchObject(refusal);
  expect((await here.json(["run", "big", "--nats", url])).error).toMatchObject({
    ...refusal,
    details: { outcome: "succeeded" },
  });
});
