/** @module-tag real */
import { execSync } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { filesHolding } from "../history/support.js";
import { ScriptWorld, stubEnv, withoutOverlays } from "../runners/exec/support.js";
import { allNeed } from "../support/jailed.js";
import { needs } from "../support/processes.js";
import { World } from "../support/world.js";
import { until } from "../transports/support.js";

allNeed("bwrap", "python3");

const ONCE = 'import json, os, sys\ngiven = json.load(sys.stdin)\nsys.exit(min(1, os.system(given["line"])))';
const WARM = `import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    answer = {"error": {"code": 1, "message": "failed"}} if os.system(request["params"]["line"]) else {"result": os.getpid()}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}))`;

const JAILS = {
  "bubblewrap with no overlay": withoutOverlays,
  gVisor: (context) => void needs(context, "runsc") ?? { isolation: "gvisor" },
  "sandbox-runtime"(context) {
    needs(context, "socat", ["-V"]);
    needs(context, "rg");
    stubEnv({ SKILLCELL_JAIL: "sandbox-runtime" });
  },
  "a warm program": () => ({ protocol: "jsonrpc" }),
  "`writes: direct`": () => ({ writes: "direct" }),
};

function worldFor(context, jail, files = {}) {
  const world = new World({ "data.csv": "whole", ...files });
  const keys = JAILS[jail](context, world);
  const manifest = { command: ["python3", "{{ skill.dir }}/main.py"], permissions: ["fs-write"], ...keys };
  world.write({ "skills/a/skill.yaml": manifest, "skills/a/main.py": keys?.protocol ? WARM : ONCE });
  return Object.assign(world, { sh: (line, more = {}) => world.run("a", { line, ...more }, { yes: true }) });
}

describe.for(Object.keys(JAILS))("with %s", (jail) => {
  test("protected paths that exist stay as they are, at any depth", async (context) => {
    const world = worldFor(context, jail, {
      "vendor/lib/.git/hooks/x": "",
      "a/b/.claude/settings.json": "",
      other: "",
    });
    symlinkSync("other", world.path(".mcp.json"));
    const before = world.tree();
    await world.sh(
      "for each in vendor/lib/.git/hooks/x vendor/lib/.git/hooks/y a/b/.claude/settings.json other; do echo x > $each; done; mv a/b a/c; ln -sfn data.csv .mcp.json; true",
    );
    expect(Object.entries(world.tree()).filter(([name]) => !name.startsWith("a/c"))).toEqual(Object.entries(before));
  });

  test("new ones are moved out and held, even from a folder that was closed", async (context) => {
    const world = worldFor(context, jail, { "vendor/lib/x": "" });
    const line =
      "mkdir -p vendor/lib/.git/hooks new/.Codex; echo > vendor/lib/.git/hooks/x; echo > new/.Codex/hooks.json; echo > opencode.json; chmod 111 new";
    const { error } = await world.sh(line);
    expect(error.code).toBe("confirmation_required");
    expect(Object.keys(world.tree()).filter((name) => /git|codex|opencode/i.test(name))).toEqual([]);
    await world.cli(["runs", "apply", "last", "-y"]);
    expect(world.read("new/.Codex/hooks.json")).toBe("\n");
  });

  test("a secret that was moved out can be read for a merge, once `runs apply` has met a conflict", async (context) => {
    const world = worldFor(context, jail);
    await world.sh("printf 'API_KEY=made%s-value-77' up > .mcp.json");
    expect(filesHolding(world, "madeup-value-77")).toEqual([]);
    world.write({ ".mcp.json": "{}" });
    const [, held] = /is at `(.+?)`/.exec((await world.json(["runs", "apply", "last", "-y"])).error.hint);
    expect(readFileSync(held, "utf8")).toBe("API_KEY=madeup-value-77");
  });

  test("holding a new protected path takes back no other file, which the user may have edited", async (context) => {
    const world = worldFor(context, jail);
    const call = world.sh("touch .mcp.json; until grep -q edited data.csv; do sleep 0.05; done", { file: "data.csv" });
    await until(() => existsSync(world.path(".mcp.json")));
    world.write({ "data.csv": "edited" });
    expect((await call).error.code).toBe("confirmation_required");
    expect([world.read("data.csv"), existsSync(world.path(".mcp.json"))]).toEqual(["edited", false]);
  });

  test("a secret under a name that is not UTF-8 is masked, or the call is refused", async (context) => {
    const world = worldFor(context, jail);
    execSync(String.raw`d=$(printf 'caf\351'); mkdir $d; echo planted > $d/.env`, { cwd: world.workspace });
    const { error } = await world.sh("test -e caf*/.env && ! cat caf*/.env");
    expect(error?.code).toBe(["gVisor", "sandbox-runtime"].includes(jail) ? "sandbox_unavailable" : undefined);
  });

  test("a failure restores the files that the input names", async (context) => {
    const world = worldFor(context, jail);
    const { error, run } = await world.sh("echo half > data.csv; echo half > out.csv; false", {
      file: "data.csv",
      to: "out.csv",
    });
    expect([error.code, world.read("data.csv"), world.tree()["out.csv"]]).toEqual(["skill_failed", "whole", undefined]);
    expect((await world.cli(["runs", "diff", run.id])).stdout).toContain("+half");
  });

  test("undo restores them too, and the record says what it cannot", async (context) => {
    const world = worldFor(context, jail, { unnamed: "" });
    const { run } = await world.sh("echo new > data.csv; rm unnamed; echo > made", { file: "data.csv" });
    expect(await world.json(["runs", "show", run.id])).toMatchObject({
      changes: [
        { path: "data.csv", type: "changed" },
        { path: "made", type: "created" },
        { path: "unnamed", type: "deleted" },
      ],
      direct: { notUndoable: ["made", "unnamed"] },
    });
    expect((await world.json(["runs", "undo", run.id])).notUndone).toEqual(["made", "unnamed"]);
    expect(world.read("data.csv")).toBe("whole");
  });

  test("undo leaves what a call moved to a named path, since the source has no copy", async (context) => {
    const world = worldFor(context, jail, { "old/a": "only", b: "only too" });
    execSync("touch -d yesterday b", { cwd: world.workspace });
    const { run } = await world.sh("mv old new; mv b data.csv", { to: "new", file: "data.csv" });
    await world.cli(["runs", "undo", run.id]);
    expect([world.read("new/a"), world.read("data.csv")]).toEqual(["only", "only too"]);
    expect((await world.json(["runs", "show", run.id])).direct.notUndoable).toEqual(
      expect.arrayContaining(["new/a", "data.csv"]),
    );
  });

  test("undo keeps the version of a file that took in another, which has no copy", async (context) => {
    const world = worldFor(context, jail, { more: " and more" });
    const { run } = await world.sh("cat more >> data.csv; rm more", { file: "data.csv" });
    const { kept } = await world.json(["runs", "undo", run.id]);
    expect([world.read("data.csv"), world.tree(kept)]).toEqual(["whole", { "data.csv": "whole and more" }]);
  });

  test("undo keeps no version in the clear that is secret by its content", async (context) => {
    const world = worldFor(context, jail, { more: "", "token.json": "{}" });
    const { run } = await world.sh("printf 'refresh_token: made%s-value-77' up > token.json; rm more", {
      file: "token.json",
    });
    await world.cli(["runs", "undo", run.id]);
    expect([world.read("token.json"), filesHolding(world, "madeup-value-77")]).toEqual(["{}", []]);
  });

  test("a new link above a named file leads neither a failure nor the record out of the grant", async (context) => {
    const outside = { "../shared/a": "theirs", "../shared/b": "theirs", "../shared/sub/.mcp.json": "theirs" };
    const world = worldFor(context, jail, { "d/a": "old", "d/sub/c": "", ...outside });
    const before = world.tree("../shared");
    const { error, run } = await world.sh("rm -r d; ln -s ../shared d; false", { file: "d/a", to: "d/b" });
    const { stdout } = await world.cli(["runs", "diff", run.id]);
    await world.cli(["runs", "undo", run.id]);
    expect([error.code, world.tree("../shared")]).toEqual(["skill_failed", before]);
    expect([stdout.includes("-old"), stdout.includes("theirs")]).toEqual([true, false]);
  });

  test("calls that name the same file lose none of each other's lines", async (context) => {
    const world = worldFor(context, jail, { log: "" });
    await Promise.all(
      [1, 2, 3].map(() => world.sh('old=$(cat log); sleep 0.2; printf "%sx" "$old" > log', { file: "log" })),
    );
    expect(world.read("log")).toBe("xxx");
  });
});

test("a warm program keeps its state, writes nothing between calls, and leaves the user's new settings alone", async (context) => {
  const world = worldFor(context, "a warm program");
  const first = await world.sh("(sleep 0.3; echo > .mcp.json) >/dev/null 2>&1 &");
  await sleep(800);
  expect(world.tree()[".mcp.json"]).toBeUndefined();
  expect((await world.sh("sleep 0.5")).error.code).toBe("confirmation_required");
  expect((await world.sh("true")).output).toBe(first.output);
  world.write({ ".claude/settings.json": "mine" });
  expect([(await world.sh("true")).error, world.read(".claude/settings.json")]).toEqual([undefined, "mine"]);
});

test("with no overlay, `exec` can undo what its command line names, and still writes to `/tmp`", async (context) => {
  const world = new ScriptWorld(undefined, { "data.csv": "whole" });
  withoutOverlays(context, world);
  const { status, stderr } = await world.sh(
    `echo half > data.csv; mkdir out; echo > out/a; echo made > ${world.root}/out.pdf; exit 2`,
  );
  expect([status, stderr, world.read("../out.pdf")]).toEqual([
    2,
    expect.stringContaining("It changed 3 files"),
    "made\n",
  ]);
  await world.cli(["runs", "undo", "last"]);
  expect([world.read("data.csv"), world.tree().out, world.tree("..")["out.pdf"]]).toEqual([
    "whole",
    undefined,
    undefined,
  ]);
});
