import { readdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { descendants } from "../support/processes.js";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";

const READ = "return context.fs.readFile(input.path, 'utf8')";
const WRITE = "await context.fs.writeFile(input.path ?? 'out.txt', 'x'); return 1";
const codeOf = async (world, ...args) => (await world.run(...args)).error?.code ?? "ok";

test.for([
  [["fs-read"], "ok"],
  [["fs-read:src"], "ok"],
  [["skill:harmless"], "ok"],
  [["fs-read:.."], "approval_required"],
  [["fs-read:out"], "approval_required"],
  [["fs-read:.env"], "approval_required"],
  [["skill:writer"], "approval_required"],
  ...["fs-write:src", "network", "dns", "exec", "env", "env:A", "secret:A", "service:email", "llm"].map((one) => [
    [one],
    "approval_required",
  ]),
])("asking for %j gives %s", async ([permissions, code]) => {
  const world = new World()
    .skill("a", "return 1", { permissions })
    .skill("harmless", "", { permissions: ["fs-read"] })
    .skill("writer", WRITE, { permissions: ["fs-write"] });
  symlinkSync("..", world.path("out"));
  expect(await codeOf(world, "a")).toBe(code);
  if (code !== "ok") expect(descendants()).toEqual([]);
});

test("a reader is kept from secrets, at any depth and in any case", async () => {
  const secrets = [
    ".env",
    ".env.local",
    "a/b/.ENV",
    ".npmrc",
    ".git/config",
    "a/.git/config",
    "a/x.pem",
    "X.KEY",
    "a/id_rsa",
    "id_ed25519",
    ".ssh/any",
  ];
  const world = new World(
    Object.fromEntries([...secrets, "a/keyboard.ts", "environment.md"].map((path) => [path, "text"])),
  );
  world
    .skill("a", READ, { permissions: ["fs-read"] })
    .skill("find", "return context.fs.glob('a/**')", { permissions: ["fs-read"] });
  symlinkSync(".env", world.path("innocent.txt"));
  for (const path of [...secrets, "innocent.txt"])
    expect([path, await codeOf(world, "a", { path })]).toEqual([path, "permission_denied"]);
  expect([await world.output("a", { path: "environment.md" }), await world.output("find")]).toEqual([
    "text",
    ["a/keyboard.ts"],
  ]);
  expect(await world.output("a", { path: ".env" }, { allow: ["fs-read:.env"] })).toBe("text");
  await world.cli(["approve", "a"]);
  expect(await codeOf(world, "a", { path: ".env" })).toBe("permission_denied");
  await world.cli(["approve", "a", "--allow", "secret-files"]);
  expect(await world.output("a", { path: ".env" })).toBe("text");
});

test.for(["../user", ".."])("reading is not free where the workspace is %s", async (cwd) => {
  const world = new World().skill("a", "return 1", { permissions: ["fs-read"] });
  expect((await world.json(["run", world.path("skills/a")], { cwd })).error.code).toBe("approval_required");
});

test("`--yes` approves one run, and `approve` lasts until the skill changes or is revoked", async () => {
  const world = new World().skill("a", WRITE, { permissions: ["fs-write"] });
  expect(await world.cli(["run", "a"])).toEqual({
    status: 3,
    stdout: "",
    stderr: `error: \`a\` needs approval. It could: read, change and delete any file in the workspace (${world.workspace}), except files that look like secrets. [approval_required]
hint: Run \`skillcell approve a\`, or add \`--yes\` to approve one run.\n`,
  });
  const seen = [await codeOf(world, "a", {}, { yes: true }), await codeOf(world, "a")];
  await world.cli(["approve", "a"]);
  seen.push(await codeOf(world, "a"), await codeOf(world.write({ "skills/a/more.txt": "" }), "a"));
  await world.cli(["approve", "--all"]);
  seen.push(await codeOf(world, "a"));
  await world.cli(["approve", "a", "--revoke"]);
  seen.push(await codeOf(world, "a"));
  expect(seen).toEqual(["ok", "approval_required", "ok", "approval_required", "ok", "approval_required"]);
});

test("`--dev` waives the digest, and not the permissions", async () => {
  const world = new World().skill("a", "return 1", { permissions: ["fs-write:out"] });
  await world.cli(["approve", "a", "--dev"]);
  expect(await codeOf(world.skill("a", "return 2", { permissions: ["fs-read:out/x", "fs-write:out/y"] }), "a")).toBe(
    "ok",
  );
  expect(await codeOf(world.skill("a", "return 2", { permissions: ["fs-write"] }), "a")).toBe("approval_required");
  expect(await codeOf(world.skill("a", "return 2", { dependencies: ["x"] }), "a")).toBe("approval_required");
});

test("an approval binds the workspace, the folder, and where a granted link leads", async () => {
  const world = new World({ "../other/x": "", "real/x": "" });
  for (const root of ["skills", "copy"]) world.skill("a", "return 1", { permissions: ["fs-write:out"] }, root);
  await world.cli(["approve", "a"]);
  expect((await world.json(["run", world.path("skills/a"), "--workspace", "../other"])).error.hint).toContain(
    `--workspace ${world.path("../other")}`,
  );
  expect([await codeOf(world, "./skills/a"), await codeOf(world, "./copy/a")]).toEqual(["ok", "approval_required"]);
  symlinkSync("../other", world.path("out"));
  expect((await world.json(["run", "a"])).error.code).toBe("approval_required");
});

test("`approve --allow` and `--deny` last, and a denial outlasts an edit", async () => {
  const { origin } = await serve();
  const world = new World()
    .skill("a", "return (await fetch(input.origin)).text()")
    .skill("w", WRITE, { permissions: ["fs-write"] });
  expect((await world.error("a", { origin })).hint).toContain(`--allow network:${origin}`);
  await world.cli(["approve", "a", "--allow", `network:${origin}`]);
  await world.cli(["approve", "w", "--deny", "fs-write:kept"]);
  expect([
    await codeOf(world, "a", { origin }),
    await codeOf(world, "w"),
    await codeOf(world, "w", { path: "kept/x" }),
  ]).toEqual(["ok", "ok", "permission_denied"]);
  world.write({ "skills/a/x": "", "skills/w/x": "" });
  expect([await codeOf(world, "a", { origin }), await codeOf(world, "w", { path: "KEPT/x" }, { yes: true })]).toEqual([
    "permission_denied",
    "permission_denied",
  ]);
});

test("a damaged or newer approval stops the call", async () => {
  const world = new World().skill("a", "return 1");
  await world.cli(["approve", "a", "--deny", "dns"]);
  const file = `../home/approvals/${readdirSync(world.path("../home/approvals"))[0]}`;
  expect(await codeOf(world.write({ [file]: { version: 2 } }), "a")).toBe("incompatible");
  expect(await codeOf(world.write({ [file]: "{" }), "a")).toBe("invalid_config");
});

test("a typed path is readable for that call, by a skill that reads", async () => {
  const input = { properties: { path: { type: "string", format: "path" } } };
  const world = new World({ "../outside.txt": "text" })
    .skill("a", READ, { input, permissions: ["fs-read"] })
    .skill("blind", READ, { input });
  symlinkSync("../outside.txt", world.path("link.txt"));
  const path = world.path("../outside.txt");
  expect((await world.json(["run", "a", "--path", path])).output).toBe("text");
  const refused = [
    ["blind", "--path", path],
    ["a", "--path", "link.txt"],
    ["a", "--path", "-"],
    ["a", "--input", JSON.stringify({ path })],
    ["a", "--path", world.home],
  ];
  for (const args of refused)
    expect((await world.json(["run", ...args], { stdin: path })).error.code).toBe("permission_denied");
  expect(await codeOf(world, "a", { path })).toBe("permission_denied");
});

test("a typed path opens no link of the workspace's, by whatever way it enters the workspace", async () => {
  const input = { properties: { path: { type: "string", format: "path" } } };
  const world = new World({ "../out/a.txt": "text", ".env": "own" }).skill("a", READ, {
    input,
    permissions: ["fs-read"],
  });
  const links = { link: "../out", "../alias": "workspace", "../deep": "workspace/link", "../mine": "out" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, world.path(name));
  const answers = [];
  for (const name of ["../alias/link/a.txt", "../deep/a.txt", "../alias/.env", "../mine/a.txt"]) {
    const { output, error } = await world.json(["run", "a", "--path", world.path(name)]);
    answers.push(output ?? error.code);
  }
  expect(answers).toEqual(["permission_denied", "permission_denied", "own", "text"]);
});

test.for(["fs-read:a\nb", "exec:git\u001b[2K", "service:a\u202eb", "skill:./a\u2028b", "fs:a\0b"])(
  "the permission %j is refused",
  async (permission) => {
    const world = new World().skill("a", "return 1", { permissions: [permission] }).skill("b", "return 1");
    const message = expect.stringMatching(/`[ -~]+` has a control character/);
    expect(await world.error("a")).toMatchObject({ code: "invalid_manifest", message });
    expect(await world.error("b", {}, { allow: [permission] })).toMatchObject({ code: "usage", message });
  },
);

test("no approval satisfies `confirm`, at any depth", async () => {
  const world = new World()
    .skill("a", "return 1", { confirm: true, cache: "1h" })
    .skill("outer", "return context.call('a', { n: 1 })", { permissions: ["skill:a"] });
  await world.cli(["approve", "a"]);
  const asked = [];
  expect(await codeOf(world, "outer", {}, { confirm: (question) => asked.push(question) > 0 })).toBe("ok");
  expect(asked).toEqual([{ skill: "a", input: { n: 1 }, abilities: [] }]);
  for (const [skill, options] of [
    ["a", { yes: true }],
    ["outer", { yes: true }],
    ["a", { confirm: () => false }],
  ]) {
    expect(await codeOf(world, skill, { n: 1 }, options)).toBe("confirmation_required");
  }
});
