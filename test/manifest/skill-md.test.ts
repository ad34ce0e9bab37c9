import { expect, test } from "vitest";
import { World } from "../support/world.js";

async function load(text, file = "SKILL.md") {
  const world = new World({ [`skills/notes/${file}`]: text });
  const { skills, warnings, problems } = await (await world.runtime()).list();
  return { world, skill: skills.find(({ scope }) => scope === "workspace"), warnings, problems };
}

const CLEAN = "---\nname: notes\ndescription: Take notes.\n---\n\n# Notes\n\n---\n\nMore.\n";

test.for([
  ["clean", CLEAN, "SKILL.md"],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n"), "SKILL.md"],
  ["CR", CLEAN.replaceAll("\n", "\r"), "SKILL.md"],
  ["a byte-order mark", `\uFEFF${CLEAN}`, "SKILL.md"],
  ["blank lines first", `\n \n${CLEAN}`, "SKILL.md"],
  ["a lower-case file name", CLEAN, "skill.md"],
])("%s loads and runs the same", async ([, text, file]) => {
  const { world, skill, warnings } = await load(text, file);
  world.write({ "skills/notes/scripts/a.py": "" });
  expect([skill, warnings]).toMatchObject([
    { name: "notes", description: "Take notes.", kind: "instructions", version: "0.0.0" },
    [],
  ]);
  const { files, ...rest } = await world.output("notes");
  expect(rest).toEqual({ text: "# Notes\n\n---\n\nMore.\n", folder: world.path("skills/notes") });
  expect(new Set(files)).toEqual(new Set([file, "scripts/a.py"]));
});

test.for([
  ["Use when: it's asked", "Use when: it's asked", 1],
  ["Use it\n  when: asked", "Use it when: asked", 1],
  ["[beta] Does things", "[beta] Does things", 1],
  [">\n  One\n  two", "One two", 0],
  ["|\n  One\n  ---\n  two", "One\n---\ntwo", 0],
  ["One\n  two", "One two", 0],
  ['"a --- b: c"', "a --- b: c", 0],
])("the description %j is read whole", async ([written, description, warned]) => {
  const { skill, warnings } = await load(`---\nname: notes\ndescription: ${written}\nlicense: MIT\n---\n`);
  expect([skill.description, warnings.length]).toEqual([description, warned]);
});

test.for(["Read Bash(git add:*) Grep", "Read, Bash(git add:*),Grep", "[Read, 'Bash(git add:*)', Grep]"])(
  "allowed-tools: %s",
  async (written) => {
    const { world } = await load(`---\nname: notes\ndescription: x\nallowed-tools: ${written}\n---\n`);
    expect((await world.json(["info", "notes"])).allowedTools).toEqual(["Read", "Bash(git add:*)", "Grep"]);
  },
);

test.for(["---\ndescription: x\n---\n", "---\nname: a/b\n---\n", "---\nname: [a]\n---\n", "# No front matter"])(
  "%j loads under its folder's name",
  async (text) => {
    const { skill, warnings } = await load(text);
    expect([skill.name, warnings[0].message]).toEqual(["notes", expect.stringContaining("loads as `notes`")]);
  },
);

test("front matter sets no kind and no permission", async () => {
  const { world, warnings } = await load("---\nname: notes\nentry: a.js\npermissions: [network]\n---\n");
  expect(warnings.map(({ line }) => line)).toEqual([3, 4]);
  expect(await world.json(["info", "notes"])).toMatchObject({ kind: "instructions", permissions: [] });
});

test("a manifest inherits the name and the description", async () => {
  const { world } = await load(CLEAN.replace("name: notes", "name: 2048"));
  world.write({ "skills/notes/skill.yml": "\uFEFFentry: a.js\r\n", "skills/notes/a.js": "export default () => 1" });
  expect(await world.json(["info", "2048"])).toMatchObject({ name: "2048", kind: "js", description: "Take notes." });
});

test.for([
  [Buffer.from(`\uFEFF${CLEAN}`, "utf16le"), "not UTF-8"],
  [Buffer.from("---\nname: caf\xe9\n---", "latin1"), "not UTF-8"],
  [CLEAN + "x".repeat(1024 * 1024), "larger than 1MB"],
  ["---\nname: notes\n", "never closed"],
])("a file that cannot be read says why (%#)", async ([text, reason]) => {
  const { skill, problems } = await load(text);
  expect([skill, problems[0].message]).toEqual([undefined, expect.stringContaining(reason)]);
});

test("`validate --strict` holds the specification, and counts characters", async () => {
  const name = "好".repeat(64);
  const world = new World({
    [`skills/${name}/SKILL.md`]: `---\nname: ${name}\ndescription: ${"😀".repeat(1024)}\n---\n`,
    "skills/loose/SKILL.md": `---\nname: Not_Loose\ndescription: ${"x".repeat(1025)}\nversion: 1\nmetadata: {tags: [a]}\n---\n`,
  });
  expect((await world.json(["validate"])).status).toBe(0);
  expect((await world.json(["validate", name, "--strict"])).status).toBe(0);
  const { status, problems } = await world.json(["validate", "./skills/loose", "--strict"]);
  expect([status, problems.map(({ line }) => line)]).toEqual([2, [4, 3, 2, 2, 5]]);
});
