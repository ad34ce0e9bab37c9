/** @module-tag real */
import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { setsOf } from "../../src/changes/change-sets.js";
import { undoSets } from "../../src/changes/undo-and-apply.js";
import { runs } from "../properties/support.js";
import { needsOverlay, SKILL_MD } from "../runners/exec/support.js";
import { World } from "../support/world.js";
import { fullTree } from "./support.js";

const name = fc.constantFrom("a", "b", "é c");
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((parts) => `'${parts.join("/")}'`);
const command = fc.oneof(
  fc.tuple(path, fc.nat(99)).map(([at, n]) => `echo ${n} > ${at}`),
  fc.tuple(path, fc.nat(99)).map(([at, n]) => `echo ${n} >> ${at}`),
  path.map((at) => `mkdir -p ${at}`),
  path.map((at) => `rm -rf ${at}`),
  path.map((at) => `rm -rf ${at}; mkdir -p ${at}`),
  fc.tuple(path, path).map(([from, to]) => `mv -T ${from} ${to}`),
  // How far `cp` gets with a copy of a folder into itself depends on the order in which the folder is listed.
  fc
    .tuple(path, path)
    .filter(([from, to]) => !to.startsWith(from.slice(0, -1)))
    .map(([from, to]) => `cp -RTP ${from} ${to}`),
  fc.tuple(name, path).map(([target, at]) => `ln -sT '${target}' ${at}`),
  // One kind of entry takes the place of another. An absolute link must lead no undo to the folder that it names.
  fc.tuple(name, name).map(([at, inner]) => `rm -rf '${at}'; mkdir '${at}'; echo in > '${at}/${inner}'`),
  name.map((at) => `rm -rf '${at}'; echo file > '${at}'`),
  fc.tuple(name, name).map(([target, at]) => `rm -rf '${at}'; ln -sT "$PWD/${target}" '${at}'`),
  fc.tuple(fc.constantFrom("700", "755", "750"), path).map(([mode, at]) => `chmod ${mode} ${at}`),
);
const script = (minLength) =>
  fc.array(command, { minLength, maxLength: 16 }).map((lines) => `${lines.join("\n")}\ntrue`);

test("random changes give the same tree in a jail as with none, and undo gives back the first", async (context) => {
  needsOverlay(context);
  const world = new World({ "../user/s/SKILL.md": SKILL_MD("s"), "../user/s/a.sh": "" });
  let count = 0;
  const property = fc.asyncProperty(script(8), script(1), async (setup, changes) => {
    const [bare, jailed] = ["bare", "jailed"].map((each) => world.path(`${each}-${count}`));
    count++;
    for (const cwd of [bare, jailed]) {
      mkdirSync(cwd);
      spawnSync("sh", ["-c", setup], { cwd });
    }
    const first = fullTree(jailed);
    spawnSync("sh", ["-c", changes], { cwd: bare });
    const runtime = await world.runtime({ workspace: jailed });
    const { error, run } = await runtime.exec(world.path("../user/s"), ["sh", "-c", changes], { yes: true });
    await runtime.close();
    const asBare = JSON.parse(JSON.stringify(fullTree(jailed)).replaceAll(jailed, bare));
    expect([error, asBare]).toEqual([undefined, fullTree(bare)]);
    const sets = setsOf(world.home, run.id, run.id);
    if (sets.length > 0) await undoSets(world.home, sets);
    expect(fullTree(jailed)).toEqual(first);
  });
  await fc.assert(property, runs(60));
});
