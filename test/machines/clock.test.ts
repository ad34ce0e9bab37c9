import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { checkRate } from "../../src/callers/quota.js";
import { afterReading } from "../../src/disk/trusted-time.js";
import { SteadyClock } from "../../src/schedule/steady-clock.js";
import { CallerTable } from "../../src/storage/caller-table.js";
import { Database } from "../../src/storage/database.js";
import { World } from "../support/world.js";

const [MINUTE, DAY, YEAR] = [60e3, 86400e3, 365 * 86400e3];

/** Options for a command whose clock is `ahead`. With `hasPassed`, that time has really gone by, as the uptime shows. */
function clock(world, ahead, hasPassed = false) {
  world.write({
    "../clock.cjs": `const Real = Date, os = require("os"), { uptime } = os, { AHEAD, PASSED } = process.env;
      globalThis.Date = class extends Real {
        constructor(...given) { super(...(given.length > 0 ? given : [Date.now()])); }
        static now() { return Real.now() + Number(AHEAD); }
      };
      os.uptime = () => uptime() + PASSED / 1000;
      require("module").syncBuiltinESMExports();`,
  });
  const NODE_OPTIONS = `--require ${JSON.stringify(world.path("../clock.cjs"))}`;
  return { env: { NODE_OPTIONS, AHEAD: String(ahead), PASSED: String(hasPassed ? ahead : 0) } };
}

test("a run while the clock is a year ahead prunes nothing, and what is really old goes afterwards", async () => {
  const code = "await context.fs.writeFile('out.txt', String(input.n))";
  const world = new World().skill("a", code, { permissions: ["fs-write:out.txt"] });
  const run = async (n, options?) => expect((await world.cli(["run", "a", "-y", "--n", n], options)).status).toBe(0);
  const count = async () => (await world.json(["runs", "list"])).runs.length;
  await run("1");
  await run("2", clock(world, YEAR));
  await run("3");
  expect(await count()).toBe(3);
  expect(readdirSync(join(world.home, "changes")).filter((name) => name !== "swept")).toHaveLength(3);
  await run("4", clock(world, 40 * DAY, true));
  expect(await count()).toBe(1);
});

test("a schedule that last saw a time a year ahead says so, and fires again", async () => {
  const world = new World().skill("a", "return 1");
  await world.cli(["schedule", "add", "a", "--cron", "* * * * * *"], clock(world, YEAR));
  const { child, seen, done } = world.start(["schedule", "run"]);
  onTestFinished(() => child.kill() && done);
  await expect.poll(() => seen.stderr, { timeout: 60_000 }).toMatch(/The clock has gone back.*a fired/s);
});

test.for([YEAR, -YEAR])("the scheduler's clock ignores a jump of %i ms for 3 s, and follows one that lasts", (jump) => {
  vi.useFakeTimers({ toFake: ["Date", "performance"], now: 2 * YEAR });
  onTestFinished(() => void vi.useRealTimers());
  const steady = new SteadyClock();
  const after = (shift, ms) => {
    vi.setSystemTime(Date.now() + shift);
    steady.now();
    vi.advanceTimersByTime(ms);
    return steady.now() - 2 * YEAR;
  };
  expect([after(jump, 3000), after(-jump, 1000), after(jump, 10_000)]).toEqual([3000, 4000, jump + 14_000]);
});

test.for([
  ["drift", [[30e3, 5]], 0],
  [
    "a brief jump",
    [
      [YEAR, 5],
      [YEAR, 6],
    ],
    0,
  ],
  [
    "two brief jumps",
    [
      [YEAR, 5],
      [0, 6],
      [YEAR, 60],
    ],
    0,
  ],
  [
    "a jump just after a restart",
    [
      [DAY, 1],
      [YEAR, 2],
    ],
    0,
  ],
  [
    "a restart, and ten minutes",
    [
      [DAY, 1],
      [DAY, 11],
    ],
    DAY,
  ],
  [
    "two restarts",
    [
      [DAY, 8],
      [2 * DAY, 1],
    ],
    DAY,
  ],
])("the trusted time of the boot after %s", ([, readings, trusted]) => {
  let state = { bootedAt: 0 };
  for (const [bootedAt, minutes] of readings) state = afterReading(state, { bootedAt, uptimeMs: minutes * MINUTE });
  expect(state.bootedAt).toBe(trusted);
});

test("a caller's rate recovers from a call that was counted a year ahead, and still holds", () => {
  const database = new Database(new World().home);
  onTestFinished(() => database.close());
  new CallerTable(database).add("ci", "hash", "{}");
  const callAt = (time) => () => checkRate(database, { name: "ci", rate: { calls: 1, perMs: MINUTE } }, time);
  callAt(2 * YEAR)();
  expect(callAt(YEAR)).not.toThrow();
  expect(callAt(YEAR + 1)).toThrow("may make 1 calls");
});
