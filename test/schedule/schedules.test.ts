import { expect, onTestFinished, test } from "vitest";
import { inZone, timetableOf } from "../../src/schedule/timetable.js";
import { World } from "../support/world.js";
import { act, withService } from "../workflow/service.js";

const SLOWLY = { timeout: 20_000 };

/** Options for a command whose clock reads this time when it starts. */
function clockAt(world, time) {
  world.write({
    "../clock.cjs": `const Real = Date, shift = Real.parse(process.env.FAKE_TIME) - Real.now();
      globalThis.Date = class extends Real {
        constructor(...given) { super(...(given.length > 0 ? given : [Real.now() + shift])); }
        static now() { return Real.now() + shift; }
      };`,
  });
  return { env: { FAKE_TIME: time, NODE_OPTIONS: `--require ${world.path("../clock.cjs")}`, TZ: "America/Denver" } };
}

function fire(world, options = {}) {
  const started = world.start(["schedule", "run"], options);
  const stop = (signal = "SIGTERM") => {
    started.child.kill(signal);
    return started.done;
  };
  onTestFinished(() => stop());
  return { stop, says: (text) => expect.poll(() => started.seen.stderr, SLOWLY).toContain(text) };
}

test("09:00 in the manifest's Asia/Shanghai fires at 01:00 UTC", async () => {
  const world = new World().skill("a", "return input", { timezone: "Asia/Shanghai" });
  const before = clockAt(world, "2031-05-01T00:30:00Z");
  await world.cli(["schedule", "add", "a", "--cron", "0 0 9 * * *"], before);
  expect((await world.cli(["schedule", "list"], before)).stdout).toMatch(/Asia\/Shanghai +2031-05-01T09:00:00\+08:00/);
  const scheduler = fire(world, clockAt(world, "2031-05-01T00:59:58Z"));
  await scheduler.says("fired");
  await scheduler.stop();
  expect((await world.json(["runs", "list"])).runs).toMatchObject([
    { door: "schedule", status: "ok", startedAt: expect.stringMatching(/^2031-05-01T01:00:0/) },
  ]);
});

test("a schedule of every second fires once a second with two processes up, until it is removed", async () => {
  const { world, service } = await withService();
  const schedulers = [fire(world), fire(world)];
  await Promise.all(schedulers.map(({ says }) => says("Firing")));
  await world.cli(["schedule", "add", "act", "--cron", "* * * * * *", "--input", '{"id":"好"}', "--yes"]);
  await expect.poll(() => service.ids(), SLOWLY).toEqual(["好", "好", "好", "好"]);
  expect((await world.json(["schedule", "remove", "act"])).status).toBe(0);
  await Promise.all(schedulers.map(({ stop }) => stop()));
  const seconds = (await world.json(["runs", "list"])).runs.map(({ startedAt }) => startedAt.slice(0, 19));
  expect([...new Set(seconds)]).toEqual(seconds);
  expect((await world.json(["schedule", "list"])).schedules).toEqual([]);
});

test("missed times are skipped, or with `--catch-up` bring one run", async () => {
  const world = new World().skill("a", "return 1").skill("b", "return 1");
  const before = clockAt(world, "2031-05-01T00:30:00Z");
  await world.cli(["schedule", "add", "a", "--cron", "0 * * * *"], before);
  await world.cli(["schedule", "add", "b", "--cron", "0 * * * *", "--catch-up"], before);
  const scheduler = fire(world, clockAt(world, "2031-05-03T00:30:00Z"));
  await scheduler.says("It was missed");
  await scheduler.says("b fired");
  await scheduler.stop();
  expect((await world.json(["runs", "list"])).runs).toMatchObject([{ skill: "b" }]);
});

test("a time is skipped while the last run is going, and the next start resumes a run that was cut off", async () => {
  const { world, service } = await withService({ "flow.yaml": { steps: [act("a"), act("b", { hang: true })] } });
  await world.cli(["schedule", "add", "./flow.yaml", "--cron", "* * * * * *", "--yes"]);
  const first = fire(world);
  await expect.poll(() => service.ids(), SLOWLY).toContain("b");
  await first.says("still going");
  await first.stop("SIGKILL");
  // A time is due as it starts.
  const second = fire(world, clockAt(world, new Date(Date.now() + 5000).toISOString()));
  await second.says("still going");
  await world.cli(["schedule", "remove", "flow"]);
  service.release("b");
  await second.says("resumed");
  expect(service.ids()).toEqual(["a", "b", "b"]);
});

test.for([
  [
    "a time that is left out fires when the gap ends",
    "30 2 * * *",
    "2027-03-13T12:00Z",
    ["14T03:00:00-04:00", "15T02:30:00-04:00"],
  ],
  [
    "a time that comes twice fires once",
    "30 1,9 * * *",
    "2027-11-07T00:00Z",
    ["07T01:30:00-04:00", "07T09:30:00-05:00"],
  ],
  [
    "an interval goes on through the hour that repeats",
    "0 * * * *",
    "2027-11-07T04:30Z",
    ["07T01:00:00-04:00", "07T01:00:00-05:00"],
  ],
  ["an interval goes on over the gap", "30 * * * *", "2027-03-14T06:00Z", ["14T01:30:00-05:00", "14T03:30:00-04:00"]],
])("daylight saving: %s", ([, cron, from, expected]) => {
  const next = timetableOf(cron, "America/New_York");
  const first = next(Date.parse(from));
  expect([first, next(first)].map((time) => inZone(time, "America/New_York").slice(8))).toEqual(expected);
});

test("`schedule add` refuses what could never run", async () => {
  const world = new World()
    .skill("a", "return 1", { input: { type: "object", properties: { n: { type: "integer" } } } })
    .skill("asks", "return 1", { permissions: ["dns"] })
    .skill("confirms", "return 1", { confirm: true });
  const add = async (skill, cron, ...more) =>
    (await world.json(["schedule", "add", skill, "--cron", cron, ...more])).error?.code;
  expect(await add("a", " 0/15  9 * * mon ")).toBeUndefined();
  const codes = await Promise.all([
    ...["* * * *", "61 * * * *", "0 0 30 2 *"].map((cron) => add("a", cron, "--name", "other")),
    ...["Mars/Olympus", "BST"].map((zone) => add("a", "@daily", "--timezone", zone)),
    add("a", "@daily", "--input", '{"n":"x"}'),
    ...["a", "asks", "confirms", "absent"].map((skill) => add(skill, " @daily ")),
  ]);
  expect(codes).toEqual([
    ...Array(5).fill("usage"),
    "invalid_input",
    "conflict",
    "approval_required",
    "confirmation_required",
    "not_found",
  ]);
});
