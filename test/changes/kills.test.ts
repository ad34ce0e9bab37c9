/** @module-tag real */
import { appendFileSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { Transaction } from "../../src/disk/transaction/transaction.js";
import { installLayouts } from "../../src/packages/locks/layout.js";
import { CHECKOUT, World } from "../support/world.js";
import { fullTree } from "./support.js";

/** `KILLS=1000` makes that many in all. */
const KILLS = Number(process.env.KILLS ?? 36);
const NODE_OPTIONS = `--require ${JSON.stringify(join(CHECKOUT, "test/changes/kill.cjs"))}`;
/** Gives 100 files new content, and replaces 100 others by as many with new names. */
const CODE = `const { fs } = context;
const [from, to] = (await fs.readFile("kept/0", "utf8")) === "old" ? ["old", "new"] : ["new", "old"];
for (let n = 0; n < 100; n++) await Promise.all([fs.writeFile("kept/" + n, to), fs.remove(from + n), fs.writeFile(to + n, to)]);
await fs.remove(from + "-folder");
await fs.writeFile(to + "-folder/file", to);`;

test.for([
  ["one file system", (2 * KILLS) / 3],
  ["two file systems", KILLS / 3],
])(
  "a commit that is killed at random leaves the old tree or the new, on %s",
  { timeout: 120_000 + KILLS * 5000 },
  async ([where, kills], context) => {
    const files = Array.from({ length: 100 }, (_, n) => [
      [`kept/${n}`, "old"],
      [`old${n}`, "old"],
    ]).flat();
    const world = new World({ ...Object.fromEntries(files), "old-folder/file": "old" }).skill("flip", CODE, {
      permissions: ["fs-write"],
    });
    if (where === "two file systems") {
      if (process.platform !== "linux") context.skip("needs Linux's `/dev/shm`");
      world.home = mkdtempSync("/dev/shm/skillcell-");
      onTestFinished(() => rmSync(world.home, { recursive: true }));
    }
    const flip = (more) => world.cli(["run", "flip", "-y"], { env: { NODE_OPTIONS, ...more } });
    const trees = [fullTree(world.workspace)];
    const steps = Number((await flip()).stderr);
    trees.push(fullTree(world.workspace));
    const stateNow = () => trees.findIndex((tree) => isDeepStrictEqual(tree, fullTree(world.workspace)));
    const seen = { killed: 0, mixed: 0 };
    for (let round = 0; round < kills; round++) {
      const KILL_AT = String(1 + Math.floor(Math.random() * steps * 0.98));
      if ((await flip({ KILL_AT })).status === null) seen.killed++;
      if (stateNow() < 0) seen.mixed++;
      await (await world.runtime()).close();
      expect([KILL_AT, stateNow() >= 0]).toEqual([KILL_AT, true]);
      // Each commit keeps 200 files for undo, which would make the clean-up after a long run time out.
      if (round % 20 === 19) expect((await world.cli(["runs", "prune", "--keep", "0s"])).status).toBe(0);
    }
    if (process.env.KILLS) console.log(where, seen);
    expect(seen.killed).toBeGreaterThan(kills * 0.8);
    expect(seen.mixed).toBeGreaterThan(0);
  },
);

test("a step that fails takes back those before it", async () => {
  const world = new World({
    old: "old",
    "removed/a": "a",
    "../work/1": "new",
    "../work/2/new": "new",
    "../work/3": "",
  });
  const [before, { ino }, work] = [world.tree(), statSync(world.path("old")), world.path("../work")];
  const steps = ["removed", "old", "folder", "x".repeat(300)].map((name, at) => ({
    path: world.path(name),
    staged: at ? join(work, `${at}`) : undefined,
  }));
  const transaction = new Transaction(world.path("../home/journal.json"), work, steps);
  expect(() => transaction.commit()).toThrow(/name is too long\.$/);
  await transaction.finish();
  expect([world.tree(), statSync(world.path("old")).ino, world.tree("../work")["2/new"]]).toEqual([before, ino, "new"]);
});

test.for([
  ["written in", (world) => appendFileSync(world.path("old"), " and mine"), { old: "old and mine" }],
  ["saved over", (world) => renameSync(world.path("../mine"), world.path("old")), { old: "mine" }],
  ["created", (world) => world.write({ new: "mine" }), { new: "mine" }],
  ["written in, and due to be deleted,", (world) => world.write({ deleted: "mine" }), { deleted: "mine" }],
])("a file that is %s just after the last check stays, and nothing lands", async ([, change, mine]) => {
  const before = { first: "first", old: "old", deleted: "deleted" };
  const world = new World({
    ...before,
    "../mine": "mine",
    "../work/first": "1",
    "../work/old": "2",
    "../work/new": "3",
  });
  const steps = ["first", "old", "new"].map((name) => ({
    path: world.path(name),
    staged: world.path(`../work/${name}`),
  }));
  const transaction = new Transaction(world.path("../home/journal.json"), world.path("../work"), [
    ...steps,
    { path: world.path("deleted") },
  ]);
  expect(() => transaction.commit(() => change(world))).toThrow(expect.objectContaining({ code: "conflict" }));
  await transaction.finish();
  expect([world.tree(), world.tree("../work")]).toEqual([
    { ...before, ...mine },
    { first: "1", old: "2", new: "3" },
  ]);
});

test("an install that the first release left half done is taken back", async () => {
  const world = new World({ ".agents/skills/a/SKILL.md": "new", "skillcell.lock": "", "../aside/SKILL.md": "old" });
  const { journal, root } = installLayouts(world).workspace;
  const [path, aside] = [join(root, "a"), join(root, ".skillcell-work/earlier/0.old")];
  mkdirSync(join(aside, ".."), { recursive: true });
  renameSync(world.path("../aside"), aside);
  const steps = [
    { kind: "folder", path, aside, staged: join(aside, "../0"), inode: statSync(path).ino },
    { kind: "file", path: world.path("skillcell.lock"), after: "", isShared: true },
  ];
  await world.write({ [journal]: { version: 1, steps } }).runtime();
  expect([
    world.read(".agents/skills/a/SKILL.md"),
    world.tree()["skillcell.lock"],
    readdirSync(join(journal, "..")),
  ]).toEqual(["old", undefined, []]);
});
