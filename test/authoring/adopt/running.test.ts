/** @module-tag real */
import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { needs } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { CHECKOUT, World } from "../../support/world.js";
import { adopted } from "./adopted.js";

const YES = { yes: true };

/** The scripts of `toolbox/`, adopted. Nothing is edited afterwards. */
async function toolbox(context, program = "python3") {
  for (const each of ["bwrap", program]) needs(context, each);
  const world = new World({ "a.txt": "The cat and the dog\nand THE end\n" });
  cpSync(join(CHECKOUT, "test/authoring/adopt/toolbox"), world.path("skills/toolbox"), { recursive: true });
  expect(await world.cli(["adopt", "skills/toolbox"])).toMatchObject({ status: 0 });
  return { world, run: (action, input, more = {}) => world.output(`toolbox:${action}`, input, { ...YES, ...more }) };
}

function setVariables(variables) {
  for (const [name, value] of Object.entries<string>(variables)) vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
  });
}

/** Declares click and typer, and lets pip install from one folder of wheels, and from nowhere else. */
function offerWheels(context, world) {
  if (spawnSync("/usr/bin/python3", ["-c", "import click, typer"]).status !== 0)
    context.skip("needs `python3-click` and `python3-typer`");
  expect(spawnSync("/usr/bin/python3", [join(CHECKOUT, "test/authoring/adopt/wheels.py"), world.user]).status).toBe(0);
  // Exact versions, or another click in the active environment would be used with this typer.
  const wheels = readdirSync(world.user).filter((name) => name.endsWith(".whl"));
  const exact = wheels.map((name) => name.split("-").slice(0, 2).join("=="));
  writeFileSync(world.path("skills/toolbox/requirements.txt"), exact.join("\n"));
  setVariables({ PIP_NO_INDEX: "1", PIP_FIND_LINKS: world.user, PIP_CONFIG_FILE: "/dev/null" });
}

test("argparse: lists, a `dest`, a default, and JSON out", async (context) => {
  const { world, run } = await toolbox(context);
  expect(await run("top_words", { files: ["a.txt"] })).toEqual({ the: 3, and: 2 });
  const input = { files: ["a.txt", "a.txt"], max_words: 1, skipped: ["and", "-x"], fold: false };
  expect(await run("top_words", input)).toEqual({ The: 2 });
  expect((await world.json(["run", "toolbox:top_words", "a.txt", "--max_words", "1"])).output).toEqual({ the: 3 });
  for (const wrong of [{}, { files: [] }, { files: ["a.txt"], max_words: "many" }])
    expect((await world.error("toolbox:top_words", wrong)).code).toBe("invalid_input");
});

test("argparse: groups, constants, counts, and flags made in a loop", async (context) => {
  const { run } = await toolbox(context);
  const plain = { label: null, size: null, scale: 1, unit: "px", align: null, crop: true, verbose: 0 };
  expect(await run("resize", {})).toEqual(plain);
  const full = {
    label: "--odd {{ x }}",
    size: [3, -4],
    scale: -0.5,
    unit: "pt",
    align: "right",
    crop: false,
    verbose: 2,
  };
  expect(await run("resize", full)).toEqual(full);
});

test("argparse: subcommands with a parent parser and a sibling module", async (context) => {
  const { run } = await toolbox(context);
  for (const words of [["one"], ["two", "-2"]]) expect(await run("notes-add", { words })).toBe("added\n");
  expect(await run("notes-show", {})).toBe("one|two -2\n");
  expect(await run("notes-show", { last: 1 })).toBe("two -2\n");
});

test("argparse in a class, in a package with relative imports", async (context) => {
  const { run } = await toolbox(context);
  expect(await run("report", { title: "Sum" })).toBe("Sum\n---\n");
  expect(await run("report", { title: "Sum", rule: "=" })).toBe("Sum\n===\n");
});

test("click, installed from `requirements.txt`: a command, and nested groups", async (context) => {
  const { world, run } = await toolbox(context);
  offerWheels(context, world);
  expect(await run("greet", { names: ["Ada"] })).toBe("hello Ada\n");
  const input = { names: ["Zoë", "-b"], repeats: 2, language: "fr", loud: true, mark: ["!", "?"] };
  expect(await run("greet", input)).toBe("SALUT ZOË & -B!?\n".repeat(2));
  expect(await run("ledger-sum", { amounts: [5, -1.5], currency: "CHF" })).toBe("3.50 CHF\n");
  await run("ledger-export-as-csv", { target: "out.csv", header: true });
  expect(world.read("out.csv")).toBe("amount\n");
});

test("typer, installed from `requirements.txt`: a function, and nested applications", async (context) => {
  const { world, run } = await toolbox(context);
  offerWheels(context, world);
  expect(await run("convert", { degrees: [0] })).toBe("273K\n");
  const input = { degrees: [-40, 100], to: "F", digits: 1, prefix: "~", show_unit: false };
  expect(await run("convert", input)).toBe("~-40.0 ~212.0\n");
  expect(await run("users-create-user", { name: "ada", admin: true })).toBe("ada admin=True\n");
  expect(await run("users-roles-grant", { name: "ada", role: "editor" })).toBe("ada is editor\n");
});

test("`sys.argv`, with a variable and the network", async (context) => {
  const { world, run } = await toolbox(context);
  const { origin } = await serve((request, response) => response.end(`hello ${request.headers["x-team"]}`));
  setVariables({ TEAM: "blue" });
  expect((await world.error("toolbox:ping", { args: [origin] }, YES)).code).toBe("skill_failed");
  expect(await run("ping", { args: [origin] }, { allow: [`network:${origin}`] })).toBe("hello blue\n");
});

test("a shell script that loads another", async (context) => {
  const { world, run } = await toolbox(context, "bash");
  expect(await run("backup", { args: ["--suffix", ".old copy", "a.txt"] })).toBe("copied a.txt\n");
  expect(world.read("a.txt.old copy")).toBe(world.read("a.txt"));
});

test("a Node script", async (context) => {
  const { run } = await toolbox(context, "node");
  expect(await run("measure", { args: ["--lines", "a.txt"] })).toEqual({ length: 2 });
});

test("a Perl script that only its first line gives away", async (context) => {
  const { run } = await toolbox(context, "perl");
  expect(await run("reverse", { args: ["-e", "b c"] })).toBe("b c,-e\n");
});

test("scripts saved with CRLF and a byte-order mark, under names with spaces", async (context) => {
  for (const each of ["bwrap", "python3", "bash"]) needs(context, each);
  const { world } = await adopted({
    "say it.sh": '\ufeff#!/bin/bash\r\nset -e\r\necho "$1"\r\n',
    "größe.py":
      '\ufeffimport argparse\r\np = argparse.ArgumentParser()\r\np.add_argument("--höhe")\r\nprint(p.parse_args().höhe)\r\n',
  });
  expect(await world.output("kit:say-it", { args: ["-x"] })).toBe("-x\n");
  expect(await world.output("kit:größe", { höhe: "3" })).toBe("3\n");
});

test("a script that reads JSON from standard input gets the input there", async (context) => {
  for (const each of ["bwrap", "python3"]) needs(context, each);
  const { world } = await adopted({
    "twice.py": 'import json, sys\njson.dump(json.load(sys.stdin)["n"] * 2, sys.stdout)',
  });
  expect(await world.output("kit:twice", { n: 4 })).toBe(8);
});
