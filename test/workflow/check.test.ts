import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createHost } from "../../src/api/host.js";
import { checkWorkflowText } from "../../src/resolution/workflow-check.js";
import { CHECKOUT, World } from "../support/world.js";

const closed = (properties, required = []) => ({ type: "object", properties, required, additionalProperties: false });
const [text, count] = [{ type: "string" }, { type: "integer" }];

function library() {
  return new World()
    .skill("page", "await context.fs.writeFile('ran', ''); return { body: '', status: 1, links: [] }", {
      version: "1.2.0",
      permissions: ["fs-write"],
      input: closed({ url: text, depth: count, mode: { enum: ["fast", "full"] } }, ["url"]),
      output: closed({
        body: text,
        status: count,
        size: text,
        links: { type: "array", items: closed({ href: text }) },
      }),
    })
    .skill("loose", "return input", {
      output: { anyOf: [closed({ a: text }), closed({ b: { type: ["number", "null"] } })] },
    })
    .skill("any", "return input");
}

async function check(steps, world = library()) {
  const host = createHost({ workspace: world.workspace, home: world.home }, false);
  onTestFinished(() => host.close());
  return checkWorkflowText(
    await host.setup(),
    `steps:\n  - { name: first, skill: page, input: { url: a } }\n${steps}\n`,
  );
}

test.for([
  ["  - skill: pgae", "no skill named `pgae`", "`page`"],
  ["  - { skill: page@^2, input: { url: a } }", "in the range `^2`", "1.2.0"],
  ["  - { skill: 'page:more' }", "no action `more`", ""],
  ["  - skill: page", "needs `url`", ""],
  ["  - { skill: page, input: { url: a, dpeth: 1 } }", "no field `dpeth`", "`depth`"],
  ["  - { skill: page, input: { url: a, mode: slow } }", "cannot be `slow`", "`fast`"],
  ["  - { skill: page, input: { url: '{{ steps.frist.output.body }}' } }", "no step `frist`", "`first`"],
  ["  - { skill: page, input: { url: '{{ steps.first.output.bdoy }}' } }", "no field `bdoy`", "`body`"],
  ["  - { skill: page, input: { url: '{{ steps.first.output.status }}' } }", "must be text", ""],
  ["  - { skill: page, input: { url: a, depth: '{{ steps.first.output.size }}' } }", "must be a whole number", ""],
  ["  - { skill: any, each: steps.first.output.links, input: '{{ item.herf }}' }", "no field `herf`", "`href`"],
  ["  - { skill: any, each: steps.first.output.body }", "must be a list", ""],
  ["  - { skill: any, input: '{{ item }}' }", "`item` names nothing", "`each`"],
  ["  - { skill: any, input: '{{ steps.any.output }}' }", "has not ended", ""],
  ["  - { skill: any, when: steps.first.output.body }", "must be a boolean", ""],
  ["  - { skill: any, when: input.a | upcase }", "must be a boolean", ""],
  ["  - { skill: any, when: '{{ \"false\" }}' }", "must be a boolean", ""],
  ["  - skill: any\n    input:\n      url: {{ input.url }}", "starts a mapping", "quotes", 5],
  ["  - { skill: any, when: '{{ input.n }} > 0' }", "mixes text", ""],
  ["  - { skill: any, when: input.a and input.b or input.c }", "mixes `and` with `or`", "parentheses"],
  ["  - { skill: any, input: '{{ input.a | upcaes }}' }", "no filter", "`upcase`"],
  ["  - { skill: any, input: { url: {{ input.url }} } }", "starts a mapping", "quotes"],
  ["  - { skill: any, retyr: 3 }", "not a known key", "`retry`"],
  ["  - { skill: any, name: first }", "another step has that name", ""],
  ["  - { skill: '{{ input.skill }}' }", "cannot be a template", ""],
  ["  - { skill: any, undo: { skill: page } }", "needs `url`", ""],
  ["  - skill: any\n    input: {{ input.url }}/path", "not valid YAML", "holds `{{` in quotes", 4],
  ["  - { skill: any, input: { url: https://x/{{ input.id }} } }", "not valid YAML", "holds `{{` in quotes"],
  ['  - { skill: any, input: "{{ input.a | append: "b" }}" }', "not valid YAML", "other kind of quotes"],
  ["  - { skill: any, when: ! input.quiet }", "`!` is read as a tag", "`not`"],
  ["  - { skill: any, when: !input.a and input.b }", "`!input.a` is read as a tag", "`not`"],
  ["  - { skill: any, when: input.a && input.b }", "Cannot read", "`and`, `or` and `not`"],
  ["  - { skill: any, when: input.a = 1 }", "Cannot read", "`==`"],
  ["  - { skill: any, when: 1 < input.n < 5 }", "chains two comparisons", "and"],
  ["  - { skill: any, when: input.a | downcase == 'b' }", "Cannot read", "parentheses"],
  ["  - { skill: any, when: steps.first.output.links.length > 0 }", "no field `length`", "`.size`"],
  ["  - { skill: any, input: '{{ input.n + 1 }}' }", "Cannot read", "`| plus: 1`"],
  ["  - { skill: any, input: '{{ \"a }} {{ input.b }}' }", "a quote is not closed", ""],
  ["  - { skill: any, name: a.b }\nresult: '{{ steps.a.b.output }}'", "no step `a`", 'steps["a.b"]', 4],
  ["result: '{{ $.title }}'", "no earlier step names", ""],
])("refuses %s", async ([steps, message, hint, line = 3]) => {
  const { errors } = await check(steps);
  expect(errors).toMatchObject([{ line, message: expect.stringContaining(message) }]);
  expect(errors[0].hint ?? "").toContain(hint);
});

test.for([
  "  - { skill: any }\n  - { skill: page, input: { url: '{{ steps.any.output.a.b[0] }}' } }",
  "  - { skill: any }\n  - { skill: page, input: '{{ steps.any.output }}' }",
  "  - { skill: loose }\n  - { skill: page, input: { url: '{{ steps.loose.output.a }}', depth: '{{ steps.loose.output.b }}' } }",
  "  - { skill: page, input: { url: 'at {{ steps.first.output.status }}', depth: '{{ steps.first.output.links.size }}' } }",
  "  - { skill: page, input: { url: '{{ steps.first.output.size }}' }, fallback: [{ value: { other: 1 } }] }\nresult: '{{ steps.page.output.other }}'",
  "  - { skill: page, input: { url: '{{ steps.first.output.links.0.href }}' }, each: 'input.all | default: []' }",
  "  - { skill: any, when: '(input.a > 1) == input.b' }",
  "  - { skill: any, when: '(input.a and input.b) or not input.c' }",
  "  - { skill: any, when: '{{ steps.first.output.links | len > 0 }}' }",
])("accepts %s", async (steps) => {
  expect(await check(steps)).toMatchObject({ errors: [], warnings: [] });
});

test.for([
  ["output: { body: '{{ steps.first.output.body }}' }", "`output` is a schema"],
  ["  - { skill: any, input: { '{{ input.key }}': 1 } }", "is no template"],
  ["timezone: Mars/Olympus", "is not a time zone"],
  ["timezone: CST", "is an abbreviation"],
])("warns of %s", async ([more, message]) => {
  expect(await check(more)).toMatchObject({
    errors: [],
    warnings: [{ line: 3, message: expect.stringContaining(message) }],
  });
});

test("a megabyte of braces that never close is refused in one pass", async () => {
  const { errors } = await check(`result: '${"{".repeat(1_000_000)}'`);
  expect(errors).toMatchObject([{ message: "A `{{` is not closed." }]);
});

test("a text's steps cannot have files read from outside the workspace", async () => {
  const world = library().write({ "../private/notes.yaml": "password: [hunter2" });
  expect((await check("  - skill: ../private/notes.yaml", world)).errors).toEqual([]);
  expect((await check("  - skill: ./missing.yaml", world)).errors).toMatchObject([{ line: 3 }]);
});

test("`validate` and `run` name the file and line of a problem, in a called workflow too, and nothing runs", async () => {
  const world = library().write({
    "a.yaml": "\ufeffsteps:\r\n  - { skill: page, input: { url: a } }\r\n  - skill: ./b.yaml\r\n",
    "b.yaml": "steps:\n\n\n  - skill: ./a.yaml\n",
  });
  const problems = [{ path: world.path("b.yaml"), line: 4, message: "This step makes a cycle: `a` → `b` → `a`." }];
  expect(await world.json(["validate", "./a.yaml"])).toMatchObject({ status: 2, problems });
  expect(await world.error("./a.yaml", {}, { yes: true })).toMatchObject({
    code: "invalid_manifest",
    details: { problems },
  });
  expect(world.tree()).not.toHaveProperty("ran");
});

test("a passed check is made again when a step's skill changes", async () => {
  const world = library().write({ "a.yaml": { steps: [{ skill: "any", input: { a: 1 } }] } });
  await expect.poll(() => world.output("./a.yaml")).toEqual({ a: 1 });
  world.skill("any", "return input", { input: closed({ b: count }) });
  expect((await world.error("./a.yaml")).code).toBe("invalid_manifest");
});

test("the guide's workflow passes, and its misspelling is found", async () => {
  const guide = readFileSync(join(CHECKOUT, "docs/workflows.md"), "utf8");
  const [yaml, shown] = ["yaml", "console"].map((kind) => guide.split(`\`\`\`${kind}\n`)[2].split("```")[0]);
  const world = new World({ "links.yaml": yaml });
  expect(await world.cli(["validate", "--strict", "./links.yaml"])).toMatchObject({ status: 0, stderr: "" });
  const { stdout, stderr } = await world
    .write({ "links.yaml": yaml.replace(".body", ".bdoy") })
    .cli(["validate", "./links.yaml"]);
  expect(stdout + stderr.replace(world.workspace, "/home/me/project")).toBe(shown.slice(shown.indexOf("\n") + 1));
});
