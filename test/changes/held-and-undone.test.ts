import { execFileSync } from "node:child_process";
import { appendFileSync, chmodSync, linkSync, mkdtempSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { filesHolding } from "../history/support.js";
import { needsOverlay, ScriptWorld } from "../runners/exec/support.js";
import { needs, REAL, realIf } from "../support/processes.js";
import { BIN } from "../support/world.js";
import { EditorWorld, editorWorld, fullTree } from "./support.js";

const STEPS = [
  ["write", "new/a.txt", "a\n"],
  ["append", "data.csv", "3\n"],
  ["remove", "old"],
];
const FILES = { "data.csv": "1\n2\n", "old/b.txt": "b\n" };
const CHANGES = [
  { path: "data.csv", type: "changed" },
  { path: "new/a.txt", type: "created" },
  { path: "old/b.txt", type: "deleted" },
];

for (const kind of ["cell", "jail"])
  describe(`in a ${kind}`, realIf(kind === "jail"), () => {
    test("a run lists its changes, git can apply its diff, and undo puts them back once", async (context) => {
      const world = editorWorld(context, kind, FILES);
      const before = fullTree(world.workspace);
      const { run } = await world.edit(STEPS);
      const after = world.tree();
      expect((await world.json(["runs", "show", run.id])).changes).toEqual(CHANGES);
      expect((await world.json(["runs", "undo", run.id])).undone).toEqual(CHANGES);
      expect(fullTree(world.workspace)).toEqual(before);
      expect((await world.json(["runs", "undo", run.id])).error.code).toBe("conflict");
      execFileSync("git", ["apply"], {
        cwd: world.workspace,
        input: (await world.cli(["runs", "diff", run.id])).stdout,
      });
      expect(world.tree()).toEqual(after);
    });

    test("undo changes nothing where a file has changed since, and leaves the user's files in a new folder", async (context) => {
      const world = editorWorld(context, kind, FILES);
      const first = await world.edit(STEPS);
      const second = await world.edit([["append", "data.csv", "4\n"]]);
      const now = world.write({ "new/mine": "mine" }).tree();
      expect((await world.json(["runs", "undo", first.run.id])).error).toMatchObject({
        code: "conflict",
        details: { paths: ["data.csv"] },
      });
      expect(world.tree()).toEqual(now);
      for (const { run } of [second, first]) expect((await world.cli(["runs", "undo", run.id])).status).toBe(0);
      expect([world.read("data.csv"), world.tree("new"), world.tree("old")]).toEqual([
        "1\n2\n",
        { mine: "mine" },
        { "b.txt": "b\n" },
      ]);
    });

    test("undo takes in the calls under a run", async (context) => {
      const steps = [
        STEPS,
        [
          ["write", "new/c.txt", "c"],
          ["append", "data.csv", "4\n"],
        ],
      ].map((each, at) => ({ name: `step${at}`, skill: "editor", input: { steps: each } }));
      const world = editorWorld(context, kind, { ...FILES, "both.yaml": { steps } });
      const before = fullTree(world.workspace);
      const { run } = await world.run("./both.yaml", {}, { yes: true });
      expect(world.read("data.csv")).toBe("1\n2\n3\n4\n");
      // While this thread is blocked, no timer can write the run's record.
      execFileSync(process.execPath, [BIN, "runs", "undo", run.id], { cwd: world.workspace, env: world.env() });
      expect(fullTree(world.workspace)).toEqual(before);
    });

    test("a failure leaves the old files whole, and a person may still apply and undo its changes", async (context) => {
      const world = editorWorld(context, kind, FILES);
      const before = world.tree();
      const { run, error } = await world.edit([...STEPS, ["fail"]]);
      expect([error.code, error.hint, world.tree()]).toEqual([
        "skill_failed",
        expect.stringContaining(`skillcell runs apply ${run.id}`),
        before,
      ]);
      expect(await world.json(["runs", "show", run.id])).toMatchObject({ changes: [], held: CHANGES });
      expect((await world.cli(["runs", "diff", run.id])).stdout).toContain("+3\n");
      expect([(await world.json(["runs", "apply", run.id])).error.code, world.tree()]).toEqual([
        "confirmation_required",
        before,
      ]);
      expect((await world.json(["runs", "apply", run.id, "-y"])).applied).toEqual(CHANGES);
      expect([world.read("data.csv"), (await world.json(["runs", "apply", run.id, "-y"])).error.code]).toEqual([
        "1\n2\n3\n",
        "conflict",
      ]);
      await world.cli(["runs", "undo", run.id]);
      expect(world.tree()).toEqual(before);
    });

    test("held changes never go over a later edit", async (context) => {
      const world = editorWorld(context, kind, FILES);
      const { run } = await world.edit([...STEPS, ["fail"]]);
      const mine = world.write({ "data.csv": "mine" }).tree();
      expect([(await world.json(["runs", "apply", run.id, "-y"])).error.code, world.tree()]).toEqual([
        "conflict",
        mine,
      ]);
    });

    test("no protected path lands without a person, and the call's other changes wait with it", async (context) => {
      const world = editorWorld(context, kind, {
        "vendor/lib/x": "",
        "shared/settings.json": "",
        ".claude/x": "",
        ".git/config": "[core]\nhooksPath = tools/hooks\n",
      });
      symlinkSync("../shared/settings.json", world.path(".claude/settings.json"));
      const before = world.tree();
      for (const path of [
        ...[
          ".claude/settings.local.json",
          ".mcp.json",
          "vendor/lib/.git/hooks/x",
          "a/b/.HUSKY/pre-commit",
          ".codex/hooks.json",
        ],
        ...[
          ".github/hooks/x.json",
          ".opencode/plugins/x.js",
          "skills/new/SKILL.md",
          "shared/settings.json",
          "tools/hooks/x",
          "bare/HEAD",
        ],
      ]) {
        const { error } = await world.edit([
          ["write", "plain", ""],
          ["write", path, "x"],
        ]);
        expect([path, error?.code, world.tree()]).toEqual([path, "confirmation_required", before]);
      }
    });

    test("only a real skills root is protected, and a new skill takes one `runs apply`", async (context) => {
      const world = editorWorld(context, kind);
      expect(
        (
          await world.edit([
            ["write", "src/components/Skills/index.tsx", ""],
            ["write", ".github/workflows/a.yml", ""],
          ])
        ).error,
      ).toBeUndefined();
      await world.edit([
        ["write", ".claude/skills/made/SKILL.md", "---\nname: made\ndescription: New.\n---\nHello.\n"],
      ]);
      await world.cli(["runs", "apply", "last", "-y"]);
      expect((await world.json(["run", "made"])).output.text).toBe("Hello.\n");
    });

    test("a secret that exists is never replaced or deleted, and a diff never shows one", async (context) => {
      const world = editorWorld(context, kind, { "app/.env": "planted" });
      for (const step of [
        ["write", "app/.env", ""],
        ["remove", "app"],
      ])
        expect((await world.edit([step])).ok).toBe(false);
      expect((await world.edit([["write", "app/.env", ""]], { allow: ["fs-read:app/.env"] })).ok).toBe(false);
      const { run } = await world.edit([["append", "app/.env", " twice"]], { allow: ["fs-write:app/.env"] });
      expect(world.read("app/.env")).toBe("planted twice");
      expect((await world.cli(["runs", "diff", run.id])).stdout).toBe(
        "diff --git a/app/.env b/app/.env\nThe content is not shown, since it may hold secrets.\n",
      );
    });

    test("a home folder on another file system, or within the workspace, works the same", async (context) => {
      if (process.platform !== "linux") context.skip("needs Linux's `/dev/shm`");
      const elsewhere = mkdtempSync("/dev/shm/skillcell-");
      onTestFinished(() => rmSync(elsewhere, { recursive: true }));
      for (const home of [elsewhere, "inside"]) {
        const world = editorWorld(context, kind, FILES);
        const env = { SKILLCELL_HOME: world.path(home) };
        const tree = () => Object.entries(fullTree(world.workspace)).filter(([name]) => !name.startsWith("inside"));
        const before = tree();
        await world.cli(["run", "editor", "-y", "--input", JSON.stringify({ steps: STEPS })], { env });
        const { changes, direct } = await world.json(["runs", "show", "last"], { env });
        expect([changes, direct, world.read("data.csv")]).toEqual([CHANGES, undefined, "1\n2\n3\n"]);
        const stored = readdirSync(`${env.SKILLCELL_HOME}/changes`, { recursive: true });
        expect(stored.filter((name) => name.endsWith("/a.txt"))).toEqual([]);
        await world.cli(["runs", "undo", "last"], { env });
        expect(tree()).toEqual(before);
      }
    });
  });

test("what is kept has a size and an age, and goes with `runs prune`", async () => {
  const world = new EditorWorld("cell", { big: "0".repeat(40_000) }).config({ history: { changesMaxSize: "200KB" } });
  const runs = [];
  for (const digit of "1234") runs.push((await world.edit([["write", "big", digit.repeat(40_000)]])).run.id);
  const kept = () => readdirSync(world.path("../home/changes")).filter((name) => name !== "swept");
  expect([kept().length, (await world.json(["runs", "diff", runs[0]])).error.code]).toEqual([2, "not_found"]);
  await world.config({ history: { changesKeep: "1ms" } }).cli(["runs", "prune"]);
  expect([kept(), (await world.json(["runs", "undo", runs[3]])).error.code]).toEqual([[], "not_found"]);
});

test("a command that fails lands its changes as a shell would, and one line gives the undo", REAL, async (context) => {
  needsOverlay(context);
  const world = new ScriptWorld(undefined, FILES);
  const { status, stderr } = await world.sh("echo half > data.csv; exit 4");
  const { id } = await world.last();
  expect([status, stderr, world.read("data.csv")]).toEqual([
    4,
    `skillcell: It changed 1 file. To put it back: skillcell runs undo ${id}\n`,
    "half\n",
  ]);
  await world.cli(["runs", "undo", id]);
  expect(world.read("data.csv")).toBe("1\n2\n");
});

test("a link cannot bring a protected folder in, and no set-id bit or pipe lands", REAL, async (context) => {
  needsOverlay(context);
  const world = new ScriptWorld();
  expect((await world.exec("mkdir -p a/hooks; echo > a/hooks/x.json; ln -s a .github")).error.code).toBe(
    "confirmation_required",
  );
  await world.exec("echo > tool; chmod 6755 tool; mkfifo pipe");
  expect([statSync(world.path("tool")).mode & 0o7777, world.tree().pipe]).toEqual([0o755, undefined]);
});

test.for([
  ["a link to a folder outside", (world) => symlinkSync(world.path("../shared"), world.path("data"))],
  [
    "a link that climbs to that folder",
    (world) => symlinkSync(`${"../".repeat(20)}${world.root}/shared`, world.path("data")),
  ],
  ["a file", (world) => world.write({ data: "mine" })],
])("undo puts back %s that a run replaced with a folder, and touches nothing else", REAL, async ([, make], context) => {
  needsOverlay(context);
  const world = new ScriptWorld(undefined, { "../shared/a.txt": "mine", "../shared/sub/b.txt": "mine" });
  make(world);
  const trees = () => [fullTree(world.workspace), fullTree(world.path("../shared"))];
  const before = trees();
  await world.exec("rm data && mkdir -p data/sub && echo new > data/a.txt");
  expect([world.read("data/a.txt"), (await world.cli(["runs", "undo", "last"])).status]).toEqual(["new\n", 0]);
  expect(trees()).toEqual(before);
});

test(
  "a folder's mode is not set through a link that takes its parent's place, or gives way to it",
  REAL,
  async (context) => {
    needsOverlay(context);
    const world = new ScriptWorld(undefined, { "../shared/sub/a": "", "d/sub/a": "" });
    chmodSync(world.path("../shared/sub"), 0o700);
    const before = fullTree(world.path("../shared"));
    await world.exec("rm -r d && ln -s ../shared d");
    expect((await world.cli(["runs", "undo", "last"])).status).toBe(0);
    await world.exec("rm -r d && ln -s ../shared d");
    await world.exec("rm d && mkdir -p d/sub && chmod 550 d/sub");
    expect([fullTree(world.path("../shared")), fullTree(world.path("d"))]).toEqual([before, { sub: "550 /" }]);
  },
);

test("a new name for an unchanged file stays a hard link, unless that file is protected", REAL, async (context) => {
  needsOverlay(context);
  const world = new ScriptWorld(undefined, { a: "a", ".mcp.json": "{}" });
  expect(await world.exec("ln a b && ln .mcp.json c")).toMatchObject({ ok: true });
  expect(["a", "b", ".mcp.json", "c"].map((name) => statSync(world.path(name)).nlink)).toEqual([2, 2, 1, 1]);
});

test("undo puts back the very file, with its other names, and later edits do not change the run's diff", async (context) => {
  const world = editorWorld(context, "cell", { a: "old\n" });
  linkSync(world.path("a"), world.path("b"));
  const { run } = await world.edit([["remove", "a"]]);
  const { diff } = await world.json(["runs", "diff", run.id]);
  await world.json(["runs", "undo", run.id]);
  expect(statSync(world.path("a"))).toMatchObject({ ino: statSync(world.path("b")).ino, nlink: 2 });
  appendFileSync(world.path("a"), "later\n");
  expect(diff).toContain("-old");
  expect((await world.json(["runs", "diff", run.id])).diff).toBe(diff);
});

test("undo restores a read-only folder, whose files the set then no longer shares", REAL, async (context) => {
  needsOverlay(context);
  const world = new ScriptWorld(undefined, { "cache/mod/a": "a" });
  chmodSync(world.path("cache/mod"), 0o555);
  onTestFinished(() => chmodSync(world.path("cache/mod"), 0o755));
  await world.exec("chmod -R u+w cache; rm -r cache");
  expect((await world.cli(["runs", "undo", "last"])).status).toBe(0);
  expect([statSync(world.path("cache/mod")).mode & 0o777, statSync(world.path("cache/mod/a")).nlink]).toEqual([
    0o555, 1,
  ]);
});

test("the target of a secret link that a run makes is stored encrypted", REAL, async (context) => {
  needsOverlay(context);
  const world = new ScriptWorld(undefined, { "conf/a": "KEY=a-planted-value" });
  await world.sh("echo > conf/a; ln -s conf/a .env");
  expect([world.read(".env"), filesHolding(world, "a-planted-value")]).toEqual(["\n", []]);
});

test("a file that is only opened for writing is no change", REAL, async (context) => {
  needsOverlay(context);
  const world = new ScriptWorld(undefined, { ...FILES, ".claude/settings.json": "{}" });
  const { run, error } = await world.exec(": >> data.csv; : <> .claude/settings.json");
  expect([error, (await world.json(["runs", "show", run.id])).changes]).toEqual([undefined, []]);
});

test("a program that must rename a folder is told of `writes: direct`, which lets it", REAL, async (context) => {
  needsOverlay(context);
  needs(context, "python3");
  const world = new ScriptWorld(undefined, FILES);
  const words = ["exec", "s", "--", "python3", "-c", "import os; os.rename('old', 'moved')"];
  await world.cli(["approve", "s"]);
  expect((await world.cli(words)).stderr).toContain("skillcell approve --writes direct");
  expect((await world.cli(["approve", "s", "--writes", "direct"])).stdout).toContain("write directly");
  expect([(await world.cli(words)).status, world.tree("moved")]).toEqual([0, { "b.txt": "b\n" }]);
});

test("a new version that turns staging off needs approval again", async () => {
  const world = new EditorWorld("cell");
  await world.cli(["approve", "editor", "--dev"]);
  world.write({ "skills/editor/skill.yaml": { entry: "execute.ts", permissions: ["fs-write"], writes: "direct" } });
  expect((await world.error("editor", { steps: [] })).code).toBe("approval_required");
});

test("a write to an ungranted path in `/tmp` fails, and is not silently lost", REAL, async (context) => {
  const world = editorWorld(context, "jail");
  const path = `/tmp/${world.root.split("/").at(-1)}-out.txt`;
  const { error, run } = await world.edit([["write", path, "x"]]);
  expect([error.code, run.refused.map(({ permission }) => permission)]).toEqual(["skill_failed", [`fs-write:${path}`]]);
});
