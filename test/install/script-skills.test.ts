import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { needs, REAL } from "../support/processes.js";
import { World } from "../support/world.js";

const SCRIPTS = ["scripts/a.py", "scripts/b"];
const source = () =>
  new World({
    "../kit/SKILL.md": "---\nname: kit\ndescription: A kit.\n---\nRun them.",
    "../kit/scripts/a.py": "print(1)\n",
    "../kit/scripts/b": "#!/bin/sh\necho 1\n",
    "../kit/LICENSE": "Free.",
  });

test("each command says that a skill ships scripts, and what they could do", async () => {
  const world = source();
  for (const args of [["add", "../kit", "-y"], ["list", "--scope", "workspace"], ["status"], ["info", "kit"]]) {
    const { stdout } = await world.cli(args);
    expect(stdout).toMatch(/2 scripts.*change/s);
    expect(stdout).not.toMatch(/no permission|only turn its input/);
  }
});

test("`--json` names the scripts and their default grant", async () => {
  const world = source();
  const facts = { name: "kit", scripts: SCRIPTS, permissions: ["fs-write"] };
  expect((await world.json(["add", "../kit", "-y"])).installed).toMatchObject([facts]);
  expect(await world.json(["info", "kit"])).toMatchObject(facts);
  for (const command of ["list", "status"])
    expect((await world.json([command])).skills).toContainEqual(expect.objectContaining(facts));
  expect((await world.json(["list", "--scope", "workspace", "--permission", "none"])).skills).toEqual([]);
});

test(
  "`remove` says that it deletes the private home folder, and the next install starts with none",
  REAL,
  async (context) => {
    needs(context, "bwrap");
    const world = source();
    await world.cli(["add", "../kit", "-y"]);
    expect((await world.cli(["exec", "kit", "-c", "mkdir ~/d && touch ~/d/a && chmod 500 ~/d"])).status).toBe(0);
    expect((await world.cli(["remove", "kit"])).stderr).toContain("Deleting the private home folders of `kit`");
    expect(readdirSync(world.path("../home/homes"))).toEqual([]);
    await world.cli(["add", "../kit", "-y"]);
    expect((await world.cli(["exec", "kit", "-c", "test -e ~/d"])).status).toBe(1);
  },
);

test("`info` shows the limits that the scripts get under `exec`, within the policy's ceilings", async () => {
  const world = source().write({ "skills/text/SKILL.md": "---\nname: text\ndescription: Text.\n---\nRead it." });
  expect((await world.json(["info", "../kit"])).limits).toMatchObject({ memory: "2GB", timeout: "10m" });
  expect((await world.cli(["info", "../kit"])).stdout).toMatch(/Limits +memory 2GB, timeout 10m/);
  expect((await world.json(["info", "text"])).limits).toMatchObject({ memory: "256MB", timeout: "30s" });
  world.write({ "skillcell.yaml": "policy: { limits: { memory: 1GB } }" });
  expect((await world.json(["info", "../kit"])).limits).toMatchObject({ memory: "1GB", timeout: "10m" });
});

test("`add --list` shows the scripts and the default grant that `add` would give", async () => {
  const world = source().write({
    "../text/SKILL.md": "---\nname: text\ndescription: Text.\n---\nRead it.",
    "../text/LICENSE": "Free.",
  });
  const args = ["add", "../kit", "../text", "--list"];
  const [kit, text] = (await world.json(args)).skills;
  expect(kit).toMatchObject({ name: "kit", scripts: SCRIPTS, permissions: ["fs-write"] });
  expect([text.name, text.scripts, text.permissions]).toEqual(["text", undefined, []]);
  const { stdout } = await world.cli(args);
  expect(stdout).toMatch(/^kit .* fs-write +\(ships 2 scripts, which could change files in the workspace\) A kit\.$/m);
  expect(stdout).toMatch(/^text .* none +Text\.$/m);
});

test("`install` names the skills that need approval, also in a clone that already has their files", async () => {
  const world = source();
  await world.cli(["add", "../kit", "-y"]);
  expect((await world.cli(["install", "--frozen"])).stdout).toBe("1 locked, 0 written.\n");
  const teammate = { env: { SKILLCELL_HOME: world.path("../other-home") } };
  expect((await world.cli(["install", "--frozen"], teammate)).stdout).toMatch(/0 written.*skillcell approve kit\n$/s);
});
