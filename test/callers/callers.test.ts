import { expect, test } from "vitest";
import { World } from "../support/world.js";
import { addCaller, served } from "../transports/support.js";

test("a token is stored hashed, names its skills, and is changed, rotated and revoked at once", async () => {
  const world = new World()
    .skill("team-a", "return context.call('inner')", { permissions: ["skill:inner"] })
    .skill("inner", "return 1");
  world.skill("pdf", "return 1", { actions: { read: {}, burn: {} } });
  const { ask, execute } = await served(world);
  const token = await addCaller(world, "bot", "--skills", "team-*, pdf:read");
  expect(JSON.stringify(world.tree("../home"))).not.toContain(token);
  const statuses = (token, ...skills) =>
    Promise.all(skills.map(async (skill) => (await execute(skill, {}, { token })).status));
  expect(await statuses(token, "team_a", "pdf:read", "pdf:burn", "pdf", "inner", "innner")).toEqual([
    200, 200, 403, 403, 403, 403,
  ]);
  expect((await ask("/skills", { token })).body.skills.map(({ name, actions, path }) => [name, actions, path])).toEqual(
    [
      ["pdf", ["read"], undefined],
      ["team-a", [], undefined],
    ],
  );
  expect([(await ask("/skills/inner", { token })).status, (await ask("/skills/pdf:burn", { token })).status]).toEqual([
    404, 404,
  ]);
  await world.cli(["caller", "update", "bot", "--skills", "inner"]);
  const { token: next } = await world.json(["caller", "rotate", "bot"]);
  expect([await statuses(token, "inner"), await statuses(next, "inner", "team-a")]).toEqual([[401], [200, 403]]);
  await world.cli(["caller", "revoke", "bot"]);
  expect(await statuses(next, "inner")).toEqual([401]);
  expect((await world.json(["caller", "add", "bot"])).error.code).toBe("conflict");
  expect((await world.json(["caller", "add", "x", "--rate", "fast"])).error.code).toBe("usage");
});

test("quotas hold across parallel calls, nested calls, two servers and a restart", async () => {
  const world = new World()
    .skill("paid", "return 1", { cost: 0.1 })
    .skill("free", "return 1")
    .skill("outer", "for (let n = 0; n < 5; n++) await context.call('free')", { permissions: ["skill:free"] });
  const [spender, counter, hasty] = [
    await addCaller(world, "spender", "--daily-cost", "0.3"),
    await addCaller(world, "counter", "--daily-calls", "4"),
    await addCaller(world, "hasty", "--rate", "2/hour"),
  ];
  const servers = await Promise.all([served(world), served(world)]);
  const burst = async (skill, token) =>
    (await Promise.all(Array.from({ length: 10 }, (_, n) => servers[n % 2].execute(skill, {}, { token })))).filter(
      ({ status }) => status !== 429,
    ).length;
  expect(await burst("free", hasty)).toBe(2);
  // Calls under no daily limit are counted with the next batch of records, which this request writes.
  for (const { ask } of servers) await ask("/callers");
  expect(await burst("paid", spender)).toBe(3);
  expect((await servers[0].execute("outer", {}, { token: counter })).body.error).toMatchObject({
    code: "quota_exceeded",
    details: { quota: "calls" },
  });
  for (const { child } of servers) child.kill("SIGKILL");
  const { execute } = await served(world);
  const refused = await execute("free", {}, { token: hasty });
  expect([refused.status, Math.round(refused.headers.get("retry-after") / 600)]).toEqual([429, 3]);
  expect([
    (await execute("paid", {}, { token: spender })).status,
    (await execute("free", {}, { token: spender })).status,
  ]).toEqual([429, 200]);
  expect((await world.json(["caller", "list"])).callers.map(({ today }) => today)).toEqual([
    { calls: 4, cost: 0 },
    { calls: 2, cost: 0 },
    { calls: 4, cost: 0.3 },
  ]);
});

test("a hint names nothing that a caller may not use, and nothing that a client cannot do", async () => {
  const world = new World()
    .skill("teams-pay", "return 1")
    .skill("pdf", "return 1", { actions: { read: {}, burn: {} } });
  const token = await addCaller(world, "bot", "--skills", "team-*,pdf:r*");
  const { ask, execute } = await served(world);
  for (const name of ["team-pay", "pdf:rx"]) {
    for (const answer of [await execute(name, {}, { token }), await ask(`/skills/${name}`, { token })])
      expect([answer.status, answer.text]).toEqual([404, expect.not.stringMatching(/teams-pay|burn/)]);
  }
  expect((await execute("team-pay")).body.error.hint).toBe("Did you mean `teams-pay`?");
  expect((await execute("nothing-like-it")).body.error.hint).toMatch(/^`GET \/skills` lists/);
});

test("a `--skills` that matches no skill gets a warning", async () => {
  const world = new World();
  const warnings = async (verb, skills) =>
    (await world.cli(["caller", verb, "bot", "--skills", skills])).stderr.match(/No skill here.*/g);
  expect(await warnings("add", "git-*，count-todo")).toEqual([
    "No skill here matches `count-todo`. Did you mean `count-todos`?",
  ]);
  expect(await warnings("update", "json-parse http-client")).toEqual([expect.stringContaining("commas")]);
});
