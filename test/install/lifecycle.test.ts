import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { REAL } from "../support/processes.js";
import { atTerminal } from "../support/terminal.js";
import { BIN, World } from "../support/world.js";
import { fails, locked, notes, Repository, succeeds, typed, under } from "./support.js";

const NETWORK = { permissions: ["network:https://api.example.com"] };

test("`add` lists, chooses, links, and refuses a second source of one name", async () => {
  const world = new World({ "../other/SKILL.md": notes("a", "Other.") });
  const files = {
    "skills/a/SKILL.md": notes("a"),
    "skills/a/inner/SKILL.md": notes("inner"),
    ".claude/skills/a/SKILL.md": notes("a"),
    "skills/b/SKILL.md": notes("b"),
    "broken/skill.yaml": "limits: 3",
  };
  const { url } = new Repository(world, files);
  const { skills, problems } = await succeeds(world, ["add", url, "--list"]);
  expect([skills.map(({ path }) => path), problems.length > 0]).toEqual([
    ["skills/a", "skills/b", "skills/a/inner", ".claude/skills/a"],
    true,
  ]);
  await Promise.all([
    fails(world, ["add", url], "usage"),
    fails(world, ["add", url, "--skill", "c"], "not_found"),
    fails(world, ["add", url, "--skill", "a", "--skill", "broken"], "invalid_manifest"),
    fails(world, ["add", url, "--all", "--agent", "nobody"], "usage"),
  ]);
  expect(world.tree()).toEqual({});

  await succeeds(world, ["add", url, "--skill", "a,b", "--agent", "claude-code,codex,cursor", "--agent", "windsurf"]);
  expect([".claude", ".windsurf"].map((agent) => readlinkSync(world.path(`${agent}/skills/a`)))).toEqual(
    Array(2).fill("../../.agents/skills/a"),
  );
  const { message, hint } = await fails(world, ["add", "../other"], "conflict");
  expect([message.includes(url), message.includes("../other"), hint.includes("--as")]).toEqual([true, true, true]);
  await succeeds(world, ["add", "../other", "--as", "a2"]);
  expect([(await world.output("a")).text, (await world.output("a2")).text]).toEqual(["Do it.\n", "Other.\n"]);
  await succeeds(world, ["remove", "a", "a2", "b"]);
  expect([locked(world), world.tree(".agents/skills"), world.tree(".claude/skills")]).toEqual([{}, {}, {}]);
});

test("at a terminal the user picks skills, and sees permissions and signer before approving", REAL, async (context) => {
  const world = new World(under("../two", { ...typed("a", "1.0.0", NETWORK, "a/"), "b/SKILL.md": notes("b") }));
  const { shows, type, status } = atTerminal(context, world, "skillcell add ../two");
  await shows("Which skills?");
  type(" \r");
  await shows("signer: unsigned");
  await shows("https://api.example.com");
  await shows("Install and approve in this workspace?");
  type("y");
  expect([await status, Object.keys(locked(world)), await world.output("a")]).toEqual([0, ["a"], "1.0.0"]);
});

test("a fresh clone gets the locked bytes after upstream has moved, offline too, and no approval", async () => {
  const world = new World();
  const repository = new Repository(world, { ...typed("a", "1.0.0", NETWORK, "a/"), "b/SKILL.md": notes("b") });
  await fails(world, ["add", repository.url, "--all"], "approval_required");
  expect(world.tree()).toEqual({});
  await succeeds(world, ["add", repository.url, "-y", "--agent", "claude"]);
  expect(await world.output("a")).toBe("1.0.0");
  const commit = repository.git("rev-parse", "HEAD");
  expect(locked(world).b).toEqual({
    source: repository.url,
    version: "0.0.0",
    resolved: { type: "git", location: repository.url, path: "b", commit },
    agents: ["claude-code"],
    digest: (await world.json(["info", "b"])).digest,
  });
  repository.commit(typed("a", "2.0.0", NETWORK, "a/"));

  const clone = new World({ "skillcell.lock": world.read("skillcell.lock") });
  expect((await clone.error("a")).hint).toContain("Run `skillcell install`.");
  await succeeds(clone, ["install", "--frozen", "--yes"]);
  expect(clone.tree()).toEqual(world.tree());
  expect((await clone.error("a")).code).toBe("approval_required");
  for (const path of [repository.path, clone.path(".agents"), clone.path(".claude")]) rmSync(path, { recursive: true });
  await succeeds(clone, ["install"]);
  expect(clone.tree()).toEqual(world.tree());

  clone.write({ ".agents/skills/b/SKILL.md": notes("b", "Edited.") });
  await fails(clone, ["install", "--frozen"], "integrity");
  await fails(clone, ["install"], "conflict");
  await succeeds(clone, ["install", "--force"]);
  clone.write({ "skillcell.lock": { lockVersion: 1, skills: { a: locked(world).a } } });
  expect((await fails(clone, ["install", "--frozen"], "integrity")).message).toContain("`b` is installed");
  clone.write({ "skillcell.lock": { lockVersion: 1, skills: { "../a": locked(world).a } } });
  await fails(clone, ["install"], "invalid_config");
  await fails(new World(), ["install", "--frozen"], "not_found");
});

test("a skill that has left the lock file is not updated, and is forgotten once its folder is gone", async () => {
  const world = new World({ "../a/SKILL.md": notes("a"), "../b/SKILL.md": notes("b") });
  await succeeds(world, ["add", "../a", "../b"]);
  world.write({ "skillcell.lock": { lockVersion: 1, skills: { a: locked(world).a } }, "../b/new.md": "" });
  expect((await succeeds(world, ["update"])).installed).toEqual([]);
  for (const path of [".agents", "../a"]) rmSync(world.path(path), { recursive: true });
  const [missing, dead] = await Promise.all([
    fails(world, ["verify"], "integrity"),
    fails(world, ["update"], "not_found"),
  ]);
  expect([missing.hint, dead.message.slice(0, 4)]).toEqual(["Run `skillcell install`.", "`a`:"]);
  await succeeds(world, ["install", "--frozen"]);
});

test("an approval follows the source that this home fetched from, and never a lock file's word", async () => {
  const world = new World();
  const repository = new Repository(world, typed("a", "1.0.0", NETWORK));
  await succeeds(world, ["add", repository.url, "-y"]);
  const lockOf = async (source) => {
    const other = new World();
    await succeeds(other, ["add", source, "-y"]);
    return other;
  };
  repository.commit(typed("a", "1.1.0", NETWORK));
  world.write({ "skillcell.lock": (await lockOf(repository.url)).read("skillcell.lock") });
  expect(await world.error("a")).toMatchObject({ code: "integrity", hint: "Run `skillcell install`." });
  await succeeds(world, ["install"]);
  expect(await world.output("a")).toBe("1.1.0");

  const honest = world.read("skillcell.lock");
  const impostor = new Repository(world, typed("a", "1.2.0", NETWORK), "impostor");
  world.write({ "skillcell.lock": honest.replaceAll(repository.url, impostor.url) });
  await succeeds(world, ["install"]);
  await fails(world, ["update"], "approval_required");

  repository.git("checkout", "-q", "--detach");
  const pulled = repository.commit(typed("a", "6.6.6", NETWORK));
  repository.git("update-ref", "refs/pull/1/head", pulled);
  repository.git("checkout", "-q", "main");
  const stranger = await lockOf(`${repository.url}#refs/pull/1/head`);
  world.write({ "skillcell.lock": stranger.read("skillcell.lock") });
  cpSync(stranger.path(".agents"), world.path(".agents"), { recursive: true });
  expect((await world.error("a")).code).toBe("approval_required");
  rmSync(world.path(".agents"), { recursive: true });
  await succeeds(world, ["install"]);
  expect((await world.error("a")).code).toBe("approval_required");
});

test("`add -g` approves for every workspace, but not for where a workspace's link leads", async () => {
  const world = new World({
    ...under("../a", typed("a", "1.0.0", { permissions: ["fs-write:out"] })),
    "../second/x": "",
    "../third/x": "",
  });
  await succeeds(world, ["add", "../a", "-g", "-y"]);
  expect([existsSync(world.path("../user/.agents/skills/a")), world.tree()]).toEqual([true, {}]);
  expect((await succeeds(world, ["run", "a"], { cwd: "../second" })).output).toBe("1.0.0");
  symlinkSync(world.user, world.path("../third/out"));
  await fails(world, ["run", "a"], "approval_required", { cwd: "../third" });
  world.write(under("../a", typed("a", "1.1.0", { permissions: ["fs-write:out"] })));
  await succeeds(world, ["update", "-g", "-y"], { cwd: "../second" });
  expect((await succeeds(world, ["run", "a"])).output).toBe("1.1.0");
  await succeeds(world, ["approve", "a", "--revoke"]);
  await fails(world, ["run", "a"], "approval_required", { cwd: "../second" });
  expect((await fails(world, ["remove", "a"], "not_found")).hint).toContain("--scope user");
});

test("an update shows its changes, asks for more, stops at an edit, and rolls back", async () => {
  const world = new World({ "../second/x": "" });
  const repository = new Repository(world, typed("a", "1.0.0", NETWORK));
  for (const cwd of [".", "../second"]) await succeeds(world, ["add", repository.url, "-y"], { cwd });
  const first = world.tree();
  repository.commit(typed("a", "1.1.0", NETWORK));
  expect((await succeeds(world, ["list", "--outdated"])).skills).toMatchObject([
    { name: "a", wanted: expect.stringContaining("1.1.0") },
  ]);
  await succeeds(world, ["update", "-y"]);
  expect([await world.output("a"), (await world.json(["run", "a"], { cwd: "../second" })).output]).toEqual([
    "1.1.0",
    "1.0.0",
  ]);

  repository.commit(typed("a", "2.0.0", { permissions: ["dns"], output: { type: "string" } }));
  const { message } = await fails(world, ["update", "a"], "approval_required");
  for (const line of ["new permission: dns", "dropped permission: network:", "changed schema: output"])
    expect(message).toContain(line);
  world.write({
    ".agents/skills/a/execute.ts": "export const execute = () => 'mine';",
    ".agents/skills/a/notes.md": "",
  });
  expect(await world.error("a")).toMatchObject({
    code: "integrity",
    hint: expect.stringMatching(/remove a --keep.*install --force/),
  });
  world.write({ "../flow.yaml": { steps: [{ skill: "a" }] } });
  await fails(world, ["run", "../flow.yaml", "-y"], "integrity");
  expect((await fails(world, ["update", "-y"], "conflict")).details.edits).toEqual([
    "changed execute.ts",
    "added notes.md",
  ]);
  await fails(world, ["remove", "a"], "conflict");
  await succeeds(world, ["update", "-y", "--force"]);
  expect(await world.output("a")).toBe("2.0.0");

  rmSync(repository.path, { recursive: true });
  await succeeds(world, ["rollback", "a"]);
  expect(await world.output("a")).toBe("1.1.0");
  await succeeds(world, ["rollback", "a"]);
  expect([await world.output("a"), world.tree()]).toEqual(["1.0.0", first]);
  await fails(world, ["rollback", "a"], "not_found");
  world.write({ ".agents/skills/a/execute.ts": "export const execute = () => 'mine';" });
  await succeeds(world, ["remove", "a", "--keep"]);
  expect(await world.output("a", {}, { yes: true })).toBe("mine");
});

test("`uses` brings skills along and takes them away, and `engines` is checked first", async () => {
  const world = new World(under("../local", typed("far", "1.0.0")));
  const far = new Repository(world, typed("far", "1.0.0", NETWORK), "far");
  const repository = new Repository(world, {
    "top/skill.yaml": {
      name: "top",
      entry: "execute.ts",
      permissions: ["skill:near", "skill:far"],
      uses: { near: "../near", far: far.url },
    },
    "top/execute.ts": "export const execute = async (_, { call }) => [await call('near'), await call('far')];",
    ...typed("near", "2.0.0", {}, "near/"),
    ...typed("future", "1.0.0", { engines: { skillcell: ">=99" } }, "future/"),
    ...typed("nosy", "1.0.0", { uses: { far: "../../local" } }, "nosy/"),
  });
  await fails(world, ["add", repository.url, "-y", "--skill", "future"], "incompatible");
  await fails(world, ["add", repository.url, "-y", "--skill", "nosy"], "permission_denied");
  expect((await fails(world, ["add", repository.url, "--skill", "top"], "approval_required")).message).toContain(
    "through far",
  );
  await succeeds(world, ["add", repository.url, "-y", "--skill", "top"]);
  expect([await world.output("top"), Object.keys(locked(world))]).toEqual([
    ["2.0.0", "1.0.0"],
    ["far", "near", "top"],
  ]);
  far.commit(typed("far", "1.1.0", NETWORK));
  await succeeds(world, ["update", "-y"]);
  expect(await world.output("top")).toEqual(["2.0.0", "1.1.0"]);
  await fails(world, ["remove", "far"], "conflict");
  expect((await succeeds(world, ["remove", "top"])).removed).toEqual(["top", "far", "near"]);
  await succeeds(world, ["add", "../local", "--as", "near"]);
  await fails(world, ["add", repository.url, "-y", "--skill", "top"], "conflict");
});

test("a skill that only reads is installed with no approval, and so cannot read secrets", async () => {
  const world = new World({ ".env": "KEY=1" }).skill(
    "peek",
    "return context.fs.readFile('.env')",
    { permissions: ["fs-read"] },
    "..",
  );
  await succeeds(world, ["add", "../peek", "-y"]);
  expect((await world.error("peek")).code).toBe("permission_denied");
});

test("two branches' additions to the lock file merge", async () => {
  const world = new World(Object.fromEntries(["a", "b", "c"].map((name) => [`../${name}/SKILL.md`, notes(name)])));
  const project = new Repository(world, { ".keep": "" }, "workspace");
  const addOn = async (branch, name) => {
    project.git("checkout", "-qB", branch, "main");
    await succeeds(world, ["add", `../${name}`]);
    project.commit();
  };
  await addOn("main", "a");
  await addOn("left", "b");
  await addOn("right", "c");
  expect(() => project.git("merge", "left")).toThrow();
  await fails(world, ["install", "--frozen"], "integrity");
  await succeeds(world, ["install"]);
  expect(Object.keys(locked(world))).toEqual(["a", "b", "c"]);
});

test("the `skills` CLI's lock file is imported", async () => {
  const world = new World({ "vendor/b/SKILL.md": notes("b"), ".agents/skills/a/SKILL.md": notes("a") });
  const { url } = new Repository(world, { "skills/a/SKILL.md": notes("a", "Newer.") });
  const hash = (name) =>
    createHash("sha256")
      .update(`SKILL.md${notes(name)}`)
      .digest("hex");
  const skills = {
    a: { source: url, sourceType: "git", ref: "main", skillPath: "skills/a/SKILL.md", computedHash: hash("a") },
    b: { source: "./vendor/b", sourceType: "local", computedHash: hash("b") },
    c: { source: "example.com", sourceType: "well-known", computedHash: "" },
  };
  mkdirSync(world.path(".claude/skills"), { recursive: true });
  symlinkSync("../../.agents/skills/a", world.path(".claude/skills/a"));
  const { status, stderr } = await world.write({ "skills-lock.json": { version: 1, skills } }).cli(["install"]);
  expect([status, stderr.match(/^warning: `\w` \w+ \w+/gm)]).toEqual([
    0,
    ["warning: `a` has changed", "warning: `c` is left"],
  ]);
  expect(locked(world)).toMatchObject({
    a: { resolved: { ref: "main", path: "skills/a" }, agents: ["claude-code"] },
    b: { source: "./vendor/b" },
  });
  expect((await world.output("a")).text).toBe("Newer.\n");
  await succeeds(world, ["remove", "a"]);
  expect(readdirSync(world.path(".claude/skills"))).toEqual([]);
});

test("`export --agent` writes a valid skill whose command works", async () => {
  const input = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
  const world = new World().skill("next_one", "return input.count + 1", { description: 'Say: "next"', input });
  const { exported } = await succeeds(world, ["export", "next_one", "--agent", "claude-code"]);
  expect(exported[0].path).toBe(world.path(".claude/skills/skillcell-next-one/SKILL.md"));
  await succeeds(world, ["validate", "--strict", "./.claude/skills/skillcell-next-one"]);
  const command = /```sh\n(.*?)```/s.exec(world.read(exported[0].path))[1];
  const script = `skillcell() { "${process.execPath}" "${BIN}" "$@"; }\n${command}`;
  const { stdout } = spawnSync("sh", ["-c", script], { cwd: world.workspace, env: world.env(), encoding: "utf8" });
  expect(JSON.parse(stdout).output).toBe(1);
  world.write({ [exported[0].path]: notes("skillcell-next-one") });
  await fails(world, ["export", "next_one", "--agent", "claude-code"], "conflict");
});

test("a clone gets the files of a committed skill that git ignored, and any other deletion stays an edit", async () => {
  const world = new World({ ".gitignore": "lib/\n", ".git/HEAD": "" });
  const files = { "SKILL.md": notes("a"), ".gitignore": "*.log\n", "sample.log": "1", "lib/b.md": "2", "c.md": "3" };
  await succeeds(world, ["add", new Repository(world, files).url, "-y"]);
  const [folder, env] = [".agents/skills/a", { SKILLCELL_HOME: world.path("../teammate") }];
  const whole = world.tree(folder);
  for (const name of ["sample.log", "lib"]) rmSync(world.path(`${folder}/${name}`), { recursive: true });
  await succeeds(world, ["install", "--frozen"], { env });
  expect(world.tree(folder)).toEqual(whole);
  for (const name of ["sample.log", "c.md"]) rmSync(world.path(`${folder}/${name}`));
  await fails(world, ["install", "--frozen"], "integrity", { env });
  await fails(world, ["install"], "conflict", { env });
});

test("a skill that its source has deleted is kept and named, and does not stop the update of the others", async () => {
  const world = new World();
  const upstream = new Repository(world, { "skills/a/SKILL.md": notes("a"), "skills/b/SKILL.md": notes("b") });
  await succeeds(world, ["add", upstream.url, "--all", "-y"]);
  upstream.commit({ "skills/a/SKILL.md": null, "skills/b/SKILL.md": notes("b", "Do it anew.") });
  await fails(world, ["update", "a", "-y"], "not_found");
  expect(await succeeds(world, ["update", "-y"])).toMatchObject({ installed: [{ name: "b" }], gone: ["a"] });
  expect(world.read(".agents/skills/a/SKILL.md")).toBe(notes("a"));
});
