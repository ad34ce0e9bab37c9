/** @module-tag real */
import { chmodSync, readlinkSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { rust } from "./build.js";
import { worldWith } from "./modules.js";

const [ENOENT, ENOTDIR, EPERM] = [44, 54, 63].map((number) => `errno ${number}`);

async function rustWorld(context, target, files, permissions = ["fs-read:in", "fs-write:out"]) {
  const manifest = { protocol: "text", args: ["{{ input.steps }}"], permissions };
  const world = (await worldWith(await rust(context, "files.rs", target), manifest)).write(files);
  /** Runs `[step, result]` pairs in one call. */
  async function check(pairs, options = {}) {
    const steps = pairs.map(([step]) => step);
    const lines = (await world.output("a", { steps }, { yes: true, ...options })).split("\n");
    expect(steps.map((step, at) => [step, lines[at]])).toEqual(pairs);
  }
  return { world, check };
}

describe.for([
  ["wasm32-wasip1", "errno 76"],
  ["wasm32-wasip2", "errno 2"],
])("a Rust program for %s", ([target, DENIED]) => {
  test("makes links, sets times and renames, and all of it lands and replays", async (context) => {
    const { world, check } = await rustWorld(context, target, {
      "in/a": "A",
      "out/old": "old",
      "out/tool": "#!",
      "out/dated": "D",
    });
    chmodSync(world.path("out/tool"), 0o755);
    utimesSync(world.path("out/tool"), 500, 500);
    await check(
      [
        ["read /in/a", "A"],
        ["mkdir out/d", "ok"],
        ["symlink ../../in/a out/d/soft", "ok"],
        ["rename out/d out/e", "ok"],
        ["read out/e/soft", "A"],
        ["is-link out/e/soft", "true"],
        ["readlink out/e/soft", "../../in/a"],
        ["link out/old out/hard", "ok"],
        ["write out/hard new", "ok"],
        ["symlink old out/alias", "ok"],
        ["append-both out/hard out/alias", "ok"],
        ["read out/old", "new12"],
        ["touch out/dated 1000", "ok"],
        ["time out/dated", "1000"],
        ["rename out/tool out/e/tool", "ok"],
        ["unlink out/old/", ENOTDIR],
        ["link out/none out/other", ENOENT],
        ["symlink e out/folder", "ok"],
        ["remove-all out/folder", "ok"],
      ],
      { record: true },
    );
    const stat = (name) => statSync(world.path(`out/${name}`));
    expect([readlinkSync(world.path("out/e/soft")), world.read("out/old"), world.read("out/dated")]).toEqual([
      "../../in/a",
      "new12",
      "D",
    ]);
    expect([stat("hard").ino, stat("dated").mtimeMs]).toEqual([stat("old").ino, 1000e3]);
    expect([stat("e/tool").mode & 0o777, stat("e/tool").mtimeMs]).toEqual([0o755, 500e3]);
    expect((await world.json(["runs", "replay", "last"])).replay.same).toBe(true);
    expect((await world.cli(["runs", "undo", (await world.json(["runs", "list"])).runs.at(-1).id])).status).toBe(0);
    expect(world.tree("out")).toEqual({ old: "old", tool: "#!", dated: "D" });
  });

  test("reaches nothing beyond its grant, and no secret, by a link or by `..`", async (context) => {
    const files = { "in/a": "A", private: "P", "out/keys/.env": "S", "out/mine": "M" };
    const { world, check } = await rustWorld(context, target, files);
    symlinkSync("../private", world.path("out/theirs"));
    await check([
      ["read out/../private", DENIED],
      ["read out/theirs", DENIED],
      ["write out/theirs X", DENIED],
      ["symlink ../private out/x", DENIED],
      ["symlink theirs out/x", DENIED],
      ["symlink keys/.env out/x", DENIED],
      ["symlink / out/x", EPERM],
      ["symlink later/../mine out/x", EPERM],
      ["symlink ../out/mine in/x", DENIED],
      ["link private out/x", DENIED],
      ["link in/a out/x", DENIED],
      ["link out/keys/.env out/x", DENIED],
      ["rename out/keys/.env out/x", DENIED],
      ["rename out/keys out/x", DENIED],
      ["rename out/mine out/keys/.env", DENIED],
      ["rename out/mine in/mine", DENIED],
      ["touch in/a 5", DENIED],
      ["symlink ../in/a out/read-only", "ok"],
      ["write out/read-only X", DENIED],
      ["symlink keys out/folder", "ok"],
      ["read out/folder/.env", DENIED],
      // One level higher, the same target would be the workspace.
      ["symlink .. out/keys/up", "ok"],
      ["rename out/keys/up out/up", DENIED],
      ["link out/keys/up out/up", DENIED],
      ["read out/x", ENOENT],
    ]);
    expect(Object.keys(files).map((name) => world.read(name))).toEqual(Object.values(files));
  });
});

test("a program that fails changes no file, link or time", async (context) => {
  const { world } = await rustWorld(context, "wasm32-wasip1", { "out/a": "A" });
  const { mtimeMs, ctimeMs } = statSync(world.path("out/a"));
  const steps = ["touch out/a 5", "link out/a out/b", "write out/b B", "symlink a out/c", "rename out/a out/d", "fail"];
  const { details } = await world.error("a", { steps }, { yes: true });
  expect(details).toMatchObject({ exitCode: 1, stdout: "ok\n".repeat(5) });
  expect([world.tree("out"), statSync(world.path("out/a"))]).toMatchObject([
    { a: "A" },
    { mtimeMs, ctimeMs, nlink: 1 },
  ]);
  expect(Object.keys(world.tree("out"))).toEqual(["a"]);
});

test("a link at a protected path does not land", async (context) => {
  const { world } = await rustWorld(context, "wasm32-wasip1", { "mine/settings.json": "{}" }, ["fs-write"]);
  const error = await world.error("a", { steps: ["symlink mine .claude"] }, { yes: true });
  expect(error).toMatchObject({ code: "confirmation_required", details: { paths: [".claude"] } });
});

test("a link cannot take the place of a path that the grant names, where it would widen the next call's grant", async (context) => {
  const permissions = ["fs-read", "fs-write:result", "fs-write:out", "fs-write:out/a/b"];
  const { world, check } = await rustWorld(context, "wasm32-wasip1", { "in/a": "A", "out/mine": "M" }, permissions);
  await check([
    ["symlink in result", EPERM],
    ["symlink ../in out/a", EPERM],
    ["symlink ../in out/other", "ok"],
    ["rename out/other out/a", EPERM],
    ["link out/other out/a", EPERM],
  ]);
  await check([["write in/a X", "errno 76"]]);
  expect(world.read("in/a")).toBe("A");
});

test("a run that read through a link becomes a test case that passes", async (context) => {
  const { world, check } = await rustWorld(context, "wasm32-wasip1", { "in/a": "A" });
  symlinkSync("a", world.path("in/link"));
  await check(
    [
      ["read in/link", "A"],
      ["write out/b B", "ok"],
    ],
    { record: true },
  );
  world.write({ "skills/a/tests/recorded.yaml": (await world.cli(["runs", "show", "last", "--as-test"])).stdout });
  expect((await world.json(["test", "a"])).cases).toMatchObject([{ faults: [] }]);
});
