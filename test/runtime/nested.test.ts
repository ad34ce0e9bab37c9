import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { cells } from "../support/processes.js";
import { World } from "../support/world.js";

const FORWARD = "return context.call(input.skill, input)";

function chain() {
  return new World()
    .skill("outer", "return context.call('middle', { ...input, skill: 'writer' })", { permissions: ["skill:middle"] })
    .skill("middle", FORWARD, { permissions: ["skill:writer"] })
    .skill("writer", "await context.fs.writeFile(input.path ?? 'out/a.txt', 'x'); return context.run.dryRun", {
      permissions: ["fs-write:out"],
    });
}

test("the outermost approval shows and covers all that it reaches, and only under that skill", async () => {
  const world = chain();
  expect((await world.error("outer")).message).toContain(
    `through writer: read, change and delete ${world.path("out")}`,
  );
  await world.cli(["approve", "outer"]);
  expect([await world.output("outer"), world.read("out/a.txt")]).toEqual([false, "x"]);
  expect((await world.error("writer")).code).toBe("approval_required");
  expect((await world.error("middle", { skill: "writer" })).code).toBe("approval_required");
  world.write({ "skills/writer/changed": "" });
  expect((await world.error("outer")).code).toBe("approval_required");
});

test("a called skill's own approval does not open it to others", async () => {
  const world = chain();
  await world.cli(["approve", "writer"]);
  expect((await world.error("outer")).code).toBe("approval_required");
});

test("each skill runs under its own grant, and calls only what it declared", async () => {
  const world = chain()
    .skill("bare", "await context.fs.writeFile('x', 'x')")
    .skill("rich", FORWARD, { permissions: ["fs-write", "skill:bare"] });
  expect(await world.error("rich", { skill: "bare" }, { yes: true })).toMatchObject({
    code: "permission_denied",
    details: { skill: "bare" },
  });
  for (const skill of ["writer", "./../writer"])
    expect((await world.error("rich", { skill }, { yes: true })).details.permission).toBe(`skill:${skill}`);
});

test("denials, additions and a dry run hold at every depth", async () => {
  const world = chain();
  for (const deny of ["fs-write", "skill:writer"])
    expect((await world.error("outer", {}, { yes: true, deny: [deny] })).code).toBe("permission_denied");
  expect(await world.run("outer", {}, { yes: true, dryRun: true })).toMatchObject({
    output: true,
    effects: [{ skill: "writer", type: "fs.write", target: "out/a.txt" }],
  });
  expect(world.tree()).not.toHaveProperty("out");
  await world.output("outer", { path: "more/b.txt" }, { yes: true, allow: ["fs-write:more"] });
  expect(world.read("more/b.txt")).toBe("x");
});

test("a caller's deadline, and its end, stop the skills that it called", async () => {
  const world = new World()
    .skill("spin", "for (;;);")
    .skill("waits", "await context.call('spin')", { permissions: ["skill:spin"], limits: { timeout: "700ms" } })
    .skill("leaves", "context.call('spin'); await new Promise((done) => setTimeout(done, 400)); return 1", {
      permissions: ["skill:spin"],
    });
  expect((await world.error("waits")).code).toBe("timeout");
  expect(cells()).toEqual([]);
  expect(await world.output("leaves")).toBe(1);
  expect(cells().length).toBeLessThanOrEqual(2);
});

test("a called skill's error can be caught, and calls nest 16 deep", async () => {
  const code =
    "return context.call('a', { depth: input.depth + 1 }).catch((error) => [input.depth, error.code, error.details.limit])";
  expect(await new World().skill("a", code, { permissions: ["skill:a"] }).output("a", { depth: 0 })).toEqual([
    16,
    "resource_exhausted",
    "depth",
  ]);
});

test("a called skill's writes land when it succeeds, even if its caller then fails", async () => {
  const code = "await context.fs.writeFile('own', ''); await context.call('writer'); throw new Error('late')";
  const world = chain().skill("fails", code, { permissions: ["fs-write", "skill:writer"] });
  expect((await world.error("fails", {}, { yes: true })).code).toBe("skill_failed");
  expect(world.read("out/a.txt")).toBe("x");
  expect(world.tree()).not.toHaveProperty("own");
});

test("a path outside the places that hold skills needs approval, and shows nothing without it", async () => {
  const closed = ["../../../user/hosts.yaml", "../../../user/gone.yaml", "../../.env.yaml", "./link/hosts.yaml"];
  const [sibling, far] = ["../sibling", "../../../user/far"];
  const world = new World({ "../user/hosts.yaml": "permissions: [planted]", ".env.yaml": "permissions: [planted]" })
    .skill("sibling", "return 'near'")
    .skill("far", "return 'far'", {}, "../user")
    .skill("a", "return context.call(input.skill).catch((error) => [error.code, error.message, error.details])", {
      permissions: [...closed, sibling, far].map((path) => `skill:${path}`),
    });
  symlinkSync(world.user, world.path("skills/a/link"));
  for (const skill of [...closed, far]) {
    const answer = await world.output("a", { skill });
    expect(answer[0]).toBe("approval_required");
    expect(JSON.stringify(answer)).not.toContain("planted");
  }
  expect(await world.output("a", { skill: sibling })).toBe("near");
  expect(await world.output("a", { skill: far }, { allow: [`skill:${far}`] })).toBe("far");
  await world.cli(["approve", "a"]);
  expect(await world.output("a", { skill: far })).toBe("far");
});
