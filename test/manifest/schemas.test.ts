import { expect, test } from "vitest";
import { World } from "../support/world.js";

const echo = (input, output?) => new World().skill("a", "return input", { input, output });

test("defaults are filled into a copy, and problems name their fields", async () => {
  const properties = {
    n: { type: "integer", default: 2 },
    list: { items: { format: "uri" } },
    mode: { enum: ["a", "b"] },
  };
  const world = echo({ type: "object", properties, required: ["mode"], additionalProperties: false });
  const input = Object.freeze({ mode: "a" });
  expect(await world.output("a", input)).toEqual({ mode: "a", n: 2 });
  const { code, details } = await world.error("a", { n: "2", list: ["not a url"], mdoe: "a" });
  expect([code, details.faults.map(({ field }) => field).sort()]).toEqual([
    "invalid_input",
    ["list[0]", "mdoe", "mode", "n"],
  ]);
});

test("output is checked, and never changed to fit", async () => {
  const world = echo(undefined, { properties: { n: { type: "integer", default: 1 } } });
  expect(await world.output("a", {})).toEqual({});
  expect(await world.error("a", { n: "1" })).toMatchObject({ code: "invalid_output", details: { field: "n" } });
});

test("each dialect is read by its own rules", async () => {
  const draft7 = echo({
    $schema: "http://json-schema.org/draft-07/schema#",
    items: [{ $ref: "#/definitions/s" }],
    definitions: { s: { type: "string" } },
  });
  for (const world of [draft7, echo({ prefixItems: [{ type: "string" }] })]) {
    expect(await world.output("a", ["a", 1])).toEqual(["a", 1]);
    expect((await world.error("a", [1])).code).toBe("invalid_input");
  }
});

test("a pattern that backtracks gets its true answer, and one beyond RE2 a time bound", async () => {
  const text = `${"a".repeat(60)}!`;
  const world = echo({
    properties: { plain: { pattern: "^(a+)+$" }, ahead: { pattern: "^(?=(a+)+$)" }, either: { pattern: "^(a+)+$|!$" } },
  });
  expect((await world.error("a", { plain: text })).message).toContain("must match pattern");
  expect(await world.output("a", { either: text, ahead: "aaa" })).toEqual({ either: text, ahead: "aaa" });
  expect((await world.error("a", { ahead: text })).message).toContain("takes too long");
});

test("a schema that refers to itself without end fails the call, and not the host", async () => {
  expect((await echo({ $defs: { a: { allOf: [{ $ref: "#/$defs/a" }] } }, $ref: "#/$defs/a" }).error("a")).code).toBe(
    "invalid_input",
  );
});

test("`engines.skillcell` binds, and `engines.node` only warns in a cell", async () => {
  const world = new World()
    .skill("new", "return 1", { engines: { skillcell: ">=99" } })
    .skill("node", "return 1", { engines: { node: ">=99" } });
  expect((await world.error("new")).code).toBe("incompatible");
  expect(await world.cli(["run", "node"])).toMatchObject({
    status: 0,
    stdout: "1\n",
    stderr: expect.stringContaining("asks for Node"),
  });
});

test("`validate` warns of each default that fails its own schema, on its line", async () => {
  const manifest = `entry: a.js
input:
  $defs: { small: { maximum: 3 } }
  properties:
    count: { type: integer, default: "2" }
    a/b c: { $ref: "#/$defs/small", default: 4 }
    default: { const: { default: 1, type: string } }
    filled: { default: {}, required: [n], properties: { n: { type: integer, default: 1 } } }
actions:
  b:
    inputSchema:
      items: { anyOf: [{ enum: [x], default: y }] }
`;
  const world = new World({ "skills/a/skill.yaml": manifest, "skills/a/a.js": "export default () => 1" });
  const { status, warnings } = await world.json(["validate", "a"]);
  expect([status, warnings.map(({ line, message }) => `${line} ${message}`)]).toEqual([
    0,
    [
      "5 The default of `input.properties.count` does not fit its own schema: the value must be integer.",
      "6 The default of `input.properties.a/b c` does not fit its own schema: the value must be <= 3.",
      '12 The default of `inputSchema.items.anyOf.0` does not fit its own schema: the value must be one of "x".',
    ],
  ]);
});
