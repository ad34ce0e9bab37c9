/** @module-tag real */
import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { setsOf } from "../../src/changes/change-sets.js";
import { undoSets } from "../../src/changes/undo-and-apply.js";
import { runs } from "../properties/support.js";
import { needsOverlay, SKILL_MD, useOldBubblewrap } from "../runners/exec/support.js";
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

test.for([
  ["this", 60],
  ["an old", 30],
])(
  "with %s bubblewrap, random changes give the same tree as with no jail, and undo gives back the first",
  async ([which, times], context) => {
    needsOverlay(context);
    const world = new World({ "../user/s/SKILL.md": SKILL_MD("s"), "../user/s/a.sh": "" });
    if (which === "an old") useOldBubblewrap(context, world);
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
    await fc.assert(property, runs(times));
  },
);

/** The jail does not show `../shared`, so only Skillcell itself could change that. */
const rearrangement = fc.oneof(
  fc.tuple(path, path).map(([from, to]) => `mv -T ${from} ${to}`),
  path.map((at) => `rm -rf ${at}`),
  path.map((at) => `echo new > ${at}`),
  name.map((at) => `rm -rf '${at}'; ln -s ../shared '${at}'`),
  fc.tuple(name, name).map(([at, inner]) => `rm -rf '${at}'; mkdir -p '${at}/${inner}'; chmod 750 '${at}/${inner}'`),
);

test.for(["staged", "direct"])(
  "with %s writes, no run or undo reaches through a link, and no undo deletes a file that the run had kept",
  async (writes, context) => {
    needsOverlay(context);
    const files = ["a/a", "a/b/a", "b"];
    const originals = (folder) => Object.fromEntries(files.map((each) => [`${folder}/${each}`, `first ${each}`]));
    const world = new World(originals("shared"));
    const shared = fullTree(world.path("shared"));
    let count = 0;
    const lines = fc.array(rearrangement, { minLength: 1, maxLength: 5 });
    const property = fc.asyncProperty(lines, path, fc.boolean(), async (commands, named, fails) => {
      const folder = `project-${count++}`;
      const command = ["sh", "-c", `${commands.join("\n")}\necho 0; exit ${Number(fails)}`];
      world.write({ ...originals(folder), "../user/s/skill.yaml": { command, writes, permissions: ["fs-write"] } });
      symlinkSync("../shared", world.path(`${folder}/é c`));
      const runtime = await world.runtime({ workspace: world.path(folder) });
      const input = { paths: [named.slice(1, -1), "a/a", "a/b/b", "b"] };
      const { error, run } = await runtime.run(world.path("../user/s"), input, { yes: true });
      await runtime.close();
      expect(error?.code).toBe(fails ? "skill_failed" : undefined);
      const originalsIn = (at) => Object.values(world.tree(at)).filter((text) => text.startsWith("first"));
      const afterRun = originalsIn(folder);
      const { error: refusal, kept } = await world.json(["runs", "undo", run.id, "--workspace", world.path(folder)]);
      // What a direct writer has deleted or replaced may have no copy, or no folder to go back into.
      if (refusal) expect(`${writes} ${refusal.code}`).toMatch(/^direct (?:conflict|not_found|unavailable)$/);
      const left = [folder, ...(kept ? [kept] : [])].flatMap(originalsIn);
      expect([fullTree(world.path("shared")), left]).toEqual([shared, expect.arrayContaining(afterRun)]);
    });
    await fc.assert(property, runs(20));
  },
);
