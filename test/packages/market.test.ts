/** @module-tag real */
import { execFile, spawn, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { generateKey } from "../../src/packages/signing/keys.js";
import { fails, locked, succeeds, typed, under } from "../install/support.js";
import { needs } from "../support/processes.js";
import { serve } from "../support/server.js";
import { BIN, CHECKOUT, World } from "../support/world.js";

const folder = mkdtempSync(join(tmpdir(), "skillcell-market-"));
const WORKFLOW = join(CHECKOUT, "examples/market/publish.yml");
const tokens = {};
let verdaccio;
let registry;

beforeAll(async () => {
  const probe = createServer();
  await new Promise((resolve) => probe.listen(0, "127.0.0.1", resolve));
  const address = `127.0.0.1:${probe.address().port}`;
  await new Promise((resolve) => probe.close(resolve));
  registry = `http://${address}/`;
  cpSync(join(CHECKOUT, "examples/market/verdaccio.yaml"), join(folder, "verdaccio.yaml"));
  const args = [
    join(CHECKOUT, "node_modules/verdaccio/bin/verdaccio"),
    "--config",
    "./verdaccio.yaml",
    "--listen",
    address,
  ];
  verdaccio = spawn(process.execPath, args, { cwd: folder, stdio: "ignore" });
  while (!(await fetch(`${registry}-/ping`).catch(() => undefined))) {
    expect(verdaccio.exitCode).toBeNull();
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  for (const name of ["author", "reader"]) {
    const request = {
      method: "PUT",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ name, password: "a password" }),
    };
    tokens[name] = (await (await fetch(`${registry}-/user/org.couchdb.user:${name}`, request)).json()).token;
  }
});

afterAll(() => {
  verdaccio.kill();
  rmSync(folder, { recursive: true, force: true });
});

function loggedIn(name, files = {}) {
  const login = name ? `${registry.slice(5)}:_authToken=${tokens[name]}\n` : "";
  return new World({ "../user/.npmrc": `registry=${registry}\n${login}`, ...files });
}

test("a skill goes from `init` through a private registry to another home, a canary, and out again", {
  timeout: 120_000,
}, async () => {
  const [author, reader] = [loggedIn("author"), loggedIn("reader")];
  await succeeds(author, ["init", "greeter"]);
  await succeeds(author, ["test", "greeter"]);
  const key = await succeeds(author, ["key", "generate", "acme"]);
  await succeeds(author, ["sign", "skills/greeter", "--key", "acme"]);
  const published = await author.cli(["publish", "skills/greeter", "--package", "@acme"]);
  expect(published).toMatchObject({ status: 0, stderr: expect.stringContaining("`CHANGELOG.md` has no entry") });

  await fails(loggedIn(undefined), ["add", "@acme/greeter"], "unauthenticated");
  await succeeds(reader, ["key", "trust", key.publicKey]);
  reader.config({ policy: { requireSignature: true } });
  const { skills } = await succeeds(reader, ["search", "--registry", "greeter"]);
  expect(skills).toMatchObject([
    { package: "@acme/greeter", permissions: [], signers: [{ name: "acme", state: "trusted" }], compatible: true },
  ]);
  await succeeds(reader, ["add", "@acme/greeter"]);
  const { output, run } = await succeeds(reader, ["run", "greeter", "--name", "you"]);
  expect(JSON.stringify(output)).toContain("you");
  const lock = reader.read("skillcell.lock");
  expect(lock).not.toContain(tokens.reader);

  const manifest = author.read("skills/greeter/skill.yaml").replace(run.version, "0.9.0");
  author.write({ "skills/greeter/skill.yaml": manifest, "skills/greeter/CHANGELOG.md": "## 0.9.0\n" });
  await fails(author, ["publish", "skills/greeter", "--package", "@acme"], "integrity");
  const second = await author.cli(["publish", "skills/greeter", "--package", "@acme", "--key", "acme"]);
  expect([second.status, second.stderr.includes("CHANGELOG")]).toEqual([0, false]);
  const versions = async () => {
    const seen = new Set();
    for (let call = 0; call < 40; call++) {
      const result = await reader.run("greeter", { name: "you" });
      seen.add(result.ok ? result.run.version : result.error.message);
    }
    return [...seen].sort();
  };
  await succeeds(reader, ["update", "greeter", "--canary", "50%", "-y"]);
  expect([await versions(), reader.read("skillcell.lock")]).toEqual([[run.version, "0.9.0"], lock]);
  await succeeds(reader, ["rollback", "greeter"]);
  expect(await versions()).toEqual([run.version]);
  await succeeds(reader, ["remove", "greeter"]);
  expect([(await reader.error("greeter")).code, locked(reader)]).toEqual(["not_found", {}]);
});

test("`publish` refuses a break without a major bump, a failing test, and a version that is there", async () => {
  const author = loggedIn("author");
  const input = { type: "object", properties: { a: { type: "string" } } };
  const at = (version, more = {}, files = {}) => {
    const path = `v${version}-${Object.keys(more)}${Object.keys(files).length}`;
    author.write(under(path, { ...typed("strict", version, { input, ...more }), ...files }));
    return ["publish", `./${path}`];
  };
  await succeeds(author, at("1.0.0"));
  const [required, wider] = await Promise.all([
    fails(author, at("1.1.0", { input: { ...input, required: ["a"] } }), "incompatible"),
    fails(author, at("1.1.0", { permissions: ["dns"] }), "incompatible"),
    fails(author, at("1.0.0"), "conflict"),
    fails(author, [...at("1.5.0"), "--tag", "v1"], "usage"),
    fails(
      author,
      at("1.2.0", {}, { "execute.ts": "import 'missing'; export const execute = () => 1;" }),
      "invalid_manifest",
    ),
    fails(
      author,
      at("1.3.0", {}, { "tests/a.yaml": [{ name: "is wrong", expect: { output: "another" } }] }),
      "skill_failed",
    ),
    succeeds(author, [...at("1.4.0"), "--dry-run"]),
  ]);
  expect([required.details.breaks, wider.details.addedPermissions]).toEqual([["`input.a` is now required"], ["dns"]]);
  await succeeds(author, at("2.0.0", { permissions: ["dns"] }));

  const reader = loggedIn("reader");
  await succeeds(reader, ["add", "npm:strict@^1"]);
  expect((await succeeds(reader, ["list", "--outdated"])).skills).toMatchObject([
    { current: "1.0.0", wanted: "1.0.0", latest: "2.0.0" },
  ]);
  await fails(reader, ["add", "npm:strict@^3"], "not_found");
});

test("`run npm:` asks, and changes no lock file; its approval lasts until more is asked", async () => {
  const [author, reader] = [loggedIn("author"), loggedIn("reader", { ".npmrc": "registry=http://127.0.0.1:1/" })];
  const publish = (version, permissions) =>
    succeeds(author.write(under("s", typed("passing", version, { permissions }))), ["publish", "./s"]);
  await publish("1.0.0", ["dns"]);
  expect((await fails(reader, ["run", "npm:passing"], "approval_required")).details.command).toBe(
    "skillcell approve npm:passing",
  );
  await succeeds(reader, ["approve", "npm:passing"]);
  await publish("1.1.0", ["dns"]);
  await publish("2.0.0", ["dns", "llm"]);
  expect((await succeeds(reader, ["run", "npm:passing@^1"])).output).toBe("1.1.0");
  await fails(reader, ["run", "npm:passing"], "approval_required");
  expect(Object.keys(reader.tree())).toEqual([".npmrc"]);
});

test("a package that npm published is probed at `add`, and a search shows only those with a manifest", async (context) => {
  needs(context, "bwrap");
  const author = loggedIn("author", {
    "plain/package.json": { name: "shout-plain", version: "1.0.0", bin: "index.js" },
    "plain/index.js": "console.log('no contract')",
    ...under("future", {
      ...typed("shout-future", "1.0.0", { engines: { skillcell: ">=99" }, permissions: ["dns"] }),
      "package.json": { name: "shout-future", version: "1.0.0" },
    }),
  });
  cpSync(join(CHECKOUT, "test/samples/schema-cli"), author.path("shout"), { recursive: true });
  const publishing = ["plain", "future", "shout"].map((name) => {
    const child = spawn("npm", ["publish", "--no-update-notifier"], {
      cwd: author.path(name),
      env: author.env(),
      stdio: "ignore",
    });
    return new Promise((resolve) => child.on("close", resolve));
  });
  expect(await Promise.all(publishing)).toEqual([0, 0, 0]);

  const reader = loggedIn("reader");
  expect((await succeeds(reader, ["search", "shout", "--registry", registry])).skills).toMatchObject([
    { name: "shout-future", permissions: ["dns"], compatible: false },
  ]);
  await fails(reader, ["add", "npm:shout-plain"], "invalid_manifest");
  expect(existsSync(reader.path("skillcell.lock"))).toBe(false);
  expect((await succeeds(reader, ["run", "npm:@example/skill-shout", "--text", "hi"])).output).toBe("HI");
  await succeeds(reader, ["add", "@example/skill-shout"]);
  expect((await succeeds(reader, ["list"])).skills.map(({ name }) => name)).toContain("text_shout");
  expect(await reader.output("text_shout", { text: "ho" })).toBe("HO");
  expect((await succeeds(reader, ["remove", "text_shout"])).removed).toEqual(["skill-shout"]);
});

test("a login page in place of a registry is an error, and not an empty registry", async () => {
  const { origin } = await serve((_request, response) => response.end("<html>Sign in</html>"));
  const world = new World(under("a", typed("a", "1.0.0")));
  const commands = [
    ["publish", "./a"],
    ["search", "a"],
    ["add", "npm:a"],
  ];
  await Promise.all(commands.map((args) => fails(world, [...args, "--registry", origin], "unavailable")));
});

test("a busy registry is asked again, and one that wants a one-time password gets it", async () => {
  const { origin, requests } = await serve(({ method, headers }, response) => {
    if (method === "GET") response.writeHead(requests.length === 1 ? 429 : 404).end("{}");
    else response.writeHead(headers["npm-otp"] === "123456" ? 201 : 401, { "www-authenticate": "OTP" }).end("{}");
  });
  const world = new World(under("a", typed("a", "1.0.0")));
  const publish = (...flags) => world.json(["publish", "./a", "--registry", origin, ...flags]);
  expect((await publish()).error).toMatchObject({
    code: "unauthenticated",
    hint: expect.stringContaining("--otp"),
  });
  expect((await publish("--otp", "123456")).status).toBe(0);
  expect(requests.map(({ method }) => method)).toEqual(["GET", "GET", "PUT", "GET", "PUT"]);
});

test("the last step of the guide's workflow publishes, with the login that `setup-node` writes", async () => {
  const { env: named, run } = parse(readFileSync(WORKFLOW, "utf8")).jobs.publish.steps.at(-1);
  const settings = `${registry.slice(5)}:_authToken=\${NODE_AUTH_TOKEN}\nregistry=${registry}\n`;
  const runner = new World({ ...typed("tagged", "1.0.0"), "../temp/.npmrc": settings });
  const author = new World();
  const passphrase = { SKILLCELL_KEY_PASSPHRASE: "a passphrase" };
  const key = generateKey(author.home, "acme", "ed25519", ["*"], passphrase.SKILLCELL_KEY_PASSPHRASE);
  const secrets = { NODE_AUTH_TOKEN: tokens.author, SIGNING_KEY: author.read("../home/keys/acme.pem"), ...passphrase };
  expect(Object.keys(named)).toEqual(Object.keys(secrets));
  const env = {
    ...runner.env(),
    ...secrets,
    RUNNER_TEMP: runner.path("../temp"),
    NPM_CONFIG_USERCONFIG: runner.path("../temp/.npmrc"),
  };
  const script = `skillcell() { "${process.execPath}" "${BIN}" "$@"; }\n${run}`;
  await promisify(execFile)("bash", ["-ec", script], { cwd: runner.workspace, env });
  expect((await succeeds(loggedIn("reader"), ["add", "npm:tagged"])).installed).toMatchObject([
    { signers: [{ id: key.id }] },
  ]);
});

test("the guide's workflow passes actionlint", (context) => {
  needs(context, "actionlint", ["-version"]);
  expect(spawnSync("actionlint", [WORKFLOW], { encoding: "utf8" })).toMatchObject({
    status: 0,
    stdout: "",
  });
});

test("a workflow is published once `uses` names the skills of its workspace, and `add` brings them", {
  timeout: 120_000,
}, async () => {
  const flow = "version: 1.0.0\nsteps: [{ skill: part }]\n";
  const author = loggedIn("author", { "skills/whole/skill.yaml": flow });
  author.skill("part", "return 7", { version: "1.0.0" });
  const refused = await author.json(["publish", "whole", "--package", "@acme"]);
  expect(refused.error).toMatchObject({ code: "invalid_manifest", hint: expect.stringContaining("uses: { part:") });
  author.write({ "skills/whole/skill.yaml": `${flow}uses: { part: "npm:@acme/part@^1" }` });
  for (const name of ["part", "whole"]) await succeeds(author, ["publish", name, "--package", "@acme"]);
  const reader = loggedIn("reader");
  await succeeds(reader, ["add", "@acme/whole"]);
  expect(await reader.output("whole")).toBe(7);
});
