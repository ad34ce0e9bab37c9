import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { fails, notes, succeeds, typed, under } from "../../install/support.js";
import { needs, REAL } from "../../support/processes.js";
import { World } from "../../support/world.js";
import { FOLDER, installed } from "./skills.js";

const MADE = {
  ".venv/pyvenv.cfg": "home = /usr/bin",
  "scripts/node_modules/x/index.js": "made",
  "scripts/package-lock.json": "{}",
};

test("an environment made in an installed skill passes `verify`, outlasts `update`, and is named by `remove`", async () => {
  const shipped = { "scripts/bun.lock": "{}", "vendor/node_modules/y/index.js": "shipped" };
  const world = new World(under("../a", { ...typed("a", "1.0.0"), ...shipped }));
  await succeeds(world, ["add", "../a", "-y"]);
  world.write(under(FOLDER, MADE));
  for (const args of [["verify"], ["install", "--frozen"]]) await succeeds(world, args);
  expect((await succeeds(world, ["run", "a"])).output).toBe("1.0.0");

  world.write(under("../a", { ...typed("a", "1.1.0"), "scripts/package-lock.json": "[]" }));
  const { status, stderr } = await world.cli(["update", "-y"]);
  expect([status, world.read(/package-lock\.json`\. Yours is kept in `(.*)`/.exec(stderr)[1])]).toEqual([0, "{}"]);
  expect(world.tree(FOLDER)).toMatchObject({ ...MADE, "scripts/package-lock.json": "[]" });
  expect((await succeeds(world, ["run", "a"])).output).toBe("1.1.0");
  expect((await world.cli(["remove", "a"])).stderr).toContain("`.venv`, `scripts/node_modules`");
});

test.for(["vendor/node_modules/y/index.js", "vendor/node_modules/z/index.js", "bun.lock"])(
  "what a skill shipped is still verified: %s",
  async (name) => {
    const shipped = { "bun.lock": "{}", "vendor/node_modules/y/index.js": "shipped" };
    const world = new World(under("../a", { ...typed("a", "1.0.0"), ...shipped }));
    await succeeds(world, ["add", "../a", "-y"]);
    world.write(under(FOLDER, { ...MADE, [name]: "edited" }));
    await fails(world, ["run", "a"], "integrity");
  },
);

test("a cell never imports from a `node_modules` that the skill did not ship", async () => {
  const world = new World().skill("a", 'import x from "x"; export default () => x', {}, "..");
  await succeeds(world, ["add", "../a", "-y"]);
  world.write({ [`${FOLDER}/node_modules/x/index.js`]: 'module.exports = "planted"' });
  expect(await world.json(["run", "a", "--yes"])).toMatchObject({ ok: false });
});

test("`exec` can start the environment, and `run` cannot see it", REAL, async (context) => {
  for (const program of ["bwrap", "python3"]) needs(context, program);
  const files = { "SKILL.md": notes("a"), "a.py": "import sys; print(sys.prefix.split('/')[-1])" };
  const lines = ["ls -A $/.venv", "$/.venv/bin/python $/a.py"];
  const outputs = [];
  for (const verb of ["run", "exec"]) {
    const { world, output } = await installed(verb, files, lines.slice(0, 1), {});
    execFileSync("python3", ["-m", "venv", "--without-pip", world.path(`${FOLDER}/.venv`)]);
    outputs.push(await output(lines[verb === "run" ? 0 : 1]));
  }
  expect(outputs[0]).not.toContain("pyvenv.cfg");
  expect(outputs[1]).toBe(".venv");
});
