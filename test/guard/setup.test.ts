import { chmodSync, existsSync, lstatSync, mkdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { describe, expect, test } from "vitest";
import { REAL } from "../support/processes.js";
import { atTerminal } from "../support/terminal.js";
import { AgentWorld, skillAt } from "./support.js";

const SETTINGS = "../user/.claude/settings.json";
const OWN = `{
\t// My model.
\t"model": "opus", /* inline */
\t"hooks": {
\t\t"PreToolUse": [
\t\t\t{
\t\t\t\t"matcher": "Edit"
\t\t\t}
\t\t]
\t}
\t// The end.
}
`;

const claude = (files = {}) => new AgentWorld("claude-code", { ...skillAt("../source/a"), ...files });
const statusOf = async (world, options?) =>
  (await world.json(["guard", "status"], options)).agents.find(({ agent }) => agent === world.agent);

describe("guard", () => {
  test("keeps the user's settings and comments, can be repeated, and is removed without a trace", async () => {
    const world = claude({ [SETTINGS]: OWN });
    await world.ok("guard", "-y");
    const guarded = world.read(SETTINGS);
    for (const comment of ["// My model.", "/* inline */", "// The end."]) expect(guarded).toContain(comment);
    expect(parse(guarded)).toMatchObject({
      model: "opus",
      hooks: { PreToolUse: [{ matcher: "Edit" }, { hooks: [{ onFailure: "block" }] }] },
    });
    expect((await world.json(["guard"])).agents).toMatchObject([{ agent: "claude-code", guarded: true, files: [] }]);
    expect(world.read(SETTINGS)).toBe(guarded);
    await world.ok("guard", "--remove", "-y");
    expect(world.read(SETTINGS)).toBe(OWN);
    expect(existsSync(join(world.home, "guard"))).toBe(false);
  });

  test("writes nothing into the project for any agent, and deletes the files that it made", async () => {
    const world = claude();
    await world.ok("guard", "--agent", "*", "-y");
    expect(world.tree()).toEqual({});
    const files = () => Object.entries(world.tree("../user")).flatMap(([name, text]) => (text === "/" ? [] : name));
    expect(files().sort()).toEqual([
      ".claude/settings.json",
      ".codex/hooks.json",
      ".codex/rules/skillcell.rules",
      ".config/opencode/plugins/skillcell.js",
      ".copilot/hooks/skillcell.json",
      ".cursor/hooks.json",
      ".gemini/settings.json",
    ]);
    await world.ok("guard", "--remove", "-y");
    expect(files()).toEqual([]);
  });

  test("keeps a linked file a link, with its mode, and follows the agent's variable for its folder", async () => {
    const world = claude({ "../dotfiles/claude.json": "{}\n" });
    chmodSync(world.path("../dotfiles/claude.json"), 0o640);
    mkdirSync(world.path("../config"));
    symlinkSync("../dotfiles/claude.json", world.path("../config/settings.json"));
    await world.cli(["guard", "-y"], { env: { CLAUDE_CONFIG_DIR: world.path("../config") } });
    expect(world.read("../dotfiles/claude.json")).toContain("skillcell-hook");
    expect(lstatSync(world.path("../config/settings.json")).isSymbolicLink()).toBe(true);
    expect(statSync(world.path("../dotfiles/claude.json")).mode & 0o777).toBe(0o640);
  });

  test.for([
    ['{"model": }', "line 1 is not JSON"],
    ['{"hooks": []}', "`hooks` is not an object"],
    ['{"sandbox": {"excludedCommands": "git"}}', "`sandbox.excludedCommands` is not a list"],
  ])("changes nothing if the settings are %s", async ([text, message]) => {
    const world = claude({ [SETTINGS]: text });
    for (const args of [["guard"], ["add", "../source/a", "--agent", "claude"]])
      expect((await world.json([...args, "-y"])).error).toMatchObject({
        code: "invalid_config",
        message: expect.stringContaining(message),
      });
    expect([world.read(SETTINGS), world.tree(), existsSync(join(world.home, "guard"))]).toEqual([text, {}, false]);
  });

  test("changes nothing if the settings are read-only", async () => {
    const world = claude({ [SETTINGS]: OWN });
    chmodSync(world.path(SETTINGS), 0o444);
    for (const args of [["guard"], ["add", "../source/a", "--agent", "claude"]])
      expect((await world.json([...args, "-y"])).error).toMatchObject({
        code: "unavailable",
        message: expect.stringContaining("it is read-only"),
      });
    expect([world.read(SETTINGS), world.tree(), existsSync(join(world.home, "guard"))]).toEqual([OWN, {}, false]);
  });

  test("is removed although the settings of an unguarded agent are broken", async () => {
    const world = claude({ [SETTINGS]: OWN, "../user/.gemini/settings.json": "{ broken" });
    await world.ok("guard", "--agent", "claude-code", "-y");
    await world.ok("guard", "--remove", "-y");
    expect([world.read(SETTINGS), world.read("../user/.gemini/settings.json")]).toEqual([OWN, "{ broken"]);
  });

  test("needs an answer to be set up or removed, and names the files", async () => {
    const world = claude({ [SETTINGS]: "{}" });
    const unanswered = { code: "approval_required", message: expect.stringContaining(world.path(SETTINGS)) };
    expect((await world.json(["guard"])).error).toMatchObject(unanswered);
    await world.guard();
    expect((await world.json(["guard", "--remove"])).error).toMatchObject(unanswered);
    expect(await statusOf(world)).toMatchObject({ guarded: true });
  });

  test("acts in the workspaces that it was set up in, or with `-g` in all", async () => {
    const world = await claude({ "../other/.git/HEAD": "" }).guard();
    const other = { cwd: "../other" };
    expect(await statusOf(world, other)).toMatchObject({
      guarded: false,
      reason: "the guard is not set up for this workspace",
    });
    await world.cli(["guard", "-y"], other);
    expect((await world.ok("guard", "--remove", "-y")).stdout).toContain(`It stays in ${world.path("../other")}`);
    expect([(await statusOf(world)).guarded, (await statusOf(world, other)).guarded]).toEqual([false, true]);
    await world.guard("-g");
    expect((await statusOf(world)).reason).toContain("in every project");
  });

  test.for([
    [["--agent", "windsurf"], "usage"],
    [["--agent", "clod"], "usage"],
    [["statsu"], "usage"],
    [[], "not_found"],
  ])("refuses %j", async ([args, code]) => {
    expect((await claude().json(["guard", ...args, "-y"])).error.code).toBe(code);
  });
});

describe("guard status and doctor", () => {
  test("test the hook and the wrapper, record no run, and `guard` repairs what they find", async () => {
    const world = await claude().guard();
    const faults = [
      ["the hook fails", () => rmSync(join(world.home, "guard/skillcell-hook"))],
      ["the wrapper fails", () => chmodSync(join(world.home, "guard/skillcell-exec"), 0o600)],
      ["is missing or changed", () => world.write({ [SETTINGS]: "{}" })],
    ];
    for (const [reason, cause] of faults) {
      cause();
      expect(await statusOf(world)).toMatchObject({ state: "broken", reason: expect.stringContaining(reason) });
      await world.guard();
    }
    expect(await world.json(["guard", "status"])).toMatchObject({ status: 0, ok: true });
    expect((await world.json(["runs", "list"])).runs).toEqual([]);
  });

  test("say when the agent would not start the hook", async () => {
    const world = claude({ ".claude/settings.json": { disableAllHooks: true } });
    await world.ok("guard", "--agent", "claude,codex,gemini", "-y");
    const { status, findings } = await world.json(["doctor"], { env: { PATH: "/usr/bin:/bin" } });
    expect(status).not.toBe(0);
    expect(findings.filter(({ area }) => area === "guard")).toMatchObject([
      { subject: "claude-code", state: "fault", message: expect.stringContaining("disableAllHooks") },
      { subject: "codex", state: "fault", message: expect.stringContaining("has not trusted") },
      { subject: "gemini-cli", state: "ok" },
    ]);
  });

  test.for([".github/copilot/settings.json", ".claude/settings.local.json"])(
    "say when %s turns Copilot's hooks off",
    async (file) => {
      const world = claude({ [file]: { disableAllHooks: true } });
      await world.cli(["guard", "--agent", "github-copilot", "-y"]);
      const { agents } = await world.json(["guard", "status", "--agent", "github-copilot"]);
      expect(agents).toMatchObject([{ reason: `\`disableAllHooks\` is set in ${world.path(file)}` }]);
    },
  );
});

describe("add and install", () => {
  test("`add --agent` names the settings in its one question", REAL, async (context) => {
    const world = claude();
    const terminal = atTerminal(context, world, "skillcell add ../source/a --agent claude-code");
    await terminal.shows("Install and approve");
    await terminal.shows(`create ${world.path(SETTINGS)}`);
    terminal.type("y");
    expect(await terminal.status).toBe(0);
    expect(await statusOf(world)).toMatchObject({ guarded: true });
  });

  test("`add` without an answer names the settings, and changes nothing", async () => {
    const world = claude();
    const { error } = await world.json(["add", "../source/a", "--agent", "claude-code"]);
    expect(error).toMatchObject({ code: "approval_required", message: expect.stringContaining(world.path(SETTINGS)) });
    expect(world.tree("../user")).toEqual({});
  });

  test.for([
    ["with `--no-guard`", ["--agent", "claude-code", "--no-guard"], "Claude Code"],
    ["for an agent with no hook", ["--agent", "windsurf"], "no hook for `windsurf`"],
    ["when an agent that it did not name reads the folder", [], "Codex"],
  ])("`add` says that scripts are not confined %s", async ([, flags, who]) => {
    const world = claude({ "../user/.codex/config.toml": "" });
    const { stderr } = await world.ok("add", "../source/a", "-y", ...flags);
    expect(stderr).toMatch(new RegExp(`${who}.*they are not confined`));
    expect(Object.keys(world.tree("../user"))).toEqual([".codex", ".codex/config.toml"]);
  });

  test("`install` guards those agents of the lock file that the user has, once they agree", async () => {
    const world = claude({ [SETTINGS]: "{}" });
    await world.ok("add", "../source/a", "--agent", "claude-code,gemini-cli", "--no-guard", "-y");
    expect((await world.ok("install")).stderr).toContain("`skillcell guard --agent claude-code`");
    await world.ok("install", "--no-guard", "-y");
    expect(world.read(SETTINGS)).toBe("{}");
    expect((await world.ok("install", "-y")).stdout).toContain(`changed ${world.path(SETTINGS)}`);
    expect(existsSync(world.path("../user/.gemini"))).toBe(false);
  });
});
