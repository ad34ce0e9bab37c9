import { expect, test } from "vitest";
import { World } from "../support/world.js";
import { addCaller, mcpClient, served } from "../transports/support.js";

const PRIVATE = /987654|private-team/;

async function payroll(salaries = {}) {
  const steps = [
    { name: "load", skill: "salaries", input: { team: "private-team", fails: "{{ input.fails | default: false }}" } },
  ];
  const world = new World({
    "skills/headcount/skill.yaml": { steps, result: { count: "{{ steps.load.output.size }}" } },
  })
    .config({ history: { payloads: "all" } })
    .skill("counter", `context.log.info("own line"); return (await context.call("salaries", input)).length`, {
      permissions: ["skill:salaries"],
    })
    .skill(
      "salaries",
      `context.log.info("Ada earns 987654"); context.progress(1, 1, "987654");
       await context.fs.writeFile("987654.txt", "");
       if (input.fails) throw Object.assign(new Error("987654 is too much"), { details: { pay: 987654 }, hint: "987654" });
       return [987654, 5]`,
      { permissions: ["fs-write"], ...salaries },
    );
  await world.cli(["approve", "--all", "--yes"]);
  const token = await addCaller(world, "bot", "--skills", "headcount,counter");
  return { world, token, server: await served(world) };
}

test("no route tells a caller what a nested call received, returned, logged or threw", async () => {
  const { token, server } = await payroll();
  for (const [skill, fails] of ["headcount", "counter"].flatMap((name) => [false, true].map((each) => [name, each]))) {
    const answer = await server.execute(
      skill,
      { fails },
      { token, headers: { "idempotency-key": `${skill}${fails}` } },
    );
    expect(answer.body.ok ? answer.body.ok : answer.body.error.code).toBe(fails ? "skill_failed" : true);
    const { id } = answer.body.run;
    const whole = await server.ask(`/runs/${id}`);
    expect(JSON.stringify(fails ? whole.body.error : whole.body.calls)).toMatch(PRIVATE);
    const nested = whole.body.calls[0].id;
    for (const [path, body] of [[""], ["/events"], ["/cancel", {}]])
      expect((await server.ask(`/runs/${nested}${path}`, { token, body })).status).toBe(404);
    const seen = [
      answer,
      await server.ask(`/runs/${id}`, { token }),
      await server.ask(`/runs/${id}/events`, { token }),
      await server.execute(skill, { fails }, { token, headers: { accept: "text/event-stream" } }),
      await server.ask(`/skills/${skill}/execute?dryRun=true`, { token, body: { fails } }),
      await server.ask("/rpc", { token, body: { jsonrpc: "2.0", id: 1, method: skill, params: { fails } } }),
    ];
    for (const { text } of seen) expect(text).not.toMatch(PRIVATE);
    for (const { text } of skill === "counter" ? seen.slice(1, 4) : []) expect(text).toContain("own line");
  }
  for (const path of ["/runs?top=false", "/stats?profile=true"]) {
    const { text } = await server.ask(path, { token });
    expect(text).toContain("headcount");
    expect(text).not.toMatch(/987654|private-team|salaries/);
  }
});

test("MCP sends a caller neither a nested call's logs and errors, nor its question", async () => {
  const { token, server } = await payroll({ confirm: true });
  const heard = [];
  const elicit = (question) => {
    heard.push(question);
    return { action: "accept", content: { confirm: true } };
  };
  const client = await mcpClient(undefined, { url: server.url, token, elicit, era: "modern" });
  client.setNotificationHandler("notifications/message", (message) => void heard.push(message));
  const parked = await client.callTool({ name: "headcount", arguments: { fails: true } });
  expect(parked.content[0].text).toContain("confirmation_required");
  const [{ id }] = (await server.ask("/runs")).body.parked;
  heard.push(parked, (await server.ask(`/runs/${id}`, { token })).text);
  await server.ask(`/runs/${id}/confirm`, { body: {} });
  const result = await client.readResource({ uri: `skillcell://results/${id}` }).catch(String);
  expect(result).toContain("skill_failed");
  expect(JSON.stringify([heard, result])).not.toMatch(PRIVATE);
});
