import { expect, test } from "vitest";
import { append, contextOf } from "../../src/history/chain.js";
import { profileOf } from "../../src/history/profile.js";
import { prune } from "../../src/history/prune.js";
import { listRuns } from "../../src/history/queries.js";
import { statsOf } from "../../src/history/stats.js";
import { Database } from "../../src/storage/database.js";
import { World } from "../support/world.js";
import { addCaller, served } from "../transports/support.js";
import { runs, show, sql } from "./support.js";

const NONE = { refused: 0, unconfirmed: 0, cancelled: 0, dryRun: 0 };

test("stats, SLAs and metrics count the same calls, and keep refused, waiting, dropped and dry runs apart", async () => {
  const sla = { errorRate: "50%" };
  const input = { type: "object", properties: { fail: { type: "boolean" } } };
  const world = new World({ "skills/flow/skill.yaml": { sla, steps: [{ skill: "pay", confirm: true }] } })
    .skill("pay", "return 1", { sla })
    .skill("work", "if (input.fail) throw new Error('real'); return 1", { sla, input, version: "1.0.0" })
    .skill("relay", "return context.call('work', { fail: 3 })", { permissions: ["skill:work"] });
  await world.cli(["approve", "relay", "--yes"]);
  const [daily, slow] = [
    await addCaller(world, "daily", "--skills", "*", "--daily-calls", "1"),
    await addCaller(world, "slow", "--skills", "*", "--rate", "1/h"),
  ];
  const { ask, execute, child, done } = await served(world);
  for (const verb of ["confirm", "confirm", "confirm", "cancel", undefined]) {
    const { id } = (await execute("flow")).body.run;
    if (verb) await ask(`/runs/${id}/${verb}`, { body: {} });
  }
  await execute("relay");
  await execute("work", { fail: true });
  await ask("/skills/work/execute?dryRun=true", { body: { fail: true } });
  for (const token of [...Array(6).fill(daily), slow, slow]) await execute("work", {}, { token });
  await execute("nope");

  const { stats } = (await ask("/stats")).body;
  expect(stats).toMatchObject([
    { group: "flow", calls: 3, errors: 0, breaches: [], apart: { ...NONE, unconfirmed: 1, cancelled: 1 } },
    { group: "pay", calls: 3, errors: 0, breaches: [], apart: NONE },
    { group: "relay", calls: 1, errors: 1, apart: NONE },
    {
      ...{ group: "work", calls: 3, errors: 1, breaches: [], apart: { ...NONE, refused: 7, dryRun: 1 } },
      lastFailure: { message: "real" },
    },
  ]);
  expect((await world.json(["runs", "stats"])).stats).toEqual(stats);
  expect((await ask("/stats?skill=work&by=version&profile=true")).body).toMatchObject({
    stats: [{ group: "work@1.0.0" }],
    profile: { sla: { errorRate: 0.5 } },
  });
  const { text } = await ask("/metrics");
  expect(text.match(/^skillcell_calls_total.*/gm).sort()).toEqual([
    'skillcell_calls_total{skill="flow",code="ok"} 3',
    'skillcell_calls_total{skill="pay",code="ok"} 3',
    'skillcell_calls_total{skill="relay",code="invalid_input"} 1',
    'skillcell_calls_total{skill="work",code="ok"} 2',
    'skillcell_calls_total{skill="work",code="skill_failed"} 1',
  ]);
  expect(text).toContain('skillcell_runs_apart_total{skill="work",outcome="refused",code="quota_exceeded"} 5');
  child.kill();
  expect((await done).status).toBe(0);
});

test("a caller with no daily limit has its calls counted, and a later limit starts from that count", async () => {
  const world = new World().skill("a", "return 1", { cost: 0.5 });
  const token = await addCaller(world, "bot", "--skills", "*");
  const { ask, execute } = await served(world);
  for (let call = 0; call < 140; call++) await execute("a", {}, { token });
  await execute("nope", {}, { token });
  expect((await ask("/callers")).body.callers[0].today).toEqual({ calls: 140, cost: 70 });
  await world.cli(["caller", "update", "bot", "--daily-calls", "141"]);
  expect([(await execute("a", {}, { token })).status, (await execute("a", {}, { token })).status]).toEqual([200, 429]);
});

test("a dropped call keeps its input, version and start, and leaves no step pending", async () => {
  const steps = ["one", "two"].map((name) => ({ name, skill: "pay" }));
  const world = new World({ "skills/flow/skill.yaml": { version: "2.0.0", steps } });
  const { ask, execute } = await served(world.skill("pay", "return 1", { version: "2.0.0", confirm: true }));
  for (const skill of ["pay", "flow"]) {
    const { id } = (await execute(skill, { to: "ann" })).body.run;
    const { startedAt } = (await ask(`/runs/${id}`)).body;
    expect(await runs(world, "--status", "waiting")).toMatchObject([{ id }]);
    await ask(`/runs/${id}/cancel`, { body: {} });
    const kept = { code: "cancelled", input: { to: "ann" }, version: "2.0.0", startedAt };
    expect((await ask(`/runs/${id}`)).body).toMatchObject(kept);
  }
  expect((await show(world)).notes.steps.map(({ status }) => status)).toEqual(["skipped", "skipped"]);
  expect(await runs(world, "--status", "waiting")).toEqual([]);
});

const START = Date.now() - 3 * 3600e3;
const CONTEXT = contextOf({ path: "/skill" });

/** Made-up runs, one each half second, which end out of order. Durations cover five powers of ten. */
const entryAt = (at) => ({
  ...{ kind: "run", id: `run-${at}`, parent: at % 5 ? null : "outer", door: "api", version: "1.0.0" },
  ...{ skill: ["a", "a:x", "ab"][at % 3], caller: at % 2 ? "bot" : "", costMicros: 1000, context: CONTEXT },
  ...(at % 7 ? { status: "ok", code: null } : { status: "failed", code: "timeout" }),
  ...{
    startedAt: START + 500 * at - (at % 11) * 3000,
    durationUs: Math.round(10 ** (2 + ((at * 7919) % 5000) / 1000)),
  },
  body: "{}",
});

function filled(count) {
  const world = new World();
  const database = new Database(world.home);
  const add = (entries) => database.transaction(() => append(database, entries));
  const entries = Array.from({ length: count }, (_, at) => entryAt(at));
  for (let at = 0; at < count; at += 500) add(entries.slice(at, at + 500));
  return { world, database, add, entries };
}

test("summaries give exact counts and percentiles within 1%, for any filter, after a retry, a prune and a migration", () => {
  const { world, database, add, entries } = filled(17_500);
  const [since, until] = [START + 1_234_567, START + 8_400_001];
  function expectFigures(kept) {
    for (const [filter, passes] of [
      [{}, () => true],
      [{ since, until }, ({ startedAt }) => startedAt >= since && startedAt < until],
      [{ skill: "a", status: "failed" }, ({ skill, code }) => skill !== "ab" && code],
      [{ skill: "a:x", caller: "bot", top: true }, (run) => run.skill === "a:x" && run.caller && !run.parent],
    ]) {
      const own = kept.filter(passes);
      const times = own.map(({ durationUs }) => durationUs / 1000).sort((a, b) => a - b);
      const [figures] = statsOf(database, filter, "total");
      const failed = own.filter(({ code }) => code);
      expect(figures).toMatchObject({ calls: own.length, errors: failed.length, max: times.at(-1) });
      expect(figures.lastFailure.id).toBe(failed.at(-1).id);
      for (const share of [50, 95, 99]) {
        const ratio = figures[`p${share}`] / times[Math.ceil((times.length * share) / 100) - 1];
        expect(ratio).toSatisfy((value) => value > 0.99 && value <= 1);
      }
      const { latency, trend, periodMs } = profileOf(database, filter);
      const within = (values, from, to) => values.filter((value) => value >= from && value < to).length;
      const starts = own.map(({ startedAt }) => startedAt);
      expect([...latency, ...trend].map(({ calls }) => calls)).toEqual([
        ...latency.map(({ fromMs, toMs }) => within(times, fromMs, toMs)),
        ...trend.map(({ at }) => within(starts, Date.parse(at), Date.parse(at) + periodMs)),
      ]);
    }
  }
  const blocks = () => sql(world, "SELECT count(*) AS n FROM run_summaries WHERE skill = ''")[0].n;
  expect(blocks()).toBe(18);
  expectFigures(entries);

  const retry = { ...entries[7000], status: "ok", code: null, mayBeRetry: true };
  add([retry]);
  const retried = [...entries.toSpliced(7000, 1), retry];
  expectFigures(retried);
  expect(statsOf(database, {}, "total")[0].cost).toBe(17.501);

  sql(world, "UPDATE history SET written_at = 1 WHERE seq <= 3000");
  expect(prune(database, {})).toBe(3000);
  sql(world, "DELETE FROM run_summaries WHERE first > 10000");
  expectFigures(retried.slice(3000));
  expect(blocks()).toBe(16);
  database.close();
});

test("a block's summary is the same whether it was kept in memory or read back, also when two processes write", () => {
  const { world, database, add } = filled(0);
  const other = new Database(world.home);
  const bodies = [
    {},
    { dryRun: true },
    { part: true },
    { error: { details: { skill: "b" } } },
    { notes: { dryRun: true } },
  ];
  const codes = [null, "invalid_input", "cancelled", "confirmation_required", "not_found", "timeout", null];
  const varied = (at) => ({
    ...entryAt(at),
    ...{ code: codes[at % 7], status: codes[at % 7] ? "failed" : "ok", body: JSON.stringify(bodies[at % 5]) },
    ...{ version: at % 4 ? "1.0.0" : "", door: at % 13 ? "api" : "test" },
  });
  const batch = (from, length) => Array.from({ length }, (_, at) => varied(from + at));
  add(batch(0, 1100));
  other.transaction(() => append(other, batch(1100, 10)));
  const rolledBack = () => database.transaction(() => add(batch(9000, 1000)) ?? JSON.parse("{"));
  expect(rolledBack).toThrow(SyntaxError);
  add(batch(1110, 2000));
  const summaries = () => sql(world, "SELECT last, skill, json FROM run_summaries ORDER BY last, skill");
  const written = summaries();
  sql(world, "DELETE FROM run_summaries");
  statsOf(database, {}, "total");
  expect([written.length, written]).toEqual([9, summaries()]);
  for (const each of [database, other]) each.close();
});

test("pages of runs by start are in that order, and leave none out", () => {
  const { database, entries } = filled(300);
  const listed = [];
  let before;
  do {
    const page = listRuns(database, {}, 7, before, "started");
    listed.push(...page.runs.map(({ id }) => id));
    before = page.next;
  } while (before);
  const sorted = entries.toReversed().sort((a, b) => b.startedAt - a.startedAt);
  expect(listed).toEqual(sorted.map(({ id }) => id));
  database.close();
});
