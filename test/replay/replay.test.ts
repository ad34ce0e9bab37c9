import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { needs, REAL } from "../support/processes.js";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";

const replay = (world, ...more) => world.json(["runs", "replay", "last", ...more]);

async function failing() {
  const { origin, server, requests } = await serve((_request, response) => response.end("from the server"));
  const code = (ending) => `import { randomBytes, randomUUID } from "node:crypto";
    export async function execute(input, context) {
      const seen = [await context.fs.readFile("notes.txt", "utf8"), await (await fetch("${origin}/a")).text(), Math.random(), Math.random(),
        Date.now(), new Date().toISOString(), performance.now(), crypto.randomUUID(), randomUUID(), randomBytes(4).toString("hex"), await context.call("dice")];
      await context.fs.writeFile("out.txt", "written");
      ${ending}
    }`;
  const manifest = { permissions: ["fs-write", `network:${origin}`, "skill:dice"] };
  const world = new World({ "notes.txt": "from the file" }).skill("dice", "return Math.random()");
  const edit = (ending) => world.skill("a", code(ending), manifest);
  const { error } = await edit("throw new Error(seen.join());").json(["run", "a", "--yes"]);
  rmSync(world.path("notes.txt"));
  server.closeAllConnections();
  server.close();
  return { world, error, edit, requests };
}

test("a failure replays to the same error with the file and the server gone, and after the skill has changed", async () => {
  const { world, error, edit, requests } = await failing();
  expect(error.message).toMatch(/^from the file,from the server,0\.\d+,0\.\d+,\d{13},/);
  // A replay writes nothing, so its error says nothing of held changes.
  const same = { code: error.code, message: error.message, details: { stack: error.details.stack } };
  expect(await replay(world)).toMatchObject({ status: 1, error: same, replay: { mode: "journal", same: true } });
  const before = edit("return seen;").tree();
  expect(await replay(world)).toMatchObject({ error: { message: error.message }, replay: { same: true } });
  const current = await replay(world, "--current");
  expect([current.output.join(), current.replay.divergence.at]).toEqual([error.message, "result"]);
  expect([world.tree(), requests.length]).toEqual([before, 1]);
  edit('await context.fs.readFile("other.txt");');
  expect((await replay(world, "--current")).replay.divergence).toEqual({
    at: 7,
    recorded: "no further request",
    replayed: 'fs.readFile {"path":"other.txt"}',
  });
});

test("a replay's record names the run that it replayed, and stands for it", async () => {
  const world = new World().skill("a", "throw new Error('no')");
  const [{ run }, replayed] = [await world.json(["run", "a"]), await replay(world)];
  expect((await world.cli(["runs", "show", replayed.run.id])).stdout).toContain(`a replay of ${run.id}`);
  expect((await world.json(["runs", "replay", replayed.run.id])).replay).toMatchObject({ of: run.id, same: true });
  expect((await world.cli(["runs", "show", replayed.run.id, "--as-test"])).stdout).toContain("does not fail");
});

test("its exported case fails, then passes once the skill is fixed", async () => {
  const { world, error, edit } = await failing();
  world.write({ "skills/a/tests/recorded.yaml": (await world.cli(["runs", "show", "last", "--as-test"])).stdout });
  const failed = await world.json(["test", "a"]);
  expect([failed.status, failed.cases[0].faults[0].split("\n")[0]]).toEqual([1, `${error.message} [skill_failed]`]);
  edit("return seen;");
  expect(await world.json(["test", "a"])).toMatchObject({ status: 0, passed: 1 });
});

test("answers come in their recorded order, and a race against a timer ends as it did", async () => {
  const { origin } = await serve(({ url }, response) => setTimeout(() => response.end(), url === "/slow" ? 600 : 0));
  const code = `const order = []; const timer = new Promise((done) => setTimeout(done, 400)).then(() => order.push("timer"));
    await Promise.all([timer, ...["/slow", "/fast"].map((path) => fetch("${origin}" + path).then(() => order.push(path)))]); return order;`;
  const world = new World().skill("a", code, { permissions: [`network:${origin}`] });
  const { output } = await world.json(["run", "a", "--yes", "--record"]);
  expect(await replay(world)).toMatchObject({ output, replay: { same: true } });
  expect(output.indexOf("timer")).toBeLessThan(output.indexOf("/slow"));
});

test.each([
  ["setTimeout", "new Promise((done) => setTimeout(done, ms))"],
  ["AbortSignal.timeout", 'new Promise((done) => AbortSignal.timeout(ms).addEventListener("abort", done))'],
])("answers that nearly tie with %s keep their places", async (_name, sleep) => {
  const { origin } = await serve(({ url }, response) => setTimeout(() => response.end(), Number(url.slice(1))));
  const code = `const order = []; const sleep = (ms) => ${sleep}; await fetch("${origin}/0");
    await Promise.all(Array.from({ length: 12 }, (_, at) => 60 + 5 * at).flatMap((ms) => [
      sleep(ms + 20).then(() => order.push("timer " + ms)), fetch("${origin}/" + ms).then(() => order.push("answer " + ms))]));
    return order;`;
  const world = new World().skill("a", code, { permissions: [`network:${origin}`] });
  const { output, run } = await world.json(["run", "a", "--yes", "--record"]);
  expect(output).toHaveLength(24);
  for (const _again of [1, 2])
    expect(await world.json(["runs", "replay", run.id])).toMatchObject({ output, replay: { same: true } });
});

test("a replay that has diverged does not wait for a timer that it never set", async () => {
  const code = `let calls = 0; const sleep = () => new Promise((done) => setTimeout(done, 1));
    export default async (_input, context) => { if (++calls > 1) await sleep(); await context.fs.readFile("a.txt"); return calls }`;
  const world = new World({ "a.txt": "text" }).skill("a", code, { permissions: ["fs-read"] });
  const runtime = await world.runtime();
  for (const _call of [1, 2]) await runtime.run("a", {}, { yes: true, record: true });
  await runtime.close();
  expect(await replay(world)).toMatchObject({ output: 1, replay: { same: false } });
});

test("under `--current`, the timers of changed code fire when they are due", async () => {
  const { origin } = await serve((_request, response) => setTimeout(() => response.end(), 300));
  const race = (ms) => `let timer; const late = new Promise((done) => (timer = setTimeout(done, ${ms}, "timer")));
    const winner = await Promise.race([late, fetch("${origin}").then(() => "answer")]); clearTimeout(timer);`;
  const manifest = { permissions: [`network:${origin}`] };
  const world = new World().skill("a", `${race(60_000)} return winner;`, manifest);
  const { run } = await world.json(["run", "a", "--yes", "--record"]);
  expect(await world.json(["runs", "replay", run.id, "--current"])).toMatchObject({ output: "answer" });
  world.skill("a", `${race(1)} return winner;`, manifest);
  expect(await world.json(["runs", "replay", run.id, "--current"])).toMatchObject({ output: "timer" });
});

test("a granted variable is not kept, and today's value stands in", async () => {
  const world = new World().skill("a", "throw new Error(String(context.env.TOKEN.length + input.text.length))", {
    permissions: ["env:TOKEN"],
  });
  const env = { TOKEN: "long-enough-value" };
  await world.cli(["run", "a", "--yes", "--text", env.TOKEN], { env });
  expect(await world.json(["runs", "replay", "last"], { env })).toMatchObject({
    error: { message: "34" },
    replay: { same: true },
  });
});

test("a divergence that module state may explain says so", async () => {
  const world = new World().skill(
    "a",
    "let calls = 0; export default () => { if (++calls > 1) throw new Error('second'); return 1 }",
  );
  const runtime = await world.runtime();
  await runtime.run("a");
  await runtime.run("a");
  await runtime.close();
  expect((await replay(world)).replay).toMatchObject({ same: false, notes: [expect.stringContaining("Module state")] });
});

test("a run that was stopped at a limit replays to that limit", async () => {
  const world = new World().skill("a", "if (Math.random() >= 0) for (;;);", { limits: { cpu: "200ms" } });
  await world.cli(["run", "a"]);
  expect(await replay(world)).toMatchObject({ error: { code: "resource_exhausted" }, replay: { same: true } });
});

test("a success that was not recorded cannot be replayed, and the error says how to keep one", async () => {
  const world = new World().skill("a", "return 1");
  await world.cli(["run", "a"]);
  expect((await replay(world)).error).toMatchObject({ code: "not_found", hint: expect.stringContaining("--record") });
});

test("a program's replay is a new run, once confirmed", REAL, async (context) => {
  needs(context, "bwrap");
  const world = new World({
    "skills/a/skill.yaml": {
      command: ["sh", "-c", "cat >> seen; exit 3"],
      writes: "direct",
      permissions: ["fs-write"],
    },
  });
  await world.cli(["run", "a", "--yes", "--n", "1"]);
  expect((await replay(world)).error.code).toBe("confirmation_required");
  expect((await replay(world, "--yes")).replay).toMatchObject({ mode: "rerun", same: true });
  expect(world.read("seen")).toBe('{"n":"1"}\n'.repeat(2));
});

test("text that only looks like a hidden value's mark replays as it is", async () => {
  const code = 'throw new Error(input.text + (await context.fs.readFile("a.txt", "utf8")))';
  const world = new World({ "a.txt": "<hidden:B>" }).skill("a", code, { permissions: ["fs-read"] });
  await world.cli(["run", "a", "--text", "<hidden:A>"]);
  expect(await replay(world)).toMatchObject({ error: { message: "<hidden:A><hidden:B>" }, replay: { same: true } });
});

test("an exported case passes as it is, with a redirect, an odd status and a body that broke off", async () => {
  const { origin } = await serve(({ url }, response) => {
    if (url === "/moved") response.writeHead(302, { location: "/odd" }).end();
    else if (url === "/odd") response.writeHead(999).end("odd");
    else response.writeHead(200, { "content-length": 9 }).write("cut", () => setTimeout(() => response.destroy(), 200));
  });
  const code = `const { url, redirected, status } = await fetch("${origin}/moved");
    return [input, url, redirected, status, await (await fetch("${origin}/cut")).text().catch(({ code }) => code)];`;
  const world = new World().skill("a", code, { permissions: [`network:${origin}`] });
  const input = { "<<": { a: null }, day: "2030-01-02" };
  const { output } = await world.json(["run", "a", "-y", "--record", "--input", JSON.stringify(input)]);
  expect(output).toEqual([input, `${origin}/odd`, true, 999, "unavailable"]);
  world.write({ "skills/a/tests/recorded.yaml": (await world.cli(["runs", "show", "last", "--as-test"])).stdout });
  expect((await world.json(["test", "a"])).cases).toMatchObject([{ faults: [] }]);
});
