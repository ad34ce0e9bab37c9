import { describe, expect, test } from "vitest";
import { toolName } from "../../src/catalog/tool.js";
import { withOwnNames } from "../../src/contract/field-names.js";
import { advertiseInput } from "../../src/contract/object-schema.js";
import { checkSpecification } from "../../src/manifest/agent-skills.js";
import { readFrontMatter } from "../../src/manifest/front-matter.js";
import { fillPlaceholders } from "../../src/manifest/placeholders.js";
import { notes } from "../install/support.js";
import { World } from "../support/world.js";

const skillMd = (name, keys, body = "") => `---\nname: ${name}\ndescription: x\n${keys}\n---\n${body}`;

function read(keys) {
  const findings = { errors: [], warnings: [] };
  const front = readFrontMatter("SKILL.md", skillMd("a", keys), findings);
  checkSpecification(front, "a");
  return { ...front, ...findings };
}

describe("front matter", () => {
  test.each([
    ["disable-model-invocation: true", "user", 0],
    ['disable-model-invocation: "True"', "user", 0],
    ["disable-model-invocation: no", undefined, 0],
    ["disable-model-invocation: sometimes", "user", 1],
    ["disable_model_invocation: true", "user", 2],
    ["user-invocable: false", "model", 0],
    ["context: fork\nagent: Explore\nmodel: opus\nwhen_to_use: Always\npaths: src\neffort: high", undefined, 0],
  ])("%j is started by %s", (keys, invokedBy, warnings) => {
    expect(read(keys)).toMatchObject({ invokedBy, errors: [], warnings: { length: warnings } });
  });

  test.each(["[issue]", "[file] [format]", "<a> [--b]", "[mode: fast|slow]"])(
    "the hint %s is read as written",
    (hint) => {
      expect(read(`argument-hint: ${hint}`)).toMatchObject({ arguments: { hint }, errors: [], warnings: [] });
    },
  );
});

// biome-ignore-start lint/suspicious/noTemplateCurlyInString: These are an agent's placeholders.
test.each([
  ["Fix $ARGUMENTS.", "12 $& {baseDir}", [], "Fix 12 $& {baseDir}."],
  ["Fix $ARGUMENTS.", "", [], "Fix ."],
  ["$1 $ARGUMENTS[0] $2 $1.50 \\$0 $HOME", `"a b" it's`, [], "it's a b $2 $1.50 $0 $HOME"],
  ["$from to $to, $other", "a", ["from", "to"], "a to , $other"],
  ['case "$1" in', "a b", undefined, 'case "$1" in\n\nARGUMENTS: a b\n'],
  ["${CLAUDE_SKILL_DIR}/a {baseDir}/b ${CLAUDE_PROJECT_DIR} ${SKILL_DIR}", "", undefined, "/s/a /s/b /w ${SKILL_DIR}"],
])("%j with %j is filled in", (text, typed, names, filled) => {
  expect(fillPlaceholders(text, { folder: "/s", workspace: "/w", typed, names })).toBe(filled);
});
// biome-ignore-end lint/suspicious/noTemplateCurlyInString: See above.

describe("names that providers accept", () => {
  const field = { type: "string" };
  const long = "x".repeat(70);
  const properties = {
    "Start<": field,
    "Start>": field,
    "tag[]": field,
    $top: field,
    top: field,
    名前: field,
    [long]: field,
  };
  const schema = { type: "object", properties, required: ["$top"], additionalProperties: false };

  test("each field gets a legal name of its own, which maps back", () => {
    const shown = advertiseInput(schema).schema;
    const names = Object.keys(shown.properties);
    expect(names).toEqual(["Start_lt", "Start_gt", "tag", "top_2", "top", "field", "x".repeat(58)]);
    expect(shown.required).toEqual(["top_2"]);
    expect(withOwnNames(schema, shown.properties)).toMatchObject(properties);
  });

  test("a schema that refers to itself keeps the own names below the top", () => {
    const { schema: shown } = advertiseInput({ type: "object", properties: { $not: { $ref: "#" } } });
    expect(shown.properties.not.$ref).toBe("#/$defs/_input");
    expect(shown.$defs._input.properties).toEqual({ $not: { $ref: "#/$defs/_input" } });
  });

  test("a tool's name starts with a letter or `_`", () => {
    expect(["2048", "3d:render", "a1"].map(toolName)).toEqual(["_2048", "_3d__render", "a1"]);
    expect(toolName("3 d")).toMatch(/^_3_d___[0-9a-f]{12}$/);
  });
});

test("over MCP, a skill for people is a prompt with its arguments, and a tool takes its fields' aliases", async () => {
  const keys = "disable-model-invocation: true\nargument-hint: [target]";
  const world = new World({
    "skills/deploy/SKILL.md": skillMd("deploy", keys, "Ship $ARGUMENTS with {baseDir}/go. !`touch ran`"),
    "skills/style/SKILL.md": skillMd("style", "user-invocable: false"),
  }).skill("query", "return input", { input: { type: "object", properties: { $top: { type: "integer" } } } });
  const { child, seen, done } = world.start(["mcp"]);
  const clientInfo = { name: "test", version: "1" };
  const requests = [
    ["initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo }],
    ["tools/list"],
    ["prompts/list"],
    ["resources/list"],
    ["prompts/get", { name: "deploy", arguments: { arguments: "prod" } }],
    ["tools/call", { name: "deploy" }],
    ["tools/call", { name: "run", arguments: { name: "deploy" } }],
    ["tools/call", { name: "query", arguments: { top: 3 } }],
  ];
  for (const [id, [method, params]] of requests.entries())
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
  const answers = () =>
    seen.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter(({ id }) => id >= 0);
  await expect.poll(() => answers().length, { timeout: 50_000 }).toBe(requests.length);
  child.stdin.end();
  await done;
  const [, { tools }, { prompts }, { resources }, { messages }, direct, found, query] = answers()
    .sort((a, b) => a.id - b.id)
    .map(({ result }) => result);
  const own = (items) => items.map(({ name }) => name).filter((name) => /^(?:deploy|style)$/.test(name));
  expect([own(tools), own(prompts), own(resources)]).toEqual([["style"], ["deploy"], ["style"]]);
  expect(prompts[0].arguments).toMatchObject([{ name: "arguments", description: expect.stringContaining("[target]") }]);
  expect(messages[0].content.text).toBe(`Ship prod with ${world.path("skills/deploy")}/go. !\`touch ran\``);
  expect(world.tree().ran).toBeUndefined();
  for (const { content } of [direct, found]) expect(content[0].text).toMatch(/^permission_denied/);
  expect(query.structuredContent).toEqual({ $top: 3 });
  expect(own(await (await world.runtime()).tools())).toEqual(["style"]);
  expect(own((await world.json(["ask", "deploy style", "--explain"])).ranking)).toEqual(["style"]);
});

test("skills are found in each folder that `add` links into, and words after the name are its arguments", async () => {
  const world = new World({
    "../claude/skills/a/SKILL.md": notes("a", "$1, then $ARGUMENTS"),
    "../user/.codeium/windsurf/skills/b/SKILL.md": notes("b"),
    ".roo/skills/c/SKILL.md": notes("c"),
  });
  const env = { CLAUDE_CONFIG_DIR: world.path("../claude") };
  const [{ skills }, { output }] = await Promise.all([
    world.json(["list"], { env }),
    world.json(["run", "a", "x", "y z"], { env }),
  ]);
  const found = skills.flatMap(({ name, scope }) => (scope === "bundled" ? [] : `${scope} ${name}`));
  expect([found.sort(), output.text]).toEqual([["user a", "user b", "workspace c"], 'y z, then x "y z"\n']);
});
