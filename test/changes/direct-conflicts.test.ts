/** @module-tag real */
import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { pruneSets } from "../../src/changes/change-sets.js";
import { watchWait } from "../../src/changes/writer-queue.js";
import { ScriptWorld, stubEnv, withoutOverlays } from "../runners/exec/support.js";
import { allNeed } from "../support/jailed.js";
import { needs } from "../support/processes.js";
import { BIN } from "../support/world.js";
import { until } from "../transports/support.js";

allNeed("bwrap", "python3");

const ADD = (text, meanwhile = "sleep 0.2") => `old=$(cat log); ${meanwhile}; printf "%s${text}" "$old" > log`;
const HOLD = (name) => `touch ${name}-started; until [ -e ${name}-go ]; do sleep 0.05; done`;
const WARM = `import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    os.system(request["params"]["line"])
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": 1}), flush=True)`;
const shell = (keys = {}) => ({
  command: ["sh", "-c", "{{ input.line }}"],
  protocol: "text",
  permissions: ["fs-write"],
  ...keys,
});

function oldWorld(context) {
  const world = new ScriptWorld(undefined, { log: "", "skills/a/skill.yaml": shell() });
  withoutOverlays(context, world);
  return world;
}

const started = (world, name) => until(() => existsSync(world.path(`${name}-started`)));

describe("calls that each add to a file which no input names lose nothing", () => {
  const JAILS = {
    "bubblewrap with no overlay": (context, world) => void withoutOverlays(context, world) ?? shell(),
    gVisor: (context) => void needs(context, "runsc") ?? shell({ isolation: "gvisor" }),
    "sandbox-runtime"(context) {
      needs(context, "socat", ["-V"]);
      needs(context, "rg");
      stubEnv({ SKILLCELL_JAIL: "sandbox-runtime" });
      return shell();
    },
    "a warm program": () => shell({ command: ["python3", "{{ skill.dir }}/main.py"], protocol: "jsonrpc" }),
  };
  test.for(Object.keys(JAILS))("with %s", async (jail, context) => {
    const world = new ScriptWorld(undefined, { log: "", "skills/a/main.py": WARM });
    world.write({ "skills/a/skill.yaml": JAILS[jail](context, world) });
    const add = (n) => world.run("a", { line: `${ADD("x")}; touch own-${n}` }, { yes: true });
    const results = await Promise.all([1, 2, 3].map(add));
    expect([results.map(({ error }) => error), world.read("log")]).toEqual([Array(3).fill(undefined), "xxx"]);
    const { changes } = await world.json(["runs", "show", results[2].run.id]);
    expect(changes.map(({ path }) => path).filter((path) => path.startsWith("own"))).not.toContain("own-1");
  });

  test("as commands in several processes", async (context) => {
    const world = oldWorld(context);
    const results = await Promise.all([1, 2, 3, 4].map(() => world.sh(ADD("x"))));
    expect([results.map(({ status }) => status), world.read("log")]).toEqual([[0, 0, 0, 0], "xxxx"]);
  });
});

test.for(["|", "| cat |"])(
  "the stages of a pipeline joined by `%s` do not wait for each other",
  async (pipe, context) => {
    const world = oldWorld(context);
    const exec = `"${process.execPath}" "${BIN}" exec s -y -c`;
    const line = `${exec} 'head -c 5000000 /dev/zero' ${pipe} ${exec} 'wc -c > log'`;
    const before = Date.now();
    await promisify(execFile)("sh", ["-c", line], { cwd: world.workspace, env: world.env() });
    expect([world.read("log").trim(), Date.now() - before < 9000]).toEqual(["5000000", true]);
  },
);

test("an `exec` whose reader waits for another `exec` can end", async (context) => {
  const world = oldWorld(context);
  const exec = `"${process.execPath}" "${BIN}" exec s -y -c`;
  const line = `${exec} 'seq -f %0999g 400' | xargs -n 100 sh -c 'echo $# >> counts; "$0" "${BIN}" exec s -y -c true' "${process.execPath}"`;
  await promisify(execFile)("sh", ["-c", line], { cwd: world.workspace, env: world.env(), timeout: 60_000 });
  expect(world.read("counts")).toBe("100\n".repeat(4));
});

test("nested calls pass the calls that wait for their caller, and queue among themselves", async (context) => {
  const code = `await context.exec("sh", ["-c", ${JSON.stringify(HOLD("outer"))}]);
await Promise.all([1, 2].map(() => context.call("a", { line: ${JSON.stringify(ADD("n"))} }))); return null`;
  const world = oldWorld(context).skill("outer", code, { permissions: ["fs-write", "exec:sh", "skill:a"] });
  const outer = world.run("outer", {}, { yes: true });
  await started(world, "outer");
  const other = world.sh(ADD("o"));
  const tickets = () => readdirSync(join(world.home, "locks"), { recursive: true }).filter((n) => n.endsWith(".json"));
  await until(() => tickets().length === 2);
  world.write({ "outer-go": "" });
  expect([(await outer).error, (await other).status, world.read("log")]).toEqual([undefined, 0, "nno"]);
});

test("a killed call holds up nobody, and a waiting one can be cancelled", async (context) => {
  const world = oldWorld(context);
  const { child, done } = world.start(["exec", "s", "-y", "-c", HOLD("first")]);
  await started(world, "first");
  const { error } = await world.exec(ADD("x"), { signal: AbortSignal.timeout(500) });
  expect(error.code).toBe("cancelled");
  child.kill("SIGKILL");
  await done;
  const before = Date.now();
  await world.exec(ADD("y"));
  expect([world.read("log"), Date.now() - before < 5000]).toEqual(["y", true]);
});

test("`writes: direct` waits for nobody", async (context) => {
  const world = oldWorld(context).write({ "skills/a/skill.yaml": shell({ writes: "direct" }) });
  const first = world.run("a", { line: HOLD("first") }, { yes: true });
  await started(world, "first");
  await world.output("a", { line: "touch first-go" }, { yes: true });
  expect((await first).ok).toBe(true);
});

describe("beside a long call", () => {
  /** Starts a long `exec` and a call behind it. Once that has said that it waits, `skip` moves its clock on. */
  async function behindLongCall(context, options = {}) {
    const world = oldWorld(context);
    const long = world.start(["exec", "s", "-y", "-c", ADD("long", HOLD("long"))]).done;
    await started(world, "long");
    const logs = [];
    const call = world.run("a", { line: ADD("short") }, { yes: true, onLog: (log) => logs.push(log), ...options });
    await until(() => logs.length > 0);
    const now = performance.now.bind(performance);
    const skip = (ms) => onTestFinished(vi.spyOn(performance, "now").mockImplementation(() => now() + ms).mockRestore);
    return { world, long, call, logs, skip };
  }

  test("another says that it waits, and runs afterwards", async (context) => {
    const { world, long, call, logs, skip } = await behindLongCall(context);
    skip(20_000);
    await sleep(500);
    world.write({ "long-go": "" });
    expect([(await long).status, (await call).error, world.read("log")]).toEqual([0, undefined, "longshort"]);
    expect(logs).toMatchObject([{ message: expect.stringMatching(/^Waiting for `s` \(run \S+\), which writes/) }]);
  });

  test("another gives up in the end, and has not run", async (context) => {
    const { world, long, call, skip } = await behindLongCall(context);
    skip(60_000);
    const { error } = await call;
    world.write({ "long-go": "" });
    expect([(await long).status, world.read("log")]).toEqual([0, "long"]);
    expect(error).toMatchObject({ code: "conflict", retryable: true, message: expect.stringContaining("did not run") });
    expect(error.hint).toContain("skillcell approve s --writes direct");
  });

  test("a call waits for as long as its own time limit, and a remote one learns no names", () => {
    const [other, said] = [{ skill: "salaries", runs: ["r1"] }, []];
    const onBlocked = watchWait(600_000, true, (message) => said.push(message));
    for (const forMs of [100, 3000, 605_000]) onBlocked(other, forMs);
    expect(said).toEqual(["Waiting for another call, which writes directly to the same files."]);
    expect(() => onBlocked(other, 620_000)).toThrow("too long for another call,");
  });

  test("a cell's change that it overwrites is a conflict, and is put back", async (context) => {
    const world = oldWorld(context).skill("cell", 'await context.fs.writeFile("log", "cell"); return null', {
      permissions: ["fs-write"],
    });
    const long = world.exec(ADD("long", HOLD("long")));
    await started(world, "long");
    const cell = await world.run("cell", {}, { yes: true });
    world.write({ "long-go": "" });
    expect([(await long).error.code, world.read("log")]).toEqual(["conflict", "cell"]);
    await world.cli(["runs", "undo", cell.run.id]);
    expect(world.read("log")).toBe("");
  });

  test("a change that the user undoes meanwhile stays undone", async (context) => {
    const world = oldWorld(context).skill("cell", 'await context.fs.writeFile("log", "cell"); return null', {
      permissions: ["fs-write"],
    });
    const long = world.exec(HOLD("long"));
    await started(world, "long");
    const cell = await world.run("cell", {}, { yes: true });
    await world.cli(["runs", "undo", cell.run.id]);
    world.write({ "long-go": "" });
    expect([(await long).error?.code, world.read("log")]).toEqual([undefined, ""]);
  });

  test("a held change that the user applies meanwhile stays", async (context) => {
    const code = 'await context.fs.writeFile("log", input.text); if (input.fails) throw new Error("no"); return null';
    const world = oldWorld(context).skill("cell", code, { permissions: ["fs-write"] });
    const long = world.exec(HOLD("long"));
    await started(world, "long");
    await world.output("cell", { text: "landed" }, { yes: true });
    const held = await world.run("cell", { text: "applied", fails: true }, { yes: true });
    await world.cli(["runs", "apply", held.run.id, "-y"]);
    world.write({ "long-go": "" });
    expect([(await long).error?.code, world.read("log")]).toEqual([undefined, "applied"]);
  });
});

test("what the user made meanwhile is named, outlasts the size limit, and can be had back", async (context) => {
  const world = oldWorld(context);
  const call = world.run("a", { line: `${HOLD("a")}; false`, file: "log" }, { yes: true });
  await started(world, "a");
  world.write({ log: "mine", ".vscode/settings.json": "mine too", "a-go": "" });
  const { error, run } = await call;
  expect(error.hint).toMatch(/runs apply .* If you made or edited `.vscode` and `log` meanwhile.* kept until \d{4}-/);
  pruneSets(world.home, { keep: 60_000, maxSize: 1 });
  world.write({ log: "again" });
  const { hint } = (await world.json(["runs", "apply", run.id, "-y"])).error;
  const [folder, file] = Array.from(hint.matchAll(/is at `([^`]+)`/g), ([, path]) => path);
  expect([readFileSync(join(folder, "settings.json"), "utf8"), readFileSync(file, "utf8")]).toEqual([
    "mine too",
    "mine",
  ]);
});
