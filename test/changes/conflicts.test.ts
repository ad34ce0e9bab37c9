import { renameSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { needsOverlay } from "../runners/exec/support.js";
import { REAL, realIf } from "../support/processes.js";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";
import { editorWorld } from "./support.js";

const lines = (world) =>
  world
    .read("log.txt")
    .split("\n")
    .filter(Boolean)
    .map(Number)
    .sort((a, b) => a - b);
const upTo = (count) => Array.from({ length: count }, (_, at) => at);
const WAIT = [
  ["say", "now"],
  ["sleep", 0.4],
];

for (const kind of ["cell", "jail"])
  describe(`in a ${kind}`, realIf(kind === "jail"), () => {
    test("50 calls that each add a line leave as many lines as successes", async (context) => {
      const world = editorWorld(context, kind, { "log.txt": "" });
      const [queue, landed, failures] = [upTo(50), [], new Set()];
      async function work() {
        for (let n = queue.shift(); n !== undefined; n = queue.shift()) {
          const { ok, error } = await world.edit([
            ["append", "log.txt", `${n}\n`],
            ["sleep", 0.01],
          ]);
          if (ok) landed.push(n);
          else failures.add(`${error.code} ${error.retryable}`);
        }
      }
      await Promise.all(upTo(5).map(work));
      expect([lines(world), [...failures]]).toEqual([landed.sort((a, b) => a - b), ["conflict true"]]);
    });

    test("the same holds between processes", async (context) => {
      const world = editorWorld(context, kind, { "log.txt": "" });
      const add = (n) =>
        world.json([
          "run",
          "editor",
          "-y",
          "--input",
          JSON.stringify({
            steps: [
              ["append", "log.txt", `${n}\n`],
              ["sleep", 1],
            ],
          }),
        ]);
      const results = await Promise.all(upTo(4).map(add));
      expect(lines(world)).toEqual(upTo(4).filter((n) => results[n].ok));
      expect(results.flatMap(({ error }) => error?.code ?? [])).toContain("conflict");
    });

    test("a workflow ends with all of its lines", async (context) => {
      const each = upTo(kind === "cell" ? 50 : 15);
      const world = editorWorld(context, kind, { "log.txt": "" }).write({
        "all.yaml": {
          steps: [{ skill: "editor", each, concurrency: 5, input: { steps: [["append", "log.txt", "{{ item }}\n"]] } }],
        },
      });
      await world.output("./all.yaml", {}, { yes: true });
      expect(lines(world)).toEqual(each);
    });

    test.for([
      ["saves", (world) => world.write({ "docs/doc.md": "mine" })],
      ["deletes", (world) => rmSync(world.path("docs/doc.md"))],
      [
        "replaces the folder of",
        (world) => ["docs", "other"].map((name, at) => renameSync(world.path(name), world.path(at ? "docs" : "old"))),
      ],
    ])("where the user %s a file meanwhile, their change stays and nothing lands", async ([_how, change], context) => {
      const world = editorWorld(context, kind, { "docs/doc.md": "first", "other/doc.md": "other" });
      let mine;
      const onLog = () => {
        change(world);
        mine = world.tree();
      };
      const { error } = await world.edit([["append", "docs/doc.md", "!"], ["write", "new", ""], ...WAIT], { onLog });
      expect([error.code, error.details.paths, world.tree()]).toEqual(["conflict", ["docs/doc.md"], mine]);
    });

    test("a file that the user adds to a folder that the call deletes is a conflict", async (context) => {
      const world = editorWorld(context, kind, { "out/a": "" });
      const { error } = await world.edit([["remove", "out"], ...WAIT], {
        onLog: () => world.write({ "out/mine": "mine" }),
      });
      expect([error.code, world.tree("out")]).toEqual(["conflict", { a: "", mine: "mine" }]);
    });

    test("calls that write different files in one new folder all land", async (context) => {
      const world = editorWorld(context, kind);
      const results = await Promise.all(
        upTo(3).map((n) =>
          world.edit([
            ["write", `out/deep/${n}`, ""],
            ["sleep", 0.5],
          ]),
        ),
      );
      expect([results.map(({ error }) => error), Object.keys(world.tree("out/deep"))]).toEqual([
        upTo(3).map(() => undefined),
        ["0", "1", "2"],
      ]);
    });

    test("a called skill does not read the old content of a file that its caller has changed", async (context) => {
      const code = "await context.fs.writeFile('x', 'outer'); return context.call('reader', { path: input.path });";
      const world = editorWorld(context, kind, { x: "old", y: "other" });
      world.skill("outer", code, { permissions: ["fs-write", "skill:reader"] });
      if (kind === "cell")
        world.skill("reader", "return context.fs.readFile(input.path, 'utf8')", { permissions: ["fs-read"] });
      else
        world.write({
          "skills/reader/skill.yaml": {
            command: ["cat", "{{ input.path }}"],
            protocol: "text",
            permissions: ["fs-read"],
          },
        });
      expect(await world.error("outer", { path: "x" }, { yes: true })).toMatchObject({
        code: "conflict",
        message: expect.stringContaining("has not landed yet"),
      });
      expect(await world.output("outer", { path: "y" }, { yes: true })).toBe("other");
    });

    test("a staged write meets that of a skill which it calls", async (context) => {
      const code =
        "await context.fs.writeFile('x', 'outer'); await context.call('editor', { steps: [['write', 'x', 'inner']] });";
      const world = editorWorld(context, kind).skill("outer", code, { permissions: ["fs-write", "skill:editor"] });
      expect([(await world.error("outer", {}, { yes: true })).code, world.read("x")]).toEqual(["conflict", "inner"]);
    });
  });

test("a workflow does not repeat a step that also had an outside effect", async () => {
  const world = new World({ x: "", "flow.yaml": { steps: [{ skill: "a" }] } });
  const { origin, requests } = await serve((_request, response) => response.end(String(world.write({ x: "theirs" }))));
  world.skill("a", `await context.fs.writeFile("x", "ours"); await fetch("${origin}");`, {
    permissions: ["fs-write", `network:${origin}`],
  });
  expect([(await world.error("./flow.yaml", {}, { yes: true })).code, requests.length]).toEqual(["conflict", 1]);
});

test("a program shares the transaction of the skill that runs it", REAL, async (context) => {
  needsOverlay(context);
  const code = `const { fs, exec } = context;
await fs.writeFile("dir/staged", "cell"); await fs.remove("gone"); await fs.remove("again"); await fs.mkdir("again");
const { stdout } = await exec("sh", ["-c", "cat dir/staged; ls . again; echo program > dir/made; ln -s dir/made link; ln -s ../outside out"]);
const seen = [stdout, await fs.readFile("link", "utf8"), await fs.readFile("out").catch(({ code }) => code)];
await fs.writeFile("dir/made", "both");
seen.push((await exec("sh", ["-c", "cat dir/made; ls again"])).stdout);
if (input.fails) throw new Error("late");
return seen;`;
  const world = new World({ "dir/old": "", gone: "", "again/old": "", "../outside": "" });
  world.skill("a", code, { permissions: ["fs-write", "exec:sh"] }, "../user/x");
  const before = world.tree();
  await world.error("../user/x/a", { fails: true }, { yes: true });
  expect(world.tree()).toEqual(before);
  expect(await world.output("../user/x/a", {}, { yes: true })).toEqual([
    "cell.:\nagain\ndir\n\nagain:\n",
    "program\n",
    "permission_denied",
    "both",
  ]);
  expect(world.tree()).toEqual({
    again: "/",
    dir: "/",
    "dir/made": "both",
    "dir/old": "",
    "dir/staged": "cell",
    link: "-> dir/made",
    out: "-> ../outside",
  });
});
