/** @module-tag real */
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { allNeed } from "../../support/jailed.js";
import { outsideFolder, ScriptWorld } from "./support.js";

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
