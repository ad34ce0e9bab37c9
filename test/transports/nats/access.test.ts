/** @module-tag real */
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { nkeys } from "@nats-io/transport-node";
import { expect, test } from "vitest";
import { filesHolding } from "../../history/support.js";
import { needs } from "../../support/processes.js";
import { CHECKOUT, World } from "../../support/world.js";
import { addCaller, served } from "../support.js";
import { ECHO, natsServer, startWorker } from "./support.js";

const codeOf = async (world, url, env = {}) =>
  (await world.json(["run", "echo", "--nats", url], { env })).error?.code ?? "ok";

test("passwords, keys and the server's permissions hold, and no password is printed", async (context) => {
  const key = nkeys.createUser();
  const caller = {
    publish: ["skillcell.call.>", "skillcell.cancel.*", "skillcell.find", "skillcell.find.*", "skillcell.offer.*"],
    subscribe: ["_INBOX.>", "skillcell.presence"],
  };
  const users = [
    { user: "worker", password: "p@ss,w/rd" },
    { nkey: key.getPublicKey(), permissions: caller },
    { user: "looker", password: "x", permissions: { publish: { deny: ["skillcell.call.>"] } } },
    { user: "deaf", password: "x", permissions: { subscribe: { deny: ["skillcell.call.>"] } } },
  ];
  const { url } = await natsServer(context, [], JSON.stringify({ authorization: { users } }, null, 1));
  const as = (login) => url.replace("//", `//${login}@`);
  const world = new World().skill("echo", ECHO).write({ "user.nk": `\ufeff${Buffer.from(key.getSeed())}\r\n` });
  const worker = await startWorker(world, as(`worker:${encodeURIComponent("p@ss,w/rd")}`));
  expect(worker.sources).toEqual([`NATS at ${url.slice(7)}`]);
  expect(
    await Promise.all([
      codeOf(world, url, { NATS_USER: "worker", NATS_PASSWORD: "p@ss,w/rd" }),
      codeOf(world, url, { NATS_NKEY: "user.nk" }),
      codeOf(world, url, { NATS_CREDS: "user.nk" }),
      codeOf(world, url),
      codeOf(world, as("looker:x")),
    ]),
  ).toEqual(["ok", "ok", "usage", "unauthenticated", "permission_denied"]);
  expect((await world.json(["worker", "--nats", as("deaf:x")])).error.code).toBe("permission_denied");
  for (const typed of [as("worker:hunter2"), as("worker:hunter2").replace("nats:", "http:")])
    expect(JSON.stringify(await world.cli(["list", "--nats", typed]))).toMatch(/^(?!.*hunter2).*error/);
});

test("a large payload needs only the documented subjects, and without one the call fails and does not hang", async (context) => {
  const enough = ["skillcell.>", "$SRV.>", "_INBOX.>", "$JS.API.>", "$O.skillcell-payloads.>", "$JS.FC.>"];
  const users = Object.entries({ enough, short: enough.slice(0, -1) }).map(([user, publish]) => ({
    ...{ user, password: "x", permissions: { publish } },
  }));
  const { url } = await natsServer(context, ["--jetstream"], JSON.stringify({ authorization: { users } }, null, 1));
  const as = (user) => url.replace("//", `//${user}:x@`);
  const world = new World().skill("big", "return 'x'.repeat(6e6)");
  await startWorker(world, as("enough"));
  const [whole, cut] = await Promise.all(users.map(({ user }) => world.json(["run", "big", "--nats", as(user)])));
  expect(whole.output).toHaveLength(6e6);
  expect(cut.error).toMatchObject({ code: "unavailable", retryable: false, details: { outcome: "unknown" } });
});

test("TLS checks the server, and presents a client's certificate with a token", async (context) => {
  needs(context, "openssl", ["version"]);
  const world = new World().skill("echo", ECHO);
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(world.root, name));
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  const { url } = await natsServer(context, [
    "--tlsverify",
    "--tlscert",
    cert,
    "--tlskey",
    key,
    "--tlscacert",
    cert,
    "--auth",
    "t0ken",
  ]);
  const plain = await natsServer(context);
  const env = { NATS_CA: cert, NATS_CERT: cert, NATS_KEY: key, NATS_TOKEN: "t0ken" };
  await Promise.all([startWorker(world, url.replace("nats:", "tls:"), [], env), startWorker(world, plain.url)]);
  expect(
    await Promise.all([
      codeOf(world, url, env),
      codeOf(world, url, { ...env, NATS_CA: "" }),
      codeOf(world, url, { ...env, NATS_CERT: "", NATS_KEY: "" }),
      codeOf(world, plain.url.replace("nats:", "tls:")),
    ]),
  ).toEqual(["ok", "unavailable", "unavailable", "unavailable"]);
});

test("a server that is down is `unavailable`", async (context) => {
  const { url, stop } = await natsServer(context);
  await stop();
  expect(await codeOf(new World(), url)).toBe("unavailable");
});

test("without the NATS packages, all else works and the flag says what to install", () => {
  const world = new World().skill("echo", ECHO);
  const copy = join(world.root, "package");
  cpSync(join(CHECKOUT, "dist"), join(copy, "dist"), { recursive: true });
  cpSync(join(CHECKOUT, "package.json"), join(copy, "package.json"));
  mkdirSync(join(copy, "node_modules"));
  for (const name of readdirSync(join(CHECKOUT, "node_modules")).filter((each) => each !== "@nats-io"))
    symlinkSync(join(CHECKOUT, "node_modules", name), join(copy, "node_modules", name));
  const run = (...args) => {
    const options = { cwd: world.workspace, env: world.env() };
    return JSON.parse(
      spawnSync(process.execPath, [join(copy, "dist/skillcell.cjs"), ...args, "--json"], options).stdout,
    );
  };
  expect(run("run", "echo").ok).toBe(true);
  // No server could have this address, and none is tried.
  for (const command of [["run", "echo"], ["worker"]])
    expect(run(...command, "--nats", "not a url").error).toMatchObject({
      code: "requirement_missing",
      hint: expect.stringContaining("npm install @nats-io/transport-node"),
    });
});

test("a gateway tells a caller nothing of a worker's nested call, and records no secret that was read there", async (context) => {
  const { url } = await natsServer(context);
  const code = `context.log.info("inner says " + await context.fs.readFile(".env", "utf8")); throw new Error("inner says no")`;
  const worker = new World({ ".env": "A=pl4nted-value", "skills/flow/skill.yaml": { steps: [{ skill: "inner" }] } });
  await worker.skill("inner", code, { permissions: ["fs-read:.env"] }).cli(["approve", "flow", "--yes"]);
  await startWorker(worker, url);
  const gateway = new World();
  const token = await addCaller(gateway, "bot", "--skills", "flow");
  const server = await served(gateway, ["--nats", url]);
  const headers = { accept: "text/event-stream" };
  expect((await server.execute("flow", {}, { headers })).text).toContain("inner says <hidden>");
  const { text } = await server.execute("flow", {}, { token, headers });
  const record = await server.ask(`/runs/${/"id":"([^"]+)"/.exec(text)[1]}`, { token });
  for (const seen of [text, record.text]) expect(seen).toMatch(/^(?!.*inner says).*skill_failed/s);
  expect(filesHolding(gateway, "pl4nted-value")).toEqual([]);
});
