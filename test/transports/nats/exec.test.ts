/** @module-tag real */
import { expect, test } from "vitest";
import { ScriptWorld } from "../../runners/exec/support.js";
import { allNeed } from "../../support/jailed.js";
import { World } from "../../support/world.js";
import { addCaller, mcpClient, served } from "../support.js";
import { bareClient, natsServer, startWorker } from "./support.js";

allNeed("bwrap");

const input = { command: "sh $SKILL_DIR/scripts/hello.sh" };

async function scriptWorker(context, callers) {
  const { url } = await natsServer(context);
  const world = new ScriptWorld();
  await world.cli(["approve", "s"]);
  for (const [name, skills] of Object.entries(callers)) await addCaller(world, name, "--skills", skills);
  await startWorker(world, url);
  return { url, world };
}

test("a worker runs `exec` only for a caller that it has given `s:exec` by name, and never for a skill", async (context) => {
  const { url } = await scriptWorker(context, { bare: "s", any: "*", actions: "s:*", named: "s:exec" });
  const { call } = await bareClient(url);
  for (const caller of [undefined, "unknown", "bare", "any", "actions"])
    expect((await call("s__exec", { input, caller })).error.code).toBe("permission_denied");
  expect((await call("s__exec", { input, caller: "named" })).output).toMatchObject({ exitCode: 0, stdout: "hello\n" });
  expect((await call("s__exec", { input, caller: "named", depth: 1 })).error.code).toBe("not_found");
});

test("a gateway offers a worker's `exec` only to a caller that it has given the name too", async (context) => {
  const { url, world } = await scriptWorker(context, { named: "s:exec", any: "s,s:exec" });
  const gateway = new World();
  const named = await addCaller(gateway, "named", "--skills", "s:exec");
  const any = await addCaller(gateway, "any", "--skills", "*");
  const server = await served(gateway, ["--nats", url]);
  const answers = await Promise.all([undefined, any, named].map((token) => server.execute("s:exec", input, { token })));
  expect(answers.map(({ status }) => status)).toEqual([403, 403, 200]);
  expect(answers[2].body.output.stdout).toBe("hello\n");
  const toolsOf = async (token) => (await (await mcpClient(gateway, { url: server.url, token })).listTools()).tools;
  expect((await toolsOf(any)).map(({ name }) => name).filter((name) => /^s(?:__|$)/.test(name))).toEqual(["s"]);
  const tools = await toolsOf(named);
  expect(tools.map(({ name }) => name)).toEqual(["s__exec"]);
  expect(JSON.stringify(tools)).not.toContain(world.root);
  expect((await server.execute("s", {}, { token: any })).status).toBe(200);
});
