import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, World } from "../../support/world.js";
import { adopted, kitOf } from "./adopted.js";

const parserWith = (...lines) =>
  ["import argparse", "p = argparse.ArgumentParser()", ...lines, "p.parse_args()"].join("\n");
const fieldsOf = (action) => Object.keys(action.input.properties);
const permissionsOf = ({ actions }) => Object.fromEntries(actions.map(({ name, permissions }) => [name, permissions]));

test("it says what it wrote and what it left out, changes nothing else, and the result is valid", async () => {
  const world = new World();
  cpSync(join(CHECKOUT, "test/authoring/adopt/toolbox"), world.path("toolbox"), { recursive: true });
  const before = world.tree();
  expect(await world.cli(["adopt", "toolbox"])).toEqual({
    status: 0,
    stdout: `Wrote toolbox/skill.yaml
  backup                fs-write
  convert               no permissions
  greet                 no permissions
  ledger-sum            no permissions
  ledger-export-as-csv  fs-read, fs-write
  measure               fs-read
  notes-add             fs-read, fs-write
  notes-show            fs-read
  ping                  env:TEAM, network
  report                no permissions
  resize                no permissions
  reverse               no permissions
  top_words             fs-read
  users-create-user     no permissions
  users-roles-grant     no permissions
Check the guesses in it, then try: skillcell run ./toolbox:backup --help
`,
    stderr: `Left out scripts/lib/say.sh: it is a library.
Left out scripts/lib/store.py: it is a library.
Left out scripts/report/layout.py: it is a library.
Left out tests/test_words.py: it is a test.
`,
  });
  expect(world.tree()).toEqual({ ...before, "toolbox/skill.yaml": expect.any(String) });
  expect(await world.cli(["validate", "--strict", "./toolbox"])).toMatchObject({ status: 0 });
});

test("each guess has its evidence beside it, and the script is not run", async () => {
  const { world, text } = await adopted({
    "a.py":
      'import os, requests, yaml\nopen("ran", "w")\nrequests.get(f"https://api.example.com/{os.environ[\'KEY\']}")',
  });
  expect(text.split("\n").flatMap((line) => (line.includes("# Guess") ? line.trim() : []))).toEqual([
    "protocol: text # Guess: nothing shows that it always prints one JSON value.",
    "- env:KEY # Guess: a.py:3 uses `os.environ`.",
    "- fs-write # Guess: a.py:2 uses `open`.",
    "- network:https://api.example.com # Guess: a.py:3 uses `requests.get`.",
  ]);
  expect(Object.keys(world.tree()).filter((name) => name.endsWith("ran"))).toEqual([]);
});

test.each(["skill.yaml", "skill.yml", "skills.yaml", "skill.json"])(
  "it never writes over or beside %s",
  async (name) => {
    const world = kitOf({ "a.py": "print(1)", [name]: "{ broken" });
    const before = world.tree();
    expect(await world.json(["adopt", "skills/kit"])).toMatchObject({ status: 2, error: { code: "conflict" } });
    expect(world.tree()).toEqual(before);
  },
);

test("a missing folder, one without `SKILL.md` and one without scripts are `not_found`", async () => {
  const world = kitOf({ "notes.md": "text" }).write({ "loose/a.py": "print(1)" });
  for (const folder of ["none", "loose", "skills/kit"])
    expect(await world.json(["adopt", folder])).toMatchObject({ status: 2, error: { code: "not_found" } });
});

test("a link out of the skill, another language and a name like a template are left out", async () => {
  const world = kitOf({ "a.py": "print(1)", "b.ps1": "dir", "{{ c }}.py": "print(1)" }).write({ "out.py": "print(1)" });
  symlinkSync(world.path("out.py"), world.path("skills/kit/d.py"));
  const { actions, skipped } = await world.json(["adopt", "skills/kit"]);
  expect([actions.length, skipped.map(({ path }) => path)]).toEqual([1, ["b.ps1", "d.py", "{{ c }}.py"]]);
});

test("scripts with one stem get distinct names", async () => {
  const { actions } = await adopted({ "a.py": "print(1)", "a.sh": "echo", "x/b.py": "print(1)", "y/b.py": "print(1)" });
  expect(Object.keys(actions)).toEqual(["a-py", "a-sh", "x-b", "y-b"]);
});

test("a parser that only a run could show gets `args`, and a comment says why", async () => {
  const { actions, text } = await adopted({
    "made.py": parserWith('for name in open("names"):', '    p.add_argument("--" + name)'),
    "broken.py": parserWith('p.add_argument("--a")', "def f(:", 'p.add_argument("--b")'),
  });
  expect([fieldsOf(actions.made), fieldsOf(actions.broken)]).toEqual([["args"], ["args"]]);
  expect(text).toContain("since made.py:4 makes a name at run time");
  expect(text).toContain("since broken.py:4 has syntax that could not be read");
});

test("less common syntax does not hide a declaration or change a text", async () => {
  const { actions } = await adopted({
    "a.py": parserWith(
      "def pause():\n    yield",
      "with (a if b else c(d())) as e:\n    pass",
      "with (a() as b, c() as d):\n    pass",
      "with a() as (b, c):\n    pass",
      'match a:\n    case int():\n        pass\n    case {"k": b}:\n        pass\n    case _: f({1: 2})',
      'p.add_argument("--rate", type=float, default=2., help="Up to 9. See (yield)")',
    ),
  });
  expect(actions.a.input.properties).toEqual({
    rate: { type: "number", default: 2, description: "Up to 9. See (yield)" },
  });
});

test("the skill's own folder, `/tmp` and a script's own variables need no permission", async () => {
  const { report } = await adopted({
    "own.py": 'from pathlib import Path\nprint((Path(__file__).parent / "a").read_text())\nopen("/tmp/a", "w")',
    "quiet.sh": '# curl is not used\nNAME=a\necho "$NAME $HOME" > /dev/null',
    "fetch.sh": 'curl -H "Key: $API_KEY" https://example.com/a > page.html',
    "save.py": "import typer\ndef main(out: typer.FileTextWrite):\n    out.write('a')\ntyper.run(main)",
  });
  expect(permissionsOf(report)).toEqual({
    own: [],
    quiet: [],
    fetch: ["env:API_KEY", "fs-write", "network:https://example.com"],
    save: ["fs-write"],
  });
});

test("the name of an import never becomes a dependency", async () => {
  const { actions } = await adopted({
    "a.py": "import table\nprint(1)",
    "table.py": `ROWS = "${"x".repeat(2_200_000)}"`,
    "b.py": "import src.models\nimport tdc\nfrom PIL import Image\nprint(1)",
  });
  expect(Object.keys(actions)).toEqual(["a", "b"]);
  expect([actions.a.dependencies, actions.b.dependencies]).toEqual([undefined, undefined]);
});

test("typer's `Annotated` form gives the same as its older one", async () => {
  const script = (formals) => `from typing import Annotated\nimport typer\ndef main(${formals}): pass\ntyper.run(main)`;
  const { actions } = await adopted({
    "new.py": script('a: Annotated[int, typer.Argument()], b: Annotated[float | None, typer.Option("--c", min=1)] = 2'),
    "old.py": script('a: int = typer.Argument(...), b: float = typer.Option(2, "--c", min=1)'),
  });
  expect(actions.new.command.slice(2)).toEqual(["--c={{ input.b }}", "--", "{{ input.a }}"]);
  expect(actions.new.input).toEqual(actions.old.input);
});
