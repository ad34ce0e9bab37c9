import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { generatedPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import { expect, onTestFinished, test, vi } from "vitest";
import WebSocket from "ws";
import { World } from "../support/world.js";

const CODE = `interface Input { n: string }

export function execute(input: Input): number {
  const doubled: number = Number(input.n) * 2;
  if (doubled > 80) throw new Error("too large");
  return doubled;
}`;

/** Does as an editor does: stops before the bundle runs, reads its source map, and breaks at a line of the author's file. */
async function valueAtLine({ child, seen }, file, line, expression) {
  onTestFinished(() => child.kill());
  await vi.waitFor(() => expect(seen.stderr).toMatch(/ws:\S+\n/), 30_000);
  const socket = new WebSocket(/ws:\S+/.exec(seen.stderr)[0]);
  const messages = [];
  socket.on("message", (data) => messages.push(JSON.parse(data))).on("error", (error) => messages.push(error));
  await once(socket, "open");
  const next = (isWanted) =>
    vi.waitUntil(() => messages.some(isWanted) && messages.splice(messages.findIndex(isWanted), 1)[0], 20_000);
  let last = 0;
  async function send(method, params = {}) {
    const id = ++last;
    socket.send(JSON.stringify({ id, method, params }));
    return (await next((message) => message.id === id)).result;
  }
  const paused = async () => (await next(({ method }) => method === "Debugger.paused")).params;
  await send("Debugger.enable");
  // An editor takes its time to set up, and the skill must not start meanwhile.
  await sleep(1000);
  await send("Debugger.setInstrumentationBreakpoint", { instrumentation: "beforeScriptWithSourceMapExecution" });
  await send("Runtime.runIfWaitingForDebugger");
  let { data } = await paused();
  for (; !data?.url?.startsWith("blob:"); { data } = await paused()) await send("Debugger.resume");
  const map = new TraceMap(await (await fetch(data.sourceMapURL)).json());
  const at = generatedPositionFor(map, { source: pathToFileURL(file).href, line, column: 2 });
  await send("Debugger.setBreakpoint", {
    location: { scriptId: data.scriptId, lineNumber: at.line - 1, columnNumber: at.column },
  });
  await send("Debugger.resume");
  const { callFrames } = await paused();
  // Longer than the skill's timeout.
  await sleep(700);
  const { result } = await send("Debugger.evaluateOnCallFrame", { callFrameId: callFrames[0].callFrameId, expression });
  socket.send(JSON.stringify({ id: 0, method: "Debugger.resume" }));
  return result.value;
}

test("a debugger stops at a TypeScript line and reads a variable, in a run and in its replay", async () => {
  const world = new World().skill("a", CODE, { limits: { timeout: "500ms" } });
  const file = world.path("skills/a/execute.ts");
  const run = world.start(["run", "a", "--n", "42", "--inspect-port", "0", "--json"]);
  expect(await valueAtLine(run, file, 5, "doubled")).toBe(84);
  expect(JSON.parse((await run.done).stdout).error).toMatchObject({
    message: "too large",
    details: { stack: expect.stringContaining(`${file}:5:`) },
  });
  const replay = world.start(["runs", "replay", "last", "--inspect-port", "0"]);
  expect(await valueAtLine(replay, file, 5, "input.n")).toBe("42");
  expect((await replay.done).stderr).toContain("gave the recorded result");
});

test("a debugger stops in a test's case", async () => {
  const world = new World({ "skills/a/tests/a.yaml": "name: doubles\ninput: { n: '4' }\nexpect: { output: 8 }" });
  world.skill("a", CODE, { limits: { timeout: "500ms" } });
  const tested = world.start(["test", "a", "--inspect-port", "0"]);
  expect(await valueAtLine(tested, world.path("skills/a/execute.ts"), 5, "doubled")).toBe(8);
  expect((await tested.done).stderr).toContain("1 passed, 0 failed");
});

test("`--watch` runs again on each save, and outlasts a broken one", async () => {
  const world = new World().skill("a", "return 1");
  const { child, seen, done } = world.start(["run", "a", "--watch"]);
  const waits = (count) =>
    vi.waitFor(() => expect(seen.stderr.split("Waiting for a change").length).toBeGreaterThan(count), 30_000);
  await waits(1);
  world.write({ "skills/a/execute.ts": "export default (" });
  await waits(2);
  world.write({ "skills/a/execute.ts": "export default () => 2" });
  await waits(3);
  child.kill("SIGINT");
  expect(await done).toMatchObject({
    status: 130,
    stdout: "1\n2\n",
    stderr: expect.stringContaining("does not compile"),
  });
});

test("`init` writes the editor's files once, and overwrites none", async () => {
  const world = new World();
  await world.cli(["init", "one"]);
  const [launch, tasks] = ["launch", "tasks"].map((name) => JSON.parse(world.read(`.vscode/${name}.json`)));
  expect(launch.configurations.map(({ preLaunchTask }) => preLaunchTask)).toEqual(
    tasks.tasks.map(({ label }) => label),
  );
  await world.write({ ".vscode/launch.json": "mine" }).cli(["init", "two"]);
  expect(world.read(".vscode/launch.json")).toBe("mine");
});
