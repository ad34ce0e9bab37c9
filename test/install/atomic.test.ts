/** @module-tag real */
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { CHECKOUT, World } from "../support/world.js";
import { fails, locked, notes, succeeds, typed, under } from "./support.js";

const NODE_OPTIONS = `--require ${JSON.stringify(join(CHECKOUT, "test/install/kill.cjs"))}`;

test("an install that is killed at each of its stages leaves the old state or the new", {
  timeout: 180_000,
}, async () => {
  const world = new World(under("../source", typed("a", "1.0.0", { permissions: ["dns"] }, "a/")));
  await succeeds(world, ["add", "../source", "-y"]);
  world.write(
    under("../source", { ...typed("a", "2.0.0", { permissions: ["dns", "llm"] }, "a/"), "b/SKILL.md": notes("b") }),
  );
  const copy = (from, to) => {
    rmSync(world.path(to), { recursive: true, force: true });
    execFileSync("cp", ["-a", world.path(from), world.path(to)]);
  };
  copy(".", "../workspace-before");
  copy("../home", "../home-before");
  const files = (tree) => Object.entries(tree).filter(([, content]) => content !== "/");
  const stateNow = () => files({ ...world.tree(), ...under("installs", world.tree("../home/installs")) });
  const before = stateNow();
  const outcomes = [];
  for (let status = null; status !== 0; ) {
    copy("../workspace-before", ".");
    copy("../home-before", "../home");
    const env = { NODE_OPTIONS, KILL_AT: String(outcomes.length + 1) };
    ({ status } = await world.cli(["add", "../source", "-y", "--agent", "claude"], { env }));
    expect([null, 0]).toContain(status);
    const runtime = await world.runtime();
    outcomes.push({ version: (await runtime.run("a")).output, state: stateNow() });
    await runtime.close();
  }
  const after = outcomes.at(-1).state;
  const seen = outcomes.map(
    ({ version, state }) =>
      `${version} ${isDeepStrictEqual(state, before) ? "old" : isDeepStrictEqual(state, after) ? "new" : "mixed"}`,
  );
  expect([...new Set(seen)]).toEqual(["1.0.0 old", "2.0.0 new"]);
  expect(seen.length).toBeGreaterThan(12);
});

test("commands at once lose nothing of each other's", async () => {
  const names = ["a", "b", "c", "d", "e", "f"];
  const world = new World(Object.fromEntries(names.map((name) => [`../${name}/SKILL.md`, notes(name)])));
  world.write({ "../rival/SKILL.md": notes("a", "Rival.") });
  const adding = [...names, "rival"].map((name, at) =>
    world.json(["add", `../${name}`], { env: at % 2 ? { SKILLCELL_HOME: world.path("../other-home") } : {} }),
  );
  expect((await Promise.all(adding)).flatMap(({ error }) => error?.code ?? [])).toEqual(["conflict"]);
  expect(Object.keys(locked(world))).toEqual(names);
  expect((await succeeds(world, ["verify"])).skills).toHaveLength(6);
});

test("a step that fails takes back the steps before it", async () => {
  const world = new World({ "../a/SKILL.md": notes("a"), ".claude": "a file, not a folder" });
  await fails(world, ["add", "../a", "--agent", "claude"], "unavailable");
  expect(Object.keys(world.tree())).toEqual([".agents", ".agents/skills", ".claude"]);
});
