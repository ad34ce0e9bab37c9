import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { findWorkspace } from "../../src/catalog/workspace.js";
import { World } from "../support/world.js";

const WEB = { cwd: "packages/web" };
const READ = "return context.fs.readFile(input.path, 'utf8');";
const READS = { permissions: ["fs-read"], input: { path: { type: "string", format: "path" } } };

function project(files = {}) {
  const world = new World({ "a.txt": "top", "packages/web/a.txt": "web", "packages/api/a.txt": "api", ...files });
  return world.skill("read", READ, READS);
}

function workspaceFrom(world, cwd) {
  vi.stubEnv("HOME", world.user);
  try {
    return findWorkspace(world.path(cwd));
  } finally {
    vi.unstubAllEnvs();
  }
}

describe("the search for the workspace", () => {
  test.each([
    ["skillcell.yaml", "{}"],
    ["skillcell.lock", ""],
    [".git/HEAD", ""],
    [".claude/skills/notes/SKILL.md", "# Notes"],
    ["skills/office/notes/SKILL.md", "# Notes"],
  ])("finds the folder that holds %s", (name, text) => {
    const world = new World({ [name]: text, "src/skills/index.ts": "", "src/skills/pwa/manifest.json": "{}" });
    expect(workspaceFrom(world, "src/skills")).toBe(world.workspace);
  });

  test.each([".agents", ".claude", ".cursor"])("passes over a cloned skill in %s/skills", (agent) => {
    const skill = `${agent}/skills/pdf`;
    const world = new World({ ".git/HEAD": "", [`${skill}/SKILL.md`]: "# PDF", [`${skill}/.git/HEAD`]: "" });
    world.write({ [`${skill}/scripts/a.py`]: "" });
    expect(workspaceFrom(world, `${skill}/scripts`)).toBe(world.workspace);
  });

  test("takes a linked worktree, and not the checkout around it", () => {
    const world = new World({ "src/a.txt": "" });
    const git = (...args) => execFileSync("git", args, { cwd: world.workspace, env: world.env(), stdio: "ignore" });
    git("init");
    git("add", ".");
    git("-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "a");
    git("worktree", "add", "trees/fix");
    expect(workspaceFrom(world, "trees/fix/src")).toBe(world.path("trees/fix"));
  });

  test("never selects the home folder, or one above it", () => {
    const world = new World({ "../user/.git/HEAD": "", "../skillcell.yaml": "{}", "../user/notes/a.txt": "" });
    expect(workspaceFrom(world, "../user/notes")).toBe(world.path("../user/notes"));
  });

  test.runIf(process.geteuid)("never selects another user's folder", () => {
    const world = new World({ "theirs/skillcell.yaml": "{}", "theirs/mine/a.txt": "" });
    const user = vi.spyOn(process, "geteuid").mockReturnValue(12345);
    onTestFinished(() => user.mockRestore());
    expect(workspaceFrom(world, "theirs/mine")).toBe(world.path("theirs/mine"));
  });
});

describe("a command typed in a subfolder", () => {
  test("finds the project's skills, and starts relative paths at the current folder", async () => {
    const world = project();
    expect((await world.json(["run", "read", "--path", "a.txt"], WEB)).output).toBe("web");
    expect((await world.json(["run", "read", "--path", "../api/a.txt"], WEB)).output).toBe("api");
  });

  test("globs from the current folder, and reads permissions from the workspace", async () => {
    const world = project().skill("find", "return context.fs.glob('*.txt');", {
      permissions: ["fs-read:packages/web"],
    });
    expect((await world.json(["run", "find"], WEB)).output).toEqual(["a.txt"]);
  });

  test("keeps to the project's `disabled` list", async () => {
    const world = project({ "skillcell.yaml": { disabled: ["read"] } });
    expect((await world.json(["run", "read", "--path", "a.txt"], WEB)).error.message).toContain("disabled");
  });

  test("adds to the project's one lock file", async () => {
    const world = project({ "../notes/SKILL.md": "---\nname: notes\ndescription: Takes notes.\n---\nWrite." });
    expect((await world.cli(["add", world.path("../notes"), "-y"], WEB)).status).toBe(0);
    expect(world.read("skillcell.lock")).toContain("notes");
    expect(existsSync(world.path("packages/web/skillcell.lock"))).toBe(false);
  });

  test("keeps the policy of each file up to the repository's root, with that file's paths", async () => {
    const world = new World({
      ".git/HEAD": "",
      "skillcell.yaml": { policy: { deny: ["fs-read:packages/web/private"] }, disabled: ["old"] },
      "packages/web/skillcell.yaml": "{}",
      "packages/web/private/a.txt": "private",
      "packages/web/a.txt": "web",
    });
    for (const name of ["read", "old"]) world.skill(name, READ, READS, "packages/web/skills");
    expect((await world.json(["run", "read", "--path", "a.txt"], WEB)).output).toBe("web");
    expect((await world.json(["run", "read", "--path", "private/a.txt"], WEB)).error.code).toBe("permission_denied");
    expect((await world.json(["run", "old"], WEB)).error.message).toContain("disabled");
  });

  test("does not reuse a result that was cached in another folder", async () => {
    const world = project().skill("read", READ, { ...READS, cache: "1h" });
    const outputs = [];
    for (const cwd of ["packages/web", "packages/api", "."])
      outputs.push((await world.json(["run", "read", "--input", '{"path":"a.txt"}'], { cwd })).output);
    expect(outputs).toEqual(["web", "api", "top"]);
  });

  test("starts at the workspace where `--workspace` names one that does not hold it", async () => {
    const world = project();
    const args = ["run", "read", "--path", "a.txt", "--workspace", world.workspace];
    expect((await world.json(args, { cwd: "../user" })).output).toBe("top");
  });
});

describe("a call that goes on in another folder keeps the one that it began in", () => {
  const API = { cwd: "packages/api" };

  test("a parked call", async () => {
    const world = project().skill("read", READ, { ...READS, confirm: true });
    const { run } = await world.json(["run", "read", "--path", "a.txt", "--park"], WEB);
    expect((await world.json(["runs", "confirm", run.id, "--yes"], API)).output).toBe("web");
  });

  test("a resumed workflow", async () => {
    const steps = [{ name: "read", skill: "read", input: { path: "late.txt" } }];
    const world = project({ "skills/flow/skill.yaml": { steps }, "packages/api/late.txt": "api" });
    const { run, error } = await world.json(["run", "flow"], WEB);
    expect(error.code).toBe("not_found");
    world.write({ "packages/web/late.txt": "web" });
    expect(JSON.stringify((await world.json(["runs", "resume", run.id], API)).output)).toContain('"web"');
  });

  test("a replay", async () => {
    const world = project().skill("read", READ, { ...READS, permissions: ["fs-read:packages/web"] });
    await world.json(["run", "read", "--path", "a.txt", "--record"], WEB);
    expect(await world.json(["runs", "replay", "last"], API)).toMatchObject({ output: "web", replay: { same: true } });
  });

  test("a schedule", async () => {
    const code = "await context.fs.writeFile('tick.txt', 'tick');";
    const world = project().skill("tick", code, { permissions: ["fs-write"] });
    expect((await world.cli(["schedule", "add", "tick", "--cron", "* * * * * *", "-y"], WEB)).status).toBe(0);
    const { child, done } = world.start(["schedule", "run"], API);
    onTestFinished(() => child.kill() && done);
    await vi.waitFor(() => expect(world.read("packages/web/tick.txt")).toBe("tick"), { timeout: 15_000 });
  });
});
