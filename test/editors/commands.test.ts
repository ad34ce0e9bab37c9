import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { createHost } from "../../src/api/host.js";
import { suggestAt } from "../../src/authoring/suggest/suggest.js";
import { World } from "../support/world.js";

vi.mock("../../src/disk/installation.js", async (original) => ({
  ...(await original()),
  builtFile: (name) => fileURLToPath(new URL(`../../dist/${name}`, import.meta.url)),
}));

const GREET = {
  description: "Greets.",
  input: {
    type: "object",
    properties: {
      who: { type: "string", description: "A name." },
      tone: { enum: ["warm", "true"] },
      größe: { type: "integer" },
      style: { $ref: "#/$defs/style" },
    },
    required: ["who"],
    additionalProperties: false,
    $defs: { style: { type: "object", properties: { bold: { type: "boolean" } }, required: ["bold"] } },
  },
  output: { type: "object", properties: { greeting: { type: "string" } } },
};
const greeter = () => new World().skill("greet", "return { greeting: input.who }", GREET);

/** `|` marks the cursor. */
function placeIn(marked) {
  const lines = marked.slice(0, marked.indexOf("|")).replace("\ufeff", "").split("\n");
  return { text: marked.replace("|", ""), line: lines.length, column: lines.at(-1).length + 1 };
}

test("`suggest` gives keys, values, skills and names, in a text that does not yet parse", async () => {
  const world = greeter().skill("pdf", "return 1", { entry: undefined, actions: { merge: { entry: "execute.ts" } } });
  const step = "steps:\n  - skill: greet\n";
  const fields = ["who: ", "tone: ", "größe: ", "style: "];
  const cases = [
    [`${step}    input:\n      |`, fields],
    [`${step}    input:\n      who: a\n      gr|\n    timeout: 1s\n`.replaceAll("\n", "\r\n"), fields.slice(1)],
    [`${step}    input: { who: "😀", | }`, fields.slice(1)],
    [`${step}    input: { who: a, gro\u0308| }`, fields.slice(1)],
    [`${step}    input: { who: a, t|: warm }`, ["tone", "größe", "style"]],
    [`${step}    input:\n      tone: |`, ["warm", '"true"']],
    [`${step}    input:\n      style: { bold: | }`, ["true", "false"]],
    ["steps:\n  - input:\n      |\n    skill: ./skills/greet", fields],
    [
      "steps:\n  - parallel:\n      - skill: x\n        fallback:\n          - skill: greet@*\n            input: {|}",
      fields,
    ],
    [
      "actions:\n  a:\n    steps:\n      - skill: x\n        undo:\n          skill: greet\n          input: {|}",
      fields,
    ],
    ["steps:\n  - skill: nothing\n    input:\n      |", []],
    ["steps:\n  - skill: pdf:m|", ["merge"]],
    [`${step}  - skill: x\n    input: { a: "{{ steps.| }}" }\n  - skill: later`, ["greet"]],
    [`${step}result: "{{ steps.greet.output.g| }}"`, ["greeting"]],
    [`input: { properties: { url: {} } }\n${step}    when: input.|`, ["url"]],
    [`${step}    each: "{{ a }}"\n    input: { who: "Hello {{ | }}" }`, ["input", "steps", "os", "item"]],
    ["isolation: |", ["cell", "jail", "gvisor"]],
    ["input:\n  properties:\n    a: { format: | }", ["path", "uri", "email", "date", "date-time"]],
    ["name: a # is|", []],
    ['{ "steps": [{ "skill": "greet", "input": { "who": "a", "|" } }] }', ["tone", "größe", "style"], "skill.json"],
    ['{\n  "isolation": |\n}', ['"cell"', '"jail"', '"gvisor"'], "skill.json"],
  ];
  const host = createHost({ workspace: world.workspace, home: world.home }, false);
  onTestFinished(() => host.close());
  const { catalog } = await host.setup();
  async function texts(marked, file = "flow.yaml") {
    const { text, line, column } = placeIn(marked);
    return (await suggestAt(catalog, world.path(file), text, line, column)).suggestions.map((each) => each.text);
  }
  for (const [marked, wanted, file] of cases) expect.soft(await texts(marked, file), String(marked)).toEqual(wanted);
  const some = [
    ["|", "entry: "],
    ["name: a\npermi|\nentry: a.ts", "permissions: "],
    ["permissions:\n  - |", "fs-read"],
    ["permissions: [llm, fs-|]", "fs-write"],
    ["steps:\n  - |", "skill: "],
    ["steps:\n  - skill: |", "pdf:merge"],
    [`${step}    retry:\n      |`, "attempts: "],
  ];
  for (const [marked, wanted] of some) expect.soft(await texts(marked), marked).toContain(wanted);
  const { text, line, column } = placeIn(`\ufeff${step}    input: { w|ho }\n`.replaceAll("\n", "\r\n"));
  expect(await world.json(["suggest", "flow.yaml", `${line}:${column}`], { stdin: text })).toMatchObject({
    from: 14,
    to: 17,
    suggestions: [{ label: "who", kind: "key", type: "string", required: true, description: "A name." }, {}, {}, {}],
  });
  await expect(suggestAt(catalog, "a.yaml", "a: b", 1, 9)).rejects.toMatchObject({ code: "usage" });
  for (const place of ["0:1", "2:1"])
    expect((await world.json(["suggest", "a.yaml", place], { stdin: "a: b" })).error.code).toBe("usage");
});

test("`validate --stdin` checks a text in its file's place, and writes nothing", async () => {
  const world = greeter().write({ "skills/greet/SKILL.md": "---\nname: hello\ndescription: Greets.\n---\n" });
  const before = world.tree();
  const check = (file, stdin) => world.json(["validate", "--stdin", file], { stdin });
  const flow = "\ufeffsteps:\r\n  - skill: ./skills/greet\r\n    input:\r\n      who: a\r\n      tnoe: warm\r\n";
  expect(await check("my flow é.yaml", flow)).toMatchObject({
    status: 2,
    problems: [{ path: world.path("my flow é.yaml"), line: 5, hint: expect.stringContaining("`tone`") }],
  });
  expect(await check("skills/greet/skill.yaml", "entry: execute.ts")).toMatchObject({
    status: 0,
    skills: [{ name: "hello", ok: true }],
  });
  expect((await check("skills/greet/skill.yaml", "entry: execute.ts\nlimits: { cpu: 5 }")).problems).toMatchObject([
    { line: 2 },
  ]);
  expect((await check("skills/new/skill.yaml", "steps: [{ skill: count-todos }]")).status).toBe(0);
  expect((await check("manifest.json", '{"start_url": "/"}')).error.code).toBe("not_found");
  expect((await check("a.yaml", "#".repeat(2 ** 20 + 1))).error.message).toContain("1MB");
  expect(world.tree()).toEqual(before);
});

test("`status --watch` follows installs, approvals and trust, and ends with its input", async () => {
  const world = new World()
    .skill("net", "return 1", { permissions: ["dns"] })
    .skill("added", "return 1", {}, "../source");
  const { child, seen, done } = world.start(["status", "--watch", "--json"]);
  const last = () => JSON.parse(seen.stdout.split("\n").at(-2) ?? '{"skills": []}');
  const shows = (name, status) =>
    expect.poll(() => last().skills.find((each) => each.name === name)?.status, { timeout: 15_000 }).toBe(status);
  try {
    await shows("net", "needs approval");
    await world.cli(["approve", "net"]);
    await shows("net", "ready");
    await world.cli(["add", "../source/added", "-g", "--yes"]);
    await shows("added", "ready");
    world.write({ "../user/.agents/skills/added/execute.ts": "export default () => 2" });
    await shows("added", "untrusted");
    world.config({ policy: { requireSignature: true } });
    await shows("net", "untrusted");
    await shows("count-todos", "ready");
  } finally {
    child.stdin.end();
  }
  expect((await done).status).toBe(0);
});

test("`run --park` leaves a call for a person, and `runs show` says what they would confirm", async () => {
  const world = new World().skill("ask", "return input.who", { confirm: true, input: GREET.input });
  expect((await world.json(["run", "ask", "--help"])).fields[0]).toMatchObject({
    name: "who",
    types: ["string"],
    required: true,
  });
  const { error, run } = await world.json(["run", "--park", "ask", "--who", "Ada"]);
  expect(error).toMatchObject({ code: "confirmation_required", details: { runId: run.id } });
  expect((await world.json(["runs", "show", run.id])).parked).toMatchObject({ skill: "ask", input: { who: "Ada" } });
  expect((await world.json(["runs", "confirm", run.id, "--yes"])).output).toBe("Ada");
});
