import { closeSync, linkSync, mkdtempSync, openSync, rmSync, statSync, writeSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { needsOverlay, ScriptWorld } from "../runners/exec/support.js";
import { REAL, realIf } from "../support/processes.js";
import { editorWorld } from "./support.js";

/* Files that something else shares: another name of the file, or a program that has it open. */

const linksOf = (world, ...names) => [
  ...names.map((name) => world.read(name)),
  new Set(names.map((name) => statSync(world.path(name)).ino)).size,
];

for (const kind of ["cell", "jail"])
  describe(`in a ${kind}`, realIf(kind === "jail"), () => {
    function linked(context, other = "deep/b") {
      const world = editorWorld(context, kind, { a: "1", "deep/x": "", ".husky/x": "" });
      linkSync(world.path("a"), world.path(other));
      return world;
    }

    test.for(["the workspace's", "another"])(
      "a write reaches each name of a file, and so does its undo, with the home folder on %s disk",
      async (disk, context) => {
        const world = linked(context);
        if (disk === "another") {
          if (process.platform !== "linux") context.skip("needs `/dev/shm`");
          world.home = mkdtempSync("/dev/shm/skillcell-");
          onTestFinished(() => rmSync(world.home, { recursive: true, force: true }));
        }
        expect((await world.edit([["append", "a", "2"]])).error).toBeUndefined();
        expect(linksOf(world, "a", "deep/b")).toEqual(["12", "12", 1]);
        await world.cli(["runs", "undo", "last"]);
        expect(linksOf(world, "a", "deep/b")).toEqual(["1", "1", 1]);
      },
    );

    test("held changes keep the link when they are applied", async (context) => {
      const world = linked(context);
      await world.edit([["append", "a", "2"], ["fail"]]);
      await world.cli(["runs", "apply", "last", "-y"]);
      expect(linksOf(world, "a", "deep/b")).toEqual(["12", "12", 1]);
    });

    test("a file that is deleted and made again is a new file", async (context) => {
      const world = linked(context);
      await world.edit([
        ["remove", "a"],
        ["write", "a", "new"],
      ]);
      expect(linksOf(world, "a", "deep/b")).toEqual(["new", "1", 2]);
    });

    test.for(["../outside", ".env"])(
      "the name %s, which the skill may not write, stays as it is",
      async (name, context) => {
        const world = linked(context, name);
        await world.edit([["append", "a", "2"]]);
        expect(linksOf(world, "a", name)).toEqual(["12", "1", 2]);
      },
    );

    test("a protected name needs a person", async (context) => {
      const world = linked(context, ".husky/hook");
      expect((await world.edit([["append", "a", "2"]])).error.code).toBe("confirmation_required");
      expect(linksOf(world, "a", ".husky/hook")).toEqual(["1", "1", 1]);
    });

    test("no commit, apply or undo replaces a file that is open for writing", async (context) => {
      if (process.platform !== "linux") context.skip("needs `/proc`");
      const world = editorWorld(context, kind, { log: "a" });
      let writer = openSync(world.path("log"), "a");
      const refused = { code: "conflict", details: { paths: ["log"] } };
      expect((await world.edit([["append", "log", "b"]])).error).toMatchObject(refused);
      expect((await world.json(["runs", "apply", "last", "-y"])).error).toMatchObject(refused);
      writeSync(writer, "c");
      closeSync(writer);
      await world.edit([["append", "log", "b"]]);
      writer = openSync(world.path("log"), "a");
      expect((await world.json(["runs", "undo", "last"])).error).toMatchObject(refused);
      closeSync(writer);
      expect(world.read("log")).toBe("acb");
    });
  });

test.for([
  ["echo 2 >> a; cat a", ["1\n2\n", "1\n2\n", 1]],
  ["echo 2 >> a; touch new", ["1\n2\n", "1\n2\n", 1]],
  ["sed -i s/1/2/ a", ["2\n", "1\n", 2]],
  ["mv other a", ["other", "1\n", 2]],
  ["echo 2 >> a; echo 3 >> b", ["1\n", "1\n", 1], "conflict"],
  ["sed -i s/1/2/ a; sleep 0.05; cat a", ["1\n", "1\n", 1], "conflict"],
])("`%s` treats a hard link as a shell does, or lands nothing", REAL, async ([line, expected, code], context) => {
  needsOverlay(context);
  const world = new ScriptWorld(undefined, { a: "1\n", other: "other" });
  linkSync(world.path("a"), world.path("b"));
  expect([(await world.exec(line)).error?.code, linksOf(world, "a", "b")]).toEqual([code, expected]);
});
