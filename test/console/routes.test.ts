import { expect, test } from "vitest";
import { World } from "../support/world.js";
import { addCaller, served } from "../transports/support.js";

test("the console's files need no token, and nothing else is served as one", async () => {
  const { ask } = await served(new World());
  const bare = (path) => ask(path, { token: "" });
  const { text, headers } = await bare("/");
  expect(headers.get("content-security-policy")).toBe(
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; connect-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; trusted-types 'none'; require-trusted-types-for 'script'",
  );
  for (const path of ["/skills/a/test", "/console/runs/1?x=1"]) expect((await bare(path)).text).toBe(text);
  const script = await bare(/src="([^"]+)"/.exec(text)[1]);
  expect([script.status, script.headers.get("content-encoding")]).toEqual([200, "gzip"]);
  const others = [
    "/console/assets/..%2F..%2Fguest.js",
    "/console/assets/",
    "/skills",
    "/skills/test",
    "/runs",
    "/whoami",
  ];
  expect(await Promise.all(others.map(async (path) => (await bare(path)).status))).toEqual([
    404, 404, 401, 401, 401, 401,
  ]);
  expect((await ask("/", { token: "", body: {} })).status).toBe(401);
});

test("a caller is told nothing of other callers, schedules, test cases or skills that it may not call", async () => {
  const world = new World()
    .skill("mine", "throw new Error(input.why)")
    .skill("mine-not", "return 1", { permissions: ["dns"] });
  const token = await addCaller(world, "bot", "--skills", "mine", "--daily-calls", "5");
  const { ask, execute } = await served(world);
  const { id } = (await execute("mine", { why: "the bot's" }, { token })).body.run;
  await execute("mine", { why: "the operator's" });
  for (const path of ["/callers", "/schedules", `/runs/${id}/case`])
    expect([(await ask(path, { token })).status, (await ask(path)).status]).toEqual([403, 200]);
  expect((await ask("/callers")).body.callers).toEqual((await world.json(["caller", "list"])).callers);
  expect((await ask("/whoami", { token })).body).toEqual({
    operator: false,
    caller: "bot",
    version: expect.any(String),
  });
  const { skills, ...rest } = (await ask("/skills?q=mine&limit=5", { token })).body;
  expect(skills.map(({ name, path }) => [name, path])).toEqual([["mine", undefined]]);
  expect(rest).toEqual({
    total: 1,
    problems: [],
    facets: { kind: { js: 1 }, scope: { workspace: 1 }, permission: { none: 1 } },
  });
  expect((await ask("/skills?kind=jsx")).body.error.code).toBe("usage");
  const { stats, profile } = (await ask("/stats?profile=true", { token })).body;
  expect(stats).toMatchObject([
    { calls: 1, lastFailure: { id, code: "skill_failed", message: expect.stringContaining("the bot's") } },
  ]);
  expect([profile.latency, profile.trend.find(({ calls }) => calls)]).toMatchObject([
    [{ calls: 1 }],
    { calls: 1, errors: 1 },
  ]);
});

test("the command line narrows and profiles as the routes do", async () => {
  const world = new World()
    .skill("a", "if (input.fail) throw new Error('no'); return 1", { sla: { p95: "9s" } })
    .skill("b", "return 1", { permissions: ["dns"] });
  const { ask, execute } = await served(world);
  const took = [];
  for (const fail of [false, true, false, false]) took.push((await execute("a", { fail })).body.run.durationMs);
  const until = new Date().toISOString();
  const { profile } = (await ask(`/stats?skill=a&profile=true&until=${until}`)).body;
  expect(profile.latency.map(({ calls }) => calls)).toEqual(
    profile.latency.map(({ fromMs, toMs }) => took.filter((ms) => ms >= fromMs && ms < toMs).length),
  );
  const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);
  expect([
    sum(profile.latency, "calls"),
    sum(profile.trend, "calls"),
    sum(profile.trend, "errors"),
    profile.sla,
  ]).toEqual([4, 4, 1, { p95: 9000 }]);
  expect((await world.json(["runs", "stats", "--skill", "a", "--profile", "--until", until])).profile).toEqual(profile);
  const { skills } = await world.json(["list", "--scope", "workspace", "--permission", "dns"]);
  expect(skills).toMatchObject([{ name: "b", permissions: ["dns"] }]);
  expect((await ask("/skills?scope=workspace&permission=dns")).body.skills).toMatchObject(skills);
});

test("a call can be answered with its events", async () => {
  const { execute } = await served(
    new World().skill("a", "context.log.info('hello'); context.progress(1, 2); return 7"),
  );
  const { text } = await execute("a", {}, { headers: { accept: "text/event-stream" } });
  const events = Array.from(text.matchAll(/event: (\w+)\ndata: (.*)/g), ([, type, data]) => ({
    type,
    ...JSON.parse(data),
  }));
  expect([events[0], ...events.filter(({ type }) => type !== "usage")]).toMatchObject([
    { type: "usage", id: events.at(-1).run.id },
    { type: "log", message: "hello" },
    { type: "progress", done: 1 },
    { type: "result", ok: true, output: 7 },
  ]);
});
