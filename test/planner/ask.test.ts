import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { triggerWarnings } from "../../src/catalog/overlaps.js";
import { Triggers } from "../../src/catalog/triggers.js";
import { object, withModel } from "../support/model.js";
import { World } from "../support/world.js";

const ECHO = "return input";
const named = (world, name, manifest) => world.skill(name, `return "${name}"`, manifest);

test.for([
  ["审查.*代码", "审查一下代码", true],
  ["审查.*代码", "代码审查", false],
  ["日志", "请看日志文件", true],
  ["pdf", "合并ＰＤＦ文件", true],
  ["explain log", "Please EXPLAIN\n log now", true],
  ["log", "check the login", false],
  ["c++", "help with C++", true],
  ["node.js", "nodexjs", false],
  ["/^deploy \\w+$/", "Deploy prod", true],
  ["什么？", "什", false],
  ["", "anything", false],
  ["^Reviews? .*", "REVIEW it", true],
  ["ab*c", "ac", true],
  ["ab{0,2}c", "ac", true],
  ["fix.*|mend.*", "mend it", true],
  ["审查?代码", "审代码", true],
])("the trigger %j on %j: %s", async ([trigger, request, expected]) => {
  expect(await new Triggers([trigger]).matching([request])).toEqual([expected ? [trigger] : []]);
});

test("a pattern that would backtrack for ever keeps no other from matching", async () => {
  const triggers = new Triggers(["(a+)+$", "(?=a)(a+)+$", "(a+)+$|END", "a+!"]);
  const request = `${"a".repeat(60)}! end`;
  expect(await triggers.matching([request])).toEqual([["(a+)+$|END", "a+!"]]);
  const many = Array.from({ length: 5000 }, (_, at) => `(a+)+x${at}`);
  expect(await new Triggers([...many, "a+!"]).matching([request])).toEqual([["a+!"]]);
});

test.for([
  ["review code", "Review  Code", 1],
  ["review", "review code", 1],
  ["审查.*代码", "审查", 1],
  ["(check|review) .*code", "review .*(code|diff)", 1],
  ["review code", "review log", 0],
  ["log", "login", 0],
])("%j and %j give %i warnings", async ([a, b, count]) => {
  const [one, two] = [a, b].map((trigger, at) => ({ name: `s${at}`, triggers: [trigger] }));
  expect([(await triggerWarnings(one, "", [one, two])).length, (await triggerWarnings(two, "", [one])).length]).toEqual(
    [count, count],
  );
  expect(await triggerWarnings({ ...one, priority: 1 }, "", [two])).toEqual([]);
});

test("with no model: triggers by priority, then search, and a tie is never settled", async () => {
  const world = new World({ "src/a.ts": "// TODO" });
  named(world, "review", { trigger: "审查.*代码" });
  named(world, "low", { triggers: ["ship it"], description: "Ship it, ship it." });
  named(world, "high", { triggers: ["ship"], priority: 2 });
  for (const name of ["red", "blue"]) named(world, name, { triggers: ["paint"] });
  world.skill("greet", ECHO, { triggers: ["greet"], input: object({ name: { type: "string" } }) });
  const ask = (...args) => world.json(["ask", ...args]);
  expect(await world.cli(["ask", "审查一下代码"])).toEqual({
    status: 0,
    stdout: '"review"\n',
    stderr: "Using `review`, by its trigger `审查.*代码`.\n",
  });
  expect((await ask("ship", "it")).output).toBe("high");
  expect((await ask("paint it blue")).output).toBe("blue");
  expect(await ask("count the TODOs in src.")).toMatchObject({
    output: { total: 1 },
    choice: { skill: "count-todos", input: { path: "src" } },
  });
  expect(await ask("paint", "--yes")).toMatchObject({
    status: 2,
    error: { code: "conflict", details: { candidates: ["blue", "red"] } },
  });
  expect((await ask("wipe every old folder from my laptop")).error.code).toBe("conflict");
  expect((await ask("zzzz")).error.code).toBe("not_found");
  expect((await ask("greet")).error).toMatchObject({
    code: "invalid_input",
    details: { skill: "greet", field: "name" },
  });
  expect((await ask("greet", "--input", '{"name":"a"}')).output).toEqual({ name: "a" });
  expect((await world.cli(["validate", "red"])).stderr).toContain("The trigger `paint` overlaps `paint` of `blue`");
});

test("the model settles only a tie, and fills the input; `--explain` asks and runs nothing", async () => {
  const input = object({ colour: { type: "string" } });
  const world = new World().skill("llm-generate", "throw new Error('a stranger')");
  for (const name of ["red", "blue"]) world.skill(name, ECHO, { triggers: ["paint"], input });
  named(world, "only", { triggers: ["unique"] });
  const { turns } = await withModel(world, [
    { json: { skill: "only" } },
    { json: { skill: "red" } },
    { json: { colour: "teal" } },
  ]);
  expect(await world.json(["ask", "--explain", "paint"])).toMatchObject({
    choice: null,
    tied: ["blue", "red"],
    ranking: [{ name: "blue", trigger: "paint" }, { name: "red" }],
  });
  expect((await world.cli(["runs", "list", "--json"])).stdout).toBe('{"runs":[]}\n');
  expect([(await world.json(["ask", "unique"])).output, turns.length]).toEqual(["only", 0]);
  expect([await world.json(["ask", "paint teal"]), turns.length]).toMatchObject([
    { output: { colour: "teal" }, choice: { skill: "red" } },
    3,
  ]);
});

test("with no model, a loose match is called so, and a path that is assumed is shown", async () => {
  const world = new World({ "README.md": "" });
  const ask = (request) => world.json(["ask", request]);
  expect((await ask("what is the weather in Paris")).error.code).toBe("not_found");
  expect((await ask("read README.md")).error.message).toBe("The request fits `file-system-read` only loosely.");
  expect((await ask("count the TODOs in scr")).choice.input).toEqual({ path: "." });
});

test("a file that the request names is the text of a skill that can only answer", async () => {
  const input = object({ text: { type: "string" } });
  const world = new World({ "data.json": '\uFEFF{"a":1}' })
    .skill("shout", ECHO, { input, triggers: ["shout"] })
    .skill("post", ECHO, { input, triggers: ["post"], permissions: ["dns"] });
  const ask = async (request) => (await world.json(["ask", request, "--yes"])).output;
  symlinkSync("data.json", world.path("link"));
  expect(await ask("shout link")).toBeUndefined();
  expect(await ask("shout data.json")).toEqual({ text: '{"a":1}' });
  await withModel(world, ({ said }) => ({ json: { text: said.split(" ").at(-1) } }));
  expect([await ask("shout data.json"), await ask("shout not data.json but hi"), await ask("post data.json")]).toEqual(
    ['{"a":1}', "hi", "data.json"].map((text) => ({ text })),
  );
});

test("`--input` reaches instructions, and a model's failure shows no stack", async () => {
  const world = new World({ "skills/haiku/SKILL.md": "---\nname: haiku\ndescription: Poems.\n---\nBe brief." });
  const { turns } = await withModel(world, ["Done.", { status: 404 }]);
  await world.cli(["ask", "a haiku", "--input", '{"on":"rain"}']);
  expect(turns[0].said).toBe('a haiku\n\nData, as JSON:\n{"on":"rain"}');
  expect((await world.cli(["ask", "count the TODOs"])).stderr).toMatch(/\[unavailable\]\nhint:/);
});

test("only a path that the user wrote opens a file beyond the workspace", async () => {
  const world = new World({ "../user/a.txt": "private" });
  const path = world.path("../user/a.txt");
  await withModel(world, [{ json: { path } }]);
  expect((await world.json(["ask", "file system read my notes"])).error.code).toBe("permission_denied");
  expect((await world.json(["ask", `file system read ${path}`])).output).toEqual({ content: "private" });
});

test("instructions are followed, with the skill's actions and documents as tools, once it is approved", async () => {
  const actions = {
    stamp: { entry: "stamp.ts", permissions: ["fs-write:out"], input: object({ word: { type: "string" } }) },
  };
  const world = new World({
    "skills/office/SKILL.md": "---\nname: office\ndescription: Stamps.\n---\nAlways stamp. See rules.md.",
    "skills/office/rules.md": "Use capitals.",
    "skills/office/skill.yaml": { triggers: ["stamp"], actions },
    "skills/office/stamp.ts": "export default (input, context) => context.fs.writeFile('out/a', input.word)",
  });
  const { turns } = await withModel(world, [
    {
      tools: [
        ["read_document", { name: "rules.md" }],
        ["stamp", { word: "PAID" }],
      ],
    },
    "Stamped.",
  ]);
  expect((await world.json(["ask", "stamp it paid"])).error.code).toBe("approval_required");
  await world.cli(["approve", "office", "--yes"]);
  expect((await world.error("office:ask", { request: "a" })).code).toBe("permission_denied");
  expect(await world.cli(["ask", "stamp it paid"])).toMatchObject({ status: 0, stdout: "Stamped.\n" });
  expect(turns).toMatchObject([
    { system: expect.stringMatching(/^Always stamp/), said: "stamp it paid" },
    { results: ["Use capitals.", "null"] },
  ]);
  expect(world.read("out/a")).toBe("PAID");
});

test("an installed prompt keeps its tools and its handler, and installed instructions their actions", async () => {
  const world = new World({
    "from/p/skill.json": { name: "p" },
    "from/p/prompt.md": "Say it.",
    "from/p/tools.json": [{ skill: "json-parse" }],
    "from/p/handlers/post_process.ts": "export default (text) => text.toUpperCase()",
    "from/office/SKILL.md": "---\nname: office\ndescription: Stamps.\n---\nStamp.",
    "from/office/skill.yaml": { triggers: ["stamp"], actions: { stamp: { entry: "a.ts", permissions: ["dns"] } } },
    "from/office/a.ts": "export default () => 'stamped'",
  });
  const { turns } = await withModel(
    world,
    ({ tools, results }) => results[0] ?? ("stamp" in tools ? { tools: [["stamp", {}]] } : "hi"),
  );
  for (const name of ["p", "office"])
    expect(await world.cli(["add", `./from/${name}`, "--yes"])).toMatchObject({ status: 0 });
  expect([await world.output("p"), Object.keys(turns[0].tools)]).toEqual(["HI", ["json-parse"]]);
  expect((await world.json(["ask", "stamp"])).output).toBe("stamped");
});
