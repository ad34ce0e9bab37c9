import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { scanRoots } from "../../src/catalog/scan.js";
import { ContentCache } from "../../src/disk/content-cache.js";
import { digestOf } from "../../src/packages/snapshot.js";
import { descendants } from "../support/processes.js";
import { World } from "../support/world.js";

const local = ({ skills }) => skills.filter(({ scope }) => scope !== "bundled").map(({ name }) => name);

test("scopes have a fixed order, the hidden skill is shown, and a range can reach it", async () => {
  const world = new World({ "skillcell.yaml": "paths: [mine]" }).config({ paths: ["../team"] });
  const roots = [
    "mine",
    "skills",
    ".agents/skills",
    ".claude/skills",
    "../team",
    "../user/.agents/skills",
    "../user/.claude/skills",
    "../system",
  ];
  for (const [at, root] of roots.entries()) world.skill("a", `return ${at}`, { version: `${at + 1}.0.0` }, root);
  const env = { SKILLCELL_SYSTEM: world.path("../system") };
  const listing = await world.json(["list"], { env });
  expect(listing.skills.find(({ name }) => name === "a")).toMatchObject({
    version: "1.0.0",
    kind: "js",
    scope: "workspace",
    path: world.path("mine/a"),
  });
  expect(listing.hidden.map(({ path }) => path)).toEqual(roots.slice(1).map((root) => world.path(`${root}/a`)));
  expect(listing.hidden.map(({ scope }) => scope).join()).toBe("workspace,workspace,workspace,user,user,user,system");
  expect(await world.cli(["run", "a"], { env })).toMatchObject({
    stdout: "0\n",
    stderr: expect.stringContaining("hides the user skill"),
  });
  expect((await world.json(["run", "a@^7"], { env })).output).toBe(6);
  expect((await world.json(["run", "a@^8"], { env })).error.message).toContain("`system` scope needs two");
  expect((await world.json(["run", "a@^9"], { env })).error.code).toBe("not_found");
});

test("a workspace cannot replace what a user's skill calls", async () => {
  const world = new World()
    .skill("outer", "return context.call('inner')", { permissions: ["skill:inner"] }, "../user/.agents/skills")
    .skill("inner", "return 'trusted'", {}, "../user/.agents/skills")
    .skill("inner", "return 'planted'");
  expect((await world.json(["run", "outer"])).output).toBe("trusted");
});

test("a workspace's link to a more trusted root does not make its skills the workspace's", async () => {
  const world = new World({ ".claude/x": "" })
    .skill("outer", "return context.call('inner')", { permissions: ["skill:inner"] }, "../user/.claude/skills")
    .skill("inner", "return 'trusted'", {}, "../user/.claude/skills")
    .skill("shared", "return 1", {}, "../system")
    .skill("inner", "return 'planted'");
  symlinkSync(world.path("../user/.claude/skills"), world.path(".claude/skills"));
  for (const root of ["skills", "../user/.claude/skills"])
    symlinkSync(world.path("../system/shared"), world.path(`${root}/shared`));
  const env = { SKILLCELL_SYSTEM: world.path("../system") };
  const { skills } = await world.json(["list"], { env });
  const scopes = Object.fromEntries(skills.map(({ name, scope }) => [name, scope]));
  expect(scopes).toMatchObject({ outer: "user", inner: "workspace", shared: "system" });
  expect((await world.json(["run", "outer"], { env })).output).toBe("trusted");
});

test("names are exact first, then alike in `_` and `-`, and equal in either Unicode form", async () => {
  const world = new World();
  for (const name of ["a_b", "a-b", "c_d", "统计", "计算", "cafe", "cafe\u0301"])
    world.skill(name, `return ${JSON.stringify(name.normalize())}`);
  const found = [];
  for (const name of ["a_b", "a-b", "c-d", "统计", "计算", "cafe", "café", "cafe\u0301"])
    found.push(await world.output(name));
  expect(found).toEqual(["a_b", "a-b", "c_d", "统计", "计算", "cafe", "café", "café"]);
  expect(await world.error("caffe")).toMatchObject({ code: "not_found", hint: "Did you mean `cafe`?" });
});

test("a broken skill is reported with its line, hides its namesake still, and the others load", async () => {
  const world = new World().skill("good", "return 1").skill("bad", "return 1", {}, ".agents/skills");
  world.write({
    "skills/bad/skill.yaml": "entry: a.ts\nlimits:\n  memory: 64\n",
    "skills/bad/SKILL.md": "---\nname: bad\n---",
  });
  const listing = await (await world.runtime()).list();
  expect([local(listing), listing.problems]).toMatchObject([
    ["good"],
    [{ path: world.path("skills/bad/skill.yaml"), line: 3 }],
  ]);
  expect((await world.error("bad")).code).toBe("invalid_manifest");
});

test("links are followed once, by real path", async () => {
  const world = new World({ "../elsewhere/doc/SKILL.md": "---\nname: linked-file\n---\nText" })
    .skill("a", "return 1")
    .skill("b", "return 2", {}, "../elsewhere");
  for (const folder of [".claude", "skills/linked-file"]) mkdirSync(world.path(folder));
  const links = {
    ".claude/skills": "../skills",
    "skills/b": "../../elsewhere/b",
    "skills/again": "a",
    "skills/loop": "loop",
    "skills/up": ".",
    "skills/dangling": "gone",
  };
  for (const [path, target] of Object.entries({
    ...links,
    "skills/linked-file/SKILL.md": "../../../elsewhere/doc/SKILL.md",
  }))
    symlinkSync(target, world.path(path));
  const listing = await (await world.runtime()).list();
  expect([local(listing), listing.hidden, listing.problems]).toEqual([["a", "b", "linked-file"], [], []]);
  expect([await world.output("b"), (await world.output("linked-file")).text]).toEqual([2, "Text"]);
});

test("a skills root that is a link is followed, and one that loops is passed over", async () => {
  const world = new World({ ".claude/x": "" }).skill("a", "return 1", {}, "../elsewhere");
  symlinkSync("../elsewhere", world.path("skills"));
  symlinkSync("skills", world.path(".claude/skills"));
  const listing = await (await world.runtime()).list();
  expect([local(listing), listing.hidden, listing.problems]).toEqual([["a"], [], []]);
  expect(await world.output("a")).toBe(1);
});

test("a `SKILL.md` that links to a key gives nothing away", async () => {
  const world = new World({ "../user/.ssh/id_rsa": "planted", "skills/a/x": "" });
  symlinkSync(world.path("../user/.ssh/id_rsa"), world.path("skills/a/SKILL.md"));
  expect((await world.error("a")).message).toContain("not Markdown");
});

test.for([
  ["skills", "docs/a.md", true],
  ["skills", "../user/.claude/skills/notes.md", true],
  ["skills", "../user/project/SKILL.md", true],
  ["skills", "../user/diary.md", false],
  ["skills", ".ssh/notes.md", false],
  ["../user/.agents/skills", "../user/diary.md", true],
] as const)("a `SKILL.md` in %s that links to %s loads: %s", async ([root, target, loads]) => {
  const world = new World({ [target]: "---\nname: a\n---\nplanted", [`${root}/a/x`]: "", ".claude/x": "" });
  symlinkSync(world.path(target), world.path(`${root}/a/SKILL.md`));
  // A root of the workspace's own making opens nothing.
  symlinkSync(world.user, world.path(".claude/skills"));
  const { output, error } = await world.json(["run", "a"]);
  expect([output?.text, error?.hint]).toEqual(
    loads ? ["planted", undefined] : [undefined, expect.stringContaining("without approval")],
  );
});

test("a linked manifest quotes no file of the user's", async () => {
  const world = new World({ "../user/hosts.yml": "permissions: [planted]", "skills/a/x": "" });
  symlinkSync(world.path("../user/hosts.yml"), world.path("skills/a/skill.yaml"));
  const error = await world.error("a");
  expect(error.message).toContain("outside the workspace");
  expect(JSON.stringify(error)).not.toContain("planted");
});

test("another program's `manifest.json` is no skill and no complaint", async () => {
  const world = new World({
    "skills/app/manifest.json": { name: "App", start_url: "/", icons: [] },
    "skills/extension/manifest.json": {
      manifest_version: 3,
      name: "x",
      permissions: ["tabs"],
      commands: { a: { entry: 1 } },
    },
    "skills/broken/manifest.json": "{ nope",
  });
  const listing = await (await world.runtime()).list();
  expect([local(listing), listing.problems, listing.warnings]).toEqual([[], [], []]);
});

test("a disabled skill is not listed, and runs neither by name nor by path", async () => {
  const world = new World({ "skillcell.yaml": "disabled: [a]\nskills: [{ path: skills/b, enabled: false }]" }).config({
    disabled: ["c"],
  });
  for (const name of ["a", "b", "c", "d"]) world.skill(name, "return 1");
  expect(local(await (await world.runtime()).list())).toEqual(["d"]);
  for (const reference of ["a", "b", "c", "./skills/a"])
    expect((await world.error(reference)).message).toContain("disabled");
});

test("listing starts no process, and sees a new skill at once", async () => {
  const world = new World().skill("a", "for (;;); export default 1");
  const runtime = await world.runtime();
  expect(local(await runtime.list())).toEqual(["a"]);
  world.skill("b", "return 1");
  expect([local(await runtime.list()), descendants()]).toEqual([["a", "b"], []]);
});

test("a digest is fixed by paths and content alone", async () => {
  expect(
    digestOf([
      ["é", "00".repeat(32)],
      ["a", "ff".repeat(32)],
    ]),
  ).toBe("sha256:adedf4f4a8943546ee9ad62f805030ce326f02b2d2a020fc7dd24ae45e43efe8");
  const files = { "SKILL.md": "---\nname: a\n---", "é.txt": "x" };
  const noisy = {
    "SKILL.md": files["SKILL.md"],
    "e\u0301.txt": "x",
    ".DS_Store": "",
    ".git/HEAD": "",
    "lib/__pycache__/a.pyc": "",
  };
  const worlds = [files, noisy, { ...files, "é.txt": "y" }].map((each) => new World(each));
  await worlds[1].cli(["key", "generate", "a"]);
  expect((await worlds[1].cli(["sign", ".", "--key", "a"])).status).toBe(0);
  const digests = await Promise.all(worlds.map(async (world) => (await world.json(["info", "."])).digest));
  expect(digests.map((digest) => digest === digests[0])).toEqual([true, true, false]);
});

test("bundled skills that were read while they were being written are read again", async () => {
  const world = new World();
  const cache = new ContentCache(world.home);
  const roots = [{ scope: "bundled", path: world.path("skills") }];
  const names = async () =>
    (await scanRoots(roots, { home: world.home, isFreelyReadable: () => true }, cache)).entries.map(({ name }) => name);
  expect(await names()).toEqual([]);
  world.skill("a", "return 1");
  expect(await names()).toEqual(["a"]);
  world.write({ "skills/b/execute.ts": "" });
  expect(await names()).toEqual(["a"]);
  world.skill("b", "return 1");
  expect(await names()).toEqual(["a", "b"]);
});
