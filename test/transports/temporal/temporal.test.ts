/** @module-tag real */
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { afterAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { needs } from "../../support/processes.js";
import { CHECKOUT, World } from "../../support/world.js";
import { workflowSuite } from "../../workflow/suite.js";
import { bareClient, natsServer, startWorker } from "../nats/support.js";
import { startCluster } from "./cluster.js";
import { failureTests } from "./failures.js";
import { meaningTests } from "./meaning.js";
import { newerFormatTests } from "./newer.js";

/* One file, so that all share one server. */

vi.setConfig({ testTimeout: 150_000 });

let cluster: Awaited<ReturnType<typeof startCluster>>;
beforeEach(async (context) => {
  if (!cluster) needs(context, "temporal");
  cluster ??= await startCluster();
});
afterAll(() => cluster?.close());

workflowSuite("on Temporal", async (world, input, { signal }) => {
  const { machine, ask, client } = cluster;
  await machine.deploy(world.write({ "skills/flow/skill.yaml": world.read("flow.yaml") }), "flow");
  const { id, location } = await (await ask("/skills/flow/execute", input, { prefer: "respond-async" })).json();
  const cancel = () => ask(`${location}/cancel`, {});
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  const [, result] = /^event: result\ndata: (.*)/m.exec(await (await ask(`${location}/events`)).text());
  const { notes } = await (await ask(location)).json();
  expect((await client.workflow.getHandle(id).describe()).type).toBe("skillcellRun");
  return { ...JSON.parse(result), steps: notes.steps };
});

meaningTests(() => cluster);
newerFormatTests(() => cluster);

test("a workflow that a worker takes from NATS runs on Temporal, in one trace", async (context) => {
  const { url } = await natsServer(context);
  const world = new World({ "skills/flow/skill.yaml": { steps: [{ skill: "echo", input: "{{ input }}" }] } });
  world.skill("echo", "return { ...input, trace: context.run.traceId }");
  world.skill("later", "throw Object.assign(new Error('Not yet'), { retryable: true })");
  world.write({ "skills/patient/skill.yaml": { steps: [{ skill: "later", retry: { delay: "1h" } }] } });
  const flag = ["--temporal", `${cluster.server.address}/default/both`];
  await startWorker(world, url, [...flag, "--concurrency", "1"]);
  // It waits on Temporal, and leaves the worker's one turn to the next call.
  const { connection, call } = await bareClient(url);
  const patient = call("patient", { id: "patient" });
  const { output, run } = await new World().json(["run", "flow", "--input", '{"n":1}', "--nats", url]);
  expect(output).toEqual({ n: 1, trace: run.traceId });
  connection.publish("skillcell.cancel.patient");
  expect((await patient).error.code).toBe("cancelled");
  const listed = async () => (await world.json(["runs", "list", "--skill", "flow", ...flag])).runs;
  await expect.poll(listed).toMatchObject([{ skill: "flow", status: "ok" }]);
});

test("a signed workflow's signature covers a workflow among its own files, as it does on one machine", async () => {
  const world = new World({
    "skills/outer/skill.yaml": { name: "outer", version: "1.0.0", steps: [{ skill: "./inner" }] },
    "skills/outer/inner/skill.yaml": { name: "inner", steps: [{ skill: "./leaf" }] },
  }).skill("leaf", "return 'reached'", {}, "skills/outer/inner");
  await world.cli(["key", "generate", "one"]);
  expect((await world.cli(["sign", "skills/outer", "--key", "one"])).stderr).not.toContain("error");
  world.config({ policy: { requireSignature: true } });
  expect((await world.json(["run", "outer"])).output).toBe("reached");
  const flag = ["--temporal", `${cluster.server.address}/default/signed`];
  const worker = world.start(["worker", ...flag]);
  onTestFinished(() => void worker.child.kill("SIGKILL"));
  expect(await world.json(["run", "outer", ...flag])).toMatchObject({ ok: true, output: "reached" });
  expect((await world.json(["run", "./skills/outer/inner", ...flag])).error.code).toBe("untrusted");
});

test("`runs confirm --call` confirms only the call that was shown", async () => {
  const steps = [{ skill: "pay", each: "{{ input.items }}", input: { item: "{{ item }}" } }];
  const world = new World({ "skills/flow/skill.yaml": { steps } }).skill("pay", "return input.item", { confirm: true });
  const flag = ["--temporal", `${cluster.server.address}/default/confirming`];
  const worker = world.start(["worker", ...flag]);
  onTestFinished(() => void worker.child.kill("SIGKILL"));
  const { run } = await world.json(["run", "flow", "--input", '{"items":[1,1]}', ...flag]);
  const waiting = async () => (await world.json(["runs", "show", run.id, ...flag])).question.call;
  const confirm = (call) => new World().json(["runs", "confirm", run.id, "--call", call, ...flag]);
  const first = await waiting();
  expect((await confirm(first)).error.code).toBe("confirmation_required");
  expect((await confirm(first)).error.code).toBe("conflict");
  expect((await confirm(await waiting())).output).toEqual([1, 1]);
});

test("a bad address, namespace or run gets a coded error", async () => {
  const world = new World();
  const { address } = cluster.server;
  const codeOf = async (typed, args = ["list"], env = {}) =>
    (await world.json(["runs", ...args, "--temporal", typed], { env })).error.code;
  expect(
    await Promise.all([
      codeOf(`http://user:word@${address}`),
      codeOf(address, ["list"], { TEMPORAL_API_KEY: "a-key" }),
      codeOf(`${address}/absent`),
      codeOf(address, ["show", "absent"]),
      codeOf(`tls://${address}`),
    ]),
  ).toEqual(["usage", "usage", "not_found", "not_found", "unavailable"]);
});

test("a caller and a worker connect over TLS, with a client certificate", async (context) => {
  needs(context, "openssl", ["version"]);
  const world = new World({ "flow.yaml": { steps: [], result: "secure" } });
  const make = (name, ...more) => {
    const [key, cert] = ["key", "pem"].map((ending) => join(world.root, `${name}.${ending}`));
    const args = [
      "req",
      "-x509",
      "-newkey",
      "rsa:2048",
      "-nodes",
      "-subj",
      `/CN=${name}`,
      "-keyout",
      key,
      "-out",
      cert,
    ];
    execFileSync("openssl", [...args, ...more], { stdio: "ignore" });
    return { key, cert };
  };
  const authority = make("authority");
  const signed = ["-CA", authority.cert, "-CAkey", authority.key, "-addext", "basicConstraints=CA:FALSE"];
  const leaf = make("localhost", ...signed, "-addext", "subjectAltName=DNS:localhost");
  const [key, cert, ca] = [leaf.key, leaf.cert, authority.cert].map((path) => readFileSync(path));
  const front = createServer({ key, cert, ca, requestCert: true, ALPNProtocols: ["h2"] }, (socket) => {
    const back = connect(cluster.server.port, "127.0.0.1");
    for (const end of [socket, back]) end.on("error", () => [socket.destroy(), back.destroy()]);
    socket.pipe(back).pipe(socket);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void front.close());
  await once(front, "listening");
  const address = `tls://localhost:${front.address().port}/default/secure`;
  const trust = { TEMPORAL_TLS_SERVER_CA_CERT_PATH: authority.cert };
  const env = { ...trust, TEMPORAL_TLS_CLIENT_CERT_PATH: leaf.cert, TEMPORAL_TLS_CLIENT_KEY_PATH: leaf.key };
  const worker = world.start(["worker", "--temporal", address], { env });
  onTestFinished(() => void worker.child.kill("SIGKILL"));
  const run = (given) => world.json(["run", "./flow.yaml", "--temporal", address], { env: given });
  const [taken, refused] = await Promise.all([run(env), run(trust)]);
  expect([taken.output, refused.error.code]).toEqual(["secure", "unavailable"]);
});

test("without Temporal's packages all else runs, and the flag says what to install", () => {
  const world = new World({ "flow.yaml": { steps: [], result: "here" } });
  const copy = join(world.root, "package");
  cpSync(join(CHECKOUT, "dist"), join(copy, "dist"), { recursive: true });
  mkdirSync(join(copy, "node_modules"));
  for (const name of ["deno", "@deno", "esbuild", "libsql"])
    symlinkSync(join(CHECKOUT, "node_modules", name), join(copy, "node_modules", name));
  const run = (...more) => {
    const args = [join(copy, "dist/skillcell.cjs"), "run", "./flow.yaml", "--json", ...more];
    return JSON.parse(
      spawnSync(process.execPath, args, { cwd: world.workspace, env: world.env({ NODE_PATH: "" }), encoding: "utf8" })
        .stdout,
    );
  };
  expect(run().output).toBe("here");
  expect(run(...cluster.flag).error).toMatchObject({
    code: "requirement_missing",
    hint: expect.stringContaining("@temporalio/client@1.28.0"),
  });
});

failureTests(() => cluster);
