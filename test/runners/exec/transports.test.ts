/** @module-tag real */
import { expect, test } from "vitest";
import { allNeed } from "../../support/jailed.js";
import { addCaller, mcpClient, served } from "../../transports/support.js";
import { ScriptWorld, SKILL_MD } from "./support.js";

allNeed("bwrap");

const toolNames = async (client) =>
  (await client.listTools()).tools.map(({ name }) => name).filter((name) => name.endsWith("__exec"));

test("an agent on standard input gets the tool of each approved script skill, and of no other", async () => {
  const world = new ScriptWorld(undefined, {
    ".agents/skills/unapproved/SKILL.md": SKILL_MD("unapproved"),
    ".agents/skills/unapproved/a.py": "",
    ".agents/skills/text/SKILL.md": SKILL_MD("text"),
    "skills/typed/skill.yaml": { command: ["true"], permissions: ["fs-write"] },
  });
  await world.cli(["approve", "s", "text", "typed"]);
  const client = await mcpClient(world);
  expect(await toolNames(client)).toEqual(["s__exec"]);
  const { description } = (await client.listTools()).tools.find(({ name }) => name === "s__exec");
  expect(description).toContain(world.path(".agents/skills/s"));
  expect(description).toContain("Call s first to get its instructions");
  const call = (args) => client.callTool({ name: "s__exec", arguments: args });
  expect(JSON.stringify(await call({ command: "cat > made; sh $SKILL_DIR/scripts/hello.sh", stdin: "in" }))).toContain(
    "hello",
  );
  expect(world.read("made")).toBe("in");
  const failed = await call({ command: "echo $((6 * 7))x; echo $((6 * 7))y >&2; exit 3" });
  expect([failed.isError, failed.content[0].text]).toEqual([
    true,
    expect.stringMatching(/status 3.*42x.*42y|status 3.*42y.*42x/s),
  ]);
  expect(JSON.stringify(await call({ command: "cat .env" }, world.write({ ".env": "" })))).toContain(
    "skillcell approve s --allow fs-read:.env",
  );
  expect((await call({})).content[0].text).toContain("invalid_input");
});

test("over HTTP only a caller that is given `s:exec` by name has it, and gets no temporary path", async () => {
  const world = new ScriptWorld(undefined, { "../beside": "planted" });
  await world.cli(["approve", "s"]);
  const { execute, url } = await served(world);
  const command = `cat ${world.root}/beside; echo ran`;
  const tokens = await Promise.all(
    ["s", "*", "s:*", "s:exec"].map((skills, at) => addCaller(world, `c${at}`, "--skills", skills)),
  );
  const answers = await Promise.all([undefined, ...tokens].map((token) => execute("s:exec", { command }, { token })));
  expect(answers.map(({ status }) => status)).toEqual([403, 403, 403, 403, 200]);
  expect(answers[4].body.output.stdout).toBe("ran\n");
  const listed = await Promise.all(
    [undefined, ...tokens].map(async (token) => toolNames(await mcpClient(world, { url, token }))),
  );
  expect(listed).toEqual([[], [], [], [], ["s__exec"]]);
});

test("`GET /skills/<name>` shows a script skill with the permissions and limits of `exec`, as `info` does", async () => {
  const world = new ScriptWorld();
  await world.cli(["approve", "s"]);
  const { ask } = await served(world);
  const { permissions, limits } = await world.json(["info", "s"]);
  expect({ permissions, limits }).toMatchObject({
    permissions: expect.arrayContaining(["fs-write"]),
    limits: { memory: "2GB" },
  });
  for (const token of [undefined, await addCaller(world, "agent", "--skills", "s")])
    expect((await ask("/skills/s", { token })).body).toMatchObject({ permissions, limits });
});

test("no skill can call another's `exec`", async () => {
  const world = new ScriptWorld().skill("outer", "return context.call('s:exec', { command: 'true' })", {
    permissions: ["skill:s"],
  });
  expect((await world.error("outer", {}, { yes: true })).code).toBe("not_found");
});
