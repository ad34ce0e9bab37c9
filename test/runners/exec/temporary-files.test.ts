/** @module-tag real */
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { expect, test } from "vitest";
import { allNeed } from "../../support/jailed.js";
import { outsideFolder, ScriptWorld, stubEnv } from "./support.js";

allNeed("bwrap");

const run = (script) => new ScriptWorld({ "t.sh": script }).sh('sh "$SKILL_DIR/scripts/t.sh"');
const name = `/tmp/skillcell-${randomUUID()}`;

test.for([
  ["its code", `echo result > ${name}.txt; echo saved`],
  ["its output", `n=${name}; mkdir $n; echo result > $n/$$.html; echo "Saved to $n/$$.html."`],
])("a file that a script leaves in `/tmp`, and names in %s, is kept", async ([, script]) => {
  const { status, stderr } = await run(script);
  const [, path, copy] = /So `(.+?)` is at `(.+?)`/.exec(stderr);
  expect([status, readFileSync(copy, "utf8"), existsSync(path)]).toEqual([0, "result\n", false]);
});

test("scratch files, links and a granted path give no note", async () => {
  const world = new ScriptWorld();
  const outside = outsideFolder(world, { own: "the user's" });
  const script = `echo x > ${name}.a; rm ${name}.a; echo x > $(mktemp); ln -s ${outside} ${name}; ln -s ${outside}/own ${name}.b
    echo ${name}/own ${name}.b`;
  expect((await run(script)).stderr).toBe("");
  const granted = await world.sh(`echo x > ${world.root}/out.txt; echo ${world.root}/out.txt`);
  expect([granted.stderr, world.read("../out.txt")]).toEqual(["", "x\n"]);
});

test("a kept file goes with `runs prune`, and none is kept of a call that could read a secret", async () => {
  const world = new ScriptWorld(undefined, {
    ".env": "KEY=a-planted-value",
    "t.sh": `cp "$1" ${name}.cfg`,
    plain: "x",
  });
  const [, copy] = /is at `(.+?)`/.exec((await world.sh("sh t.sh plain")).stderr);
  expect(readFileSync(copy, "utf8")).toBe("x");
  await world.cli(["runs", "prune", "--keep", "0s"]);
  expect(existsSync(copy)).toBe(false);
  const { status, stderr } = await world.sh("sh t.sh .env", { flags: ["--allow", "fs-read:.env"] });
  expect([status, stderr.includes("is at")]).toEqual([0, false]);
  expect(stderr).toContain(`was discarded. To write the real file, add --allow fs-write:${name}.cfg`);
});

test.for([
  [`${name}.pem`, "key"],
  [`${name}.txt`, "$PLANTED"],
])("the secret %s is discarded, and a result beside it is kept", async ([path, content]) => {
  const world = new ScriptWorld({ "t.sh": `echo ${content} > ${path}; echo result > ${name}.html` });
  stubEnv({ PLANTED: "a-planted-value" });
  const { stderr } = await world.sh('sh "$SKILL_DIR/scripts/t.sh"', { flags: ["--allow", "env:PLANTED"] });
  const [, copy] = /is at `(.+?)`/.exec(stderr);
  expect(readdirSync(dirname(copy))).toEqual([`${basename(name)}.html`]);
  expect(stderr).toContain(`\`${path}\` may hold secrets, and was discarded`);
});
