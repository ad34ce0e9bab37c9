import { expect, test } from "vitest";
import { World } from "../support/world.js";

test("a skill with scripts and no manifest points to `adopt`, which takes its name", async () => {
  const world = new World({
    "skills/tool/SKILL.md": "---\nname: tool\ndescription: Says hello.\n---\nRun it.",
    "skills/tool/scripts/hello.sh": "#!/bin/sh\necho hello",
  });
  expect((await world.json(["run", "tool", "a.txt"])).error.hint).toContain("`skillcell adopt tool`");
  expect((await world.json(["adopt", "tool"])).actions).toMatchObject([{ name: "hello" }]);
});

test("`init --kind workflow` makes one that is valid, runs and passes its cases", async () => {
  const world = new World();
  await world.cli(["init", "flow", "--kind", "workflow"]);
  expect((await world.cli(["validate", "flow", "--strict"])).status).toBe(0);
  expect(await world.output("flow")).toEqual({ links: ["https://example.org/"] });
  expect((await world.cli(["test", "flow"])).stderr).toContain("2 passed, 0 failed");
});

test("a failed workflow leads to the replay of the step that failed", async () => {
  const world = new World({ "flow.yaml": "steps: [{ skill: fine }, { skill: broken }]" });
  world.skill("fine", "return 1").skill("broken", "throw new Error('no')");
  await world.cli(["run", "./flow.yaml"]);
  const [, id] = /runs replay (\S+) +# its call of broken/.exec((await world.cli(["runs", "show", "last"])).stdout);
  expect((await world.json(["runs", "replay", "last"])).error.hint).toContain(`skillcell runs replay ${id}`);
  expect((await world.json(["runs", "replay", id])).replay).toMatchObject({ mode: "journal", same: true });
});

test.for(["runs", "key", "caller", "schedule"])("`%s --json` says that its second word is missing", async (group) => {
  expect(await new World().json([group])).toMatchObject({
    status: 2,
    error: { code: "usage", message: "No command was given.", hint: `See \`skillcell ${group} --help\`.` },
  });
});
