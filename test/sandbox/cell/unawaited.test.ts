import { beforeEach, describe, expect, test } from "vitest";
import { needs, realIf } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";

const yes = { yes: true };

for (const place of ["a cell", "Node in a jail"])
  describe(`in ${place}`, realIf(place !== "a cell"), () => {
    const isJailed = place !== "a cell";
    beforeEach((context) => void (isJailed && needs(context, "bwrap")));
    const worldOf = (body, permissions = ["fs-write"]) =>
      new World({ "a.txt": "a", "b.txt": "b" }).skill(
        "a",
        `${isJailed ? 'import fs from "node:fs"; fs.existsSync(".");' : ""} let calls = 0;
       const sleep = (ms) => new Promise((end) => setTimeout(end, ms));
       export async function execute(input, context) { calls++; ${body} }`,
        { permissions },
      );

    test("`forEach(async …)` fails, names what was not awaited, and changes nothing", async () => {
      const world = worldOf(`["a.txt", "b.txt"].forEach(async (name) => {
      await context.fs.writeFile(name, (await context.fs.readFile(name, "utf8")).toUpperCase());
    }); return "done"`);
      expect(await world.error("a", {}, yes)).toMatchObject({
        code: "skill_failed",
        message: expect.stringContaining('without awaiting `fs.readFile("a.txt")`, `fs.readFile("b.txt")`'),
        hint: expect.stringContaining("Promise.all"),
        details: { type: "not_awaited" },
      });
      expect([world.read("a.txt"), world.read("b.txt")]).toEqual(["a", "b"]);
    });

    test("a request that is not awaited fails the call, with or without a body", async () => {
      const { origin } = await serve(() => undefined);
      const world = worldOf(`fetch("${origin}", input); return 1`, [`network:${origin}`]);
      for (const init of [{}, { method: "POST", body: "x" }])
        expect((await world.error("a", init, yes)).message).toContain("without awaiting `fetch(");
    });

    test("a promise that is let go and rejects at once fails its own call", async () => {
      const world = worldOf(
        `[1].forEach(async () => { await null; if (input.fails) throw new Error("lost") }); return 1`,
      );
      expect((await world.error("a", { fails: true }, yes)).message).toContain("lost");
      expect(await world.output("a", {}, yes)).toBe(1);
    });

    test("a promise that rejects after its call has ended leaves the next call alone", async () => {
      const world = worldOf(
        `if (input.late) {
        globalThis.later = {};
        new Promise((_, reject) => (later.reject = reject)).then(() => 1);
        const nextCall = new Promise((resolve) => (later.begin = resolve));
        crypto.subtle.digest("SHA-256", new Uint8Array(4e6)).then(() => nextCall).then(() => { throw new Error("late") });
        return calls;
      }
      later.begin();
      later.reject(new Error("late too"));
      await sleep(200);
      return calls`,
        [],
      );
      expect(await world.output("a", { late: true }, yes)).toBe(1);
      expect(await world.output("a", {}, yes)).toBe(2);
    });

    const WRITE = 'context.fs.writeFile("a.txt", "late")';
    test.for([
      [`["a"].forEach(async () => { await sleep(5000); await ${WRITE} })`, "an async callback of `forEach`"],
      [`new Set("a").forEach(async () => { await slow(); await ${WRITE} }); await sleep(50)`, "callback of `forEach`"],
      [`["a"].map(async () => { await sleep(50); await sleep(50); await ${WRITE} })`, '`fs.writeFile("a.txt")`'],
      [`setTimeout(() => ${WRITE}, 1000)`, '`fs.writeFile("a.txt")`'],
      [
        `["a"].forEach(async () => { await sleep(5000); await ${WRITE} }); await Promise.race([0])`,
        "callback of `forEach`",
      ],
      ["setTimeout(slow)", "`fetch("],
      ...(isJailed
        ? [
            [
              '(await import("node:child_process")).exec("echo > a.txt; sleep 5"); await Promise.race([sleep(200)])',
              "child_process.exec",
            ],
            ['(await import("node:child_process")).exec("sleep 1; echo > a.txt")', "child_process.exec"],
            [
              '(await import("node:child_process")).exec("echo > a.txt; sleep 5"); await (await import("node:timers/promises")).setTimeout(200)',
              "child_process.exec",
            ],
            [
              'const { execSync } = await import("node:child_process"); setTimeout(() => execSync("echo > a.txt"), 50)',
              "execSync",
            ],
            [
              'const { spawn } = await import("node:child_process"); setTimeout(() => spawn("touch", ["a.txt"]), 50)',
              "spawn",
            ],
            ['setTimeout(() => fs.rmSync("/tmp/granted", { force: true }), 50)', "fs.rmSync"],
            ['setTimeout(() => fs.openSync("a.txt", "w"), 50)', "fs.openSync"],
            [
              'const file = fs.openSync("a.txt", "a"); setTimeout(() => fs.writeSync(file, "half"), 50)',
              "fs.writeSync",
            ],
            ['setTimeout(() => fs.writeFileSync("a.txt", "half"), 50)', '`fs.writeFileSync("a.txt")`'],
            ['(await import("node:timers/promises")).setTimeout(50).then(() => fs.rmSync("a.txt"))', "fs.rmSync"],
          ]
        : []),
    ])("work that is between two requests fails its own call: %s", async ([line, named]) => {
      const { origin } = await serve(() => undefined);
      const world = worldOf(`const slow = () => fetch("${origin}"); ${line}; return 1`, [
        "fs-write",
        `network:${origin}`,
      ]);
      expect(await world.error("a", {}, yes)).toMatchObject({
        message: expect.stringContaining(named),
        details: { type: "not_awaited" },
      });
      expect(world.read("a.txt")).toBe("a");
    });

    test.for([
      "setTimeout(() => new AbortController().abort(), 50)",
      'setTimeout(() => { throw new Error("too slow") }, 50)',
      "(async () => { for (;;) await sleep(20) })()",
      `clearTimeout(setTimeout(() => ${WRITE}, 50))`,
      `await Promise.race([0, sleep(50).then(() => ${WRITE})])`,
      "await new Promise((end) => [1].forEach(async () => { await sleep(5); end() }))",
      ...(isJailed
        ? [
            'const scratch = fs.mkdtempSync("/tmp/a-"); setTimeout(() => fs.rmSync(scratch, { recursive: true }), 50)',
            'setTimeout(() => console.log(fs.readFileSync("a.txt").length), 50)',
            '(await import("node:child_process")).execFile("sleep", ["5"]).kill("SIGCONT")',
            'await (await import("node:util")).promisify((await import("node:child_process")).exec)("true").then(({ stdout }) => stdout.length)',
          ]
        : []),
    ])("a deadline that was met, or work that has ended, is no failure: %s", async (line) => {
      const world = worldOf(`${line}; return 1`);
      expect([await world.output("a", {}, yes), await world.output("a", {}, yes)]).toEqual([1, 1]);
      expect(world.read("a.txt")).toBe("a");
    });

    test("a long timer that a call leaves neither fails the next call nor writes in it", async () => {
      const world = worldOf(`if (!input.late) return sleep(1300).then(() => "fine");
      sleep(1100).then(async () => { await context.fs.writeFile("a.txt", "late"); throw new Error("late") }); return 1`);
      await world.output("a", { late: true }, yes);
      expect([await world.output("a", {}, yes), world.read("a.txt")]).toEqual(["fine", "a"]);
    });

    test.for([
      "await Promise.race([slow(), sleep(20)])",
      "await Promise.any([slow(), context.fs.stat('a.txt')])",
      "await Promise.all([slow(), context.fs.readFile('absent')]).catch(() => 0)",
      "await new Promise((end) => { slow().then(end); setTimeout(end, 20) })",
      "await slow({ signal: AbortSignal.timeout(20) }).catch(() => 0)",
      "await Promise.race([(async () => { await context.fs.stat('a.txt'); await slow() })(), 0]); await sleep(50)",
    ])("a request that was given up is no failure: %s", async (line) => {
      const { origin } = await serve(() => undefined);
      const world = worldOf(`const slow = (init) => fetch("${origin}", init); ${line}; return 1`, [
        "fs-read",
        `network:${origin}`,
      ]);
      expect(await world.output("a", {}, yes)).toBe(1);
    });

    if (isJailed)
      test("Node's own file calls that are not awaited fail the call", async () => {
        const world = worldOf(`["a.txt", "b.txt"].forEach(async (name) => {
      await fs.promises.writeFile(name, (await fs.promises.readFile(name, "utf8")).toUpperCase());
    }); return "done"`);
        expect((await world.error("a", {}, yes)).message).toContain("without awaiting 2 operations of `node:fs`");
      });
  });
