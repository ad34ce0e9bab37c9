/** @module-tag real */
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { allNeed } from "../../support/jailed.js";
import { World } from "../../support/world.js";
import { SKILL_MD } from "./adopted.js";

allNeed("bwrap", "python3");
const CONTRACT = ".skillcell/contracts/kit.yaml";
const SOURCE = {
  "../kit/SKILL.md": `${SKILL_MD}Run the scripts.\n`,
  "../kit/scripts/save.py": 'from words import WORD\nopen("out.txt", "w").write(WORD)\nprint(WORD)\n',
  "../kit/scripts/words.py": 'WORD = "one"\n',
  "../kit/scripts/hello.sh": "echo hello\n",
  "../kit/scripts/old.sh": "echo old\n",
};

async function installed(...flags) {
  const world = new World(SOURCE);
  expect((await world.json(["add", world.path("../kit"), "-y", ...flags])).error).toBeUndefined();
  expect((await world.json(["adopt", "kit"])).error).toBeUndefined();
  return world;
}

const edit = (world, from, to) => world.write({ [CONTRACT]: world.read(CONTRACT).replaceAll(from, to) });

test("the skill stays as it was locked, and keeps its instructions and its `exec`", async () => {
  const world = await installed();
  expect(world.tree(".agents/skills/kit")).toEqual(world.tree("../kit"));
  expect((await world.cli(["verify"])).status).toBe(0);
  expect((await world.output("kit")).text).toBe("Run the scripts.\n");
  expect(await world.cli(["exec", "kit", "--", "echo", "hi"])).toMatchObject({ status: 0, stdout: "hi\n" });
  expect(await world.output("kit:hello")).toBe("hello\n");
  expect(await world.output("./.agents/skills/kit:hello")).toBe("hello\n");
});

test("an approval binds the contract's content", async () => {
  const world = await installed();
  expect((await world.error("kit:save")).code).toBe("approval_required");
  await world.cli(["approve", "kit"]);
  expect(await world.output("kit:save")).toBe("one\n");
  edit(world, "scripts/save.py", "scripts/words.py");
  expect((await world.json(["run", "kit:save"])).error.code).toBe("approval_required");
  expect((await world.json(["info", "kit"])).approval.state).toBe("outdated");
});

test("an edited contract does not inherit an approval to run with no jail", async () => {
  const world = await installed();
  await world.cli(["approve", "kit", "--unsandboxed"]);
  expect((await world.json(["run", "kit:hello"])).run.unsandboxed).toBe(true);
  edit(world, "scripts/hello.sh", "scripts/old.sh");
  expect((await world.json(["run", "kit:hello"])).run.unsandboxed).toBeUndefined();
});

test("a cached result ends with an edit of the contract", async () => {
  const world = await installed();
  edit(world, "actions:", "cache: 1h\nactions:");
  expect((await world.json(["run", "kit:hello"])).output).toBe("hello\n");
  edit(world, "scripts/hello.sh", "scripts/old.sh");
  expect((await world.json(["run", "kit:hello"])).output).toBe("old\n");
});

test("`update` names the affected actions, and leaves the user's edits", async () => {
  const world = await installed();
  const edited = edit(world, "actions:", "# Mine.\nactions:").read(CONTRACT);
  await world.cli(["approve", "kit"]);
  world.write({ "../kit/scripts/words.py": 'WORD = "two"\n' });
  rmSync(world.path("../kit/scripts/old.sh"));
  const { stdout } = await world.cli(["update", "-y"]);
  expect(stdout.match(/affected.*/g)).toEqual([
    "affected action `old`: scripts/old.sh is gone",
    "affected action `save`: scripts/words.py has changed",
  ]);
  expect(world.read(CONTRACT)).toBe(edited);
  expect(await world.output("kit:save")).toBe("two\n");
});

test("`update` does not approve an edited contract without asking", async () => {
  const world = await installed();
  await world.cli(["approve", "kit"]);
  edit(world, "scripts/save.py", "scripts/words.py").write({ "../kit/notes.md": "More.\n" });
  expect((await world.json(["update"])).error.code).toBe("approval_required");
});

test("a second `adopt`, and `remove`, leave the contract", async () => {
  const world = await installed();
  const edited = edit(world, "actions:", "# Mine.\nactions:").read(CONTRACT);
  expect((await world.json(["adopt", "kit"])).error.code).toBe("conflict");
  expect((await world.cli(["remove", "kit"])).stderr).toContain(world.path(CONTRACT));
  expect(world.read(CONTRACT)).toBe(edited);
});

test("a user's skill has its contract in the home folder, and a workspace cannot give it one", async () => {
  const world = await installed("-g");
  expect(world.read("../home/contracts/kit.yaml")).toContain("hello:");
  world.write({ [CONTRACT]: { actions: { hello: { command: ["echo", "other"], protocol: "text" } } } });
  for (const reference of ["kit:hello", "../user/.agents/skills/kit:hello"])
    expect((await world.json(["run", reference])).output).toBe("hello\n");
});

test.for([
  [{ command: ["echo"] }, "holds only `actions`"],
  [{ actions: { exec: { command: ["echo"] } } }, "exec"],
  [{ actions: { a: { entry: "a.ts" } } }, "has no `command`"],
])("the contract %j is refused", async ([contract, message]) => {
  const world = (await installed()).write({ [CONTRACT]: contract });
  expect(await world.error("kit:a")).toMatchObject({
    code: "invalid_manifest",
    message: expect.stringContaining(message),
  });
});

test("a contract is neither read nor written through a link", async () => {
  const world = await installed();
  rmSync(world.path(".skillcell"), { recursive: true });
  mkdirSync(world.path("../elsewhere"));
  symlinkSync(world.path("../elsewhere"), world.path(".skillcell"));
  expect((await world.json(["adopt", "kit"])).error.code).toBe("conflict");
  world.write({ "../elsewhere/contracts/kit.yaml": "private: [" });
  expect((await world.error("kit")).message).toContain("through a link");
});

test("where signatures are required, a contract is neither obeyed nor written", async () => {
  const world = (await installed()).config({ policy: { requireSignature: true } });
  expect(await world.error("kit:hello")).toMatchObject({
    code: "untrusted",
    message: expect.stringContaining(CONTRACT),
  });
  rmSync(world.path(CONTRACT));
  expect((await world.json(["adopt", "kit"])).error.code).toBe("untrusted");
});

test("`validate` checks the contract too", async () => {
  const world = await installed();
  expect((await world.cli(["validate", "kit"])).status).toBe(0);
  const { status, stdout, stderr } = await edit(world, "fs-write", "fs-wrote").cli(["validate", "kit"]);
  expect([status, stdout + stderr]).toEqual([2, expect.stringContaining(CONTRACT)]);
});
