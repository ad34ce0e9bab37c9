import { existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { hookScript } from "../../src/guard/launchers.js";
import { guardPlaces } from "../../src/guard/places.js";
import { needs, REAL } from "../support/processes.js";
import { CHECKOUT } from "../support/world.js";
import { AgentWorld, FORMATS, skillAt } from "./support.js";

const GO = "sh .agents/skills/a/go.sh";

function guarded(agent = "claude-code", files = {}) {
  return new AgentWorld(agent, { ...skillAt(".agents/skills/a"), ...files }).guard();
}

async function approved(context, agent?, files?, ...flags) {
  needs(context, "bwrap");
  const world = await guarded(agent, files);
  await world.ok("approve", "a", ...flags);
  return world;
}

describe.for(Object.keys(FORMATS))("%s", (agent) => {
  test("the hook reroutes a skill's script once, and leaves other commands alone", REAL, async (context) => {
    const world = await approved(context, agent);
    expect(world.hook("npm test | tail -3")).toMatchObject({ status: 0, command: undefined, reason: undefined });
    const { command } = world.hook(GO);
    expect(world.hook(command)).toMatchObject({ status: 0, command: undefined, reason: undefined });
    expect(world.sh(command)).toMatchObject({
      status: 0,
      stdout: `confined: ${world.path(".agents/skills/a")}\n`,
      stderr: "",
    });
    expect((await world.json(["runs", "list"])).runs).toMatchObject([{ status: "ok" }]);
  });

  test("a model cannot approve a skill, or run two skills in one line", async () => {
    const world = await guarded(agent, skillAt(".agents/skills/b"));
    const decision = agent === "claude-code" ? "ask" : "deny";
    expect(world.hook("skillcell approve a")).toMatchObject({
      decision,
      reason: expect.stringContaining("Only a person"),
    });
    expect(world.hook(`skillcell approve a && ${GO}`).decision).toBe("deny");
    expect(world.hook(`${GO} | sh .agents/skills/b/go.sh`)).toMatchObject({
      decision: "deny",
      reason: expect.stringMatching(/2 skills \(`a`, `b`\).*command of its own/),
    });
  });

  test("without the home folder, only commands that mention skills are blocked", async () => {
    const world = await guarded(agent);
    rmSync(join(world.home, "guard"), { recursive: true });
    const advice = expect.stringContaining("`skillcell guard --remove`");
    const blocked = agent === "github-copilot" ? { decision: "deny", reason: advice } : { status: 2, stderr: advice };
    for (const line of [GO, "skillcell approve a"]) expect(world.hook(line)).toMatchObject(blocked);
    expect(world.hook("npm test")).toMatchObject({ status: 0, decision: agent === "cursor" ? "allow" : undefined });
  });
});

test("opencode's plugin changes the command in place, keeps the user's rules, and throws to block", async () => {
  const world = new AgentWorld("opencode", {
    ...skillAt(".agents/skills/a"),
    "../user/.config/package.json": { type: "module" },
  });
  await world.ok("guard", "--agent", "opencode", "-y");
  const code = `
    const { SkillcellGuard } = await import(${JSON.stringify(pathToFileURL(world.path("../user/.config/opencode/plugins/skillcell.js")))});
    const plugin = await SkillcellGuard({ directory: process.cwd() });
    await plugin.config({ permission: { bash: { "*": "allow", "perl *": "deny", "*/skillcell-exec run *": "allow" } } });
    for (const command of ["ls", "sh go.sh", "perl go.sh"]) {
      const args = { command, workdir: command === "ls" ? "." : ".agents/skills/a" };
      await plugin["tool.execute.before"]({ tool: "bash" }, { args }).then(() => console.log(args.command), ({ message }) => console.log(message));
    }`;
  world.write({ "../drive.mjs": code });
  const drive = () => world.sh(`"${process.execPath}" ../drive.mjs`).stdout.trim().split("\n");
  expect(drive()).toEqual([
    "ls",
    expect.stringMatching(/skillcell-exec run a \w+ 'sh go.sh'$/),
    expect.stringContaining("`perl *` in opencode denies"),
  ]);
  rmSync(join(world.home, "guard"), { recursive: true });
  expect(drive().slice(0, 2)).toEqual(["ls", expect.stringContaining("is not working")]);
});

describe("a hook that fails", () => {
  test.for([
    [
      "crashes after it has read the request",
      "require('fs').readFileSync(0); process.kill(process.pid, 'SIGKILL')",
      "/usr/bin/timeout",
    ],
    ["is missing", undefined, "/usr/bin/timeout"],
    ["hangs", "setInterval(() => {}, 1000)", "/usr/bin/timeout"],
    ["hangs on a machine without `timeout`", "setInterval(() => {}, 1000)", undefined],
  ])("and %s blocks a skill's command, and no other", async ([, code, timeout], context) => {
    if (timeout && !existsSync(timeout)) context.skip("needs `timeout`");
    const world = await guarded("claude-code", code ? { "../broken.cjs": code } : {});
    const places = guardPlaces(world.home);
    const script = hookScript(places, {
      node: process.execPath,
      hook: world.path("../broken.cjs"),
      command: "",
      timeout,
    });
    world.write({ [places.hook]: script.replace(/(KILL|sleep) 20 /, "$1 1 ") });
    expect(world.hook(GO).status).toBe(2);
    expect(world.hook("sh go.sh", { cwd: ".agents/skills/a" }).status).toBe(2);
    expect(world.hook("sh ~/.claude-work/skills/a/go.sh").status).toBe(2);
    expect(world.hook("cd ../../..", { cwd: ".agents/skills/a" }).status).toBe(0);
    expect(world.hook("npm test").status).toBe(0);
  });

  test("is not the case on a machine without `timeout`, or with the agent's `NODE_OPTIONS`", async () => {
    const world = await guarded();
    const places = guardPlaces(world.home);
    const programs = { node: process.execPath, hook: join(CHECKOUT, "dist/hook.cjs"), command: "", timeout: undefined };
    world.write({ [places.hook]: hookScript(places, programs) });
    expect(world.hook(GO, { env: { NODE_OPTIONS: "--require=/missing" } }).command).toContain("skillcell-exec");
  });

  test("because its coverage file is damaged guards every project", async () => {
    const world = await guarded("claude-code", skillAt("../other/.agents/skills/a"));
    const elsewhere = { cwd: "../other", env: { CLAUDE_PROJECT_DIR: world.path("../other") } };
    expect(world.hook(GO, elsewhere).command).toBeUndefined();
    world.write({ [guardPlaces(world.home).coverage]: "{" });
    expect(world.hook(GO, elsewhere).command).toContain("skillcell-exec");
  });
});

test("the hook compiles its code once, and loads no parser for a line of bare words", async () => {
  const world = await guarded();
  const folder = join(world.home, "guard");
  const compiled = () =>
    readdirSync(folder).flatMap((name) => (name.endsWith(".code") ? [[name, statSync(join(folder, name)).ino]] : []));
  world.hook("git status --short");
  const first = compiled();
  expect(first).toEqual([["hook-main.cjs.code", expect.any(Number)]]);
  world.hook("npm test");
  expect(compiled()).toEqual(first);
});

describe("the wrapper", () => {
  test(
    "runs the line exactly, with its status, and shows it without the characters that defeat an agent's rule",
    REAL,
    async (context) => {
      const world = await approved(context);
      const line = `${GO} >/dev/null; cat <<'END'\nit's 100% \`a\` $(b) <(c) \\ é\nEND\nexit 7`;
      const { command } = world.hook(line);
      expect(command).toMatch(/^\S+ run a \w+ '[^'`\n\\]*'$/);
      expect(command).not.toMatch(/[$<]\(/);
      expect(world.sh(command)).toMatchObject({ status: 7, stdout: "it's 100% `a` $(b) <(c) \\ é\n" });
    },
  );

  test(
    "gives `$TMPDIR` and `~` the meaning that they have for the model, so no write is lost",
    REAL,
    async (context) => {
      const world = await approved(context, "claude-code", {
        ...skillAt(".agents/skills/a", 'echo x > "$1"'),
        "../tmp/other": "",
      });
      const env = { TMPDIR: world.path("../tmp") };
      expect(world.rerouted(`${GO} "$TMPDIR/a b" && ${GO} \${TMPDIR:-/tmp}/c && echo '$HOME ~'`, { env }).stdout).toBe(
        "$HOME ~\n",
      );
      expect([world.read("../tmp/a b"), world.read("../tmp/c")]).toEqual(["x\n", "x\n"]);
      const refused = world.rerouted(`${GO} ~/out`, { env });
      expect(refused.status).not.toBe(0);
      expect(refused.stderr).toContain(world.path("../user/out"));
    },
  );

  test("takes no flags, no other line and no ticket twice", REAL, async (context) => {
    const world = await approved(context);
    const { command } = world.hook(GO);
    const refused = { status: 125, stdout: "", stderr: expect.stringContaining("[permission_denied]") };
    for (const changed of [
      `${command} --unsandboxed`,
      command.replace(GO, "id"),
      command.replace(" run ", " ask "),
      command.replace(/ \w+ '/, " ../coverage.json '"),
    ])
      expect(world.sh(changed), changed).toMatchObject(refused);
    expect(world.sh(command).status).toBe(0);
    expect(world.sh(command)).toMatchObject(refused);
  });

  test(
    "is refused by the hook in any line but the exact form, and a used line gets a new ticket",
    REAL,
    async (context) => {
      const world = await approved(context);
      const { command } = world.hook(GO);
      const lines = [
        `${command}; id`,
        `LD_PRELOAD=./a.so ${command}`,
        `${command} > out`,
        `cd / && ${command}`,
        command.replace(GO, "id"),
        command.replace("-exec", "-e''xec"),
      ];
      for (const line of lines) expect(world.hook(line).decision, line).toBe("deny");
      world.sh(command);
      expect(world.hook(command).command).toMatch(new RegExp(`^\\S+ run a \\w+ '${GO}'$`));
    },
  );

  test("takes its home, workspace, jail and Node from nothing that the shell sets", REAL, async (context) => {
    const world = await approved(
      context,
      "claude-code",
      {
        ...skillAt(".agents/skills/a", 'pwd; echo "$GRANTED/$OTHER"; cat ../private/key'),
        "../private/key": "secret",
        "preload.cjs": "console.log('loaded')",
        "bin/bwrap": "#!/bin/sh\necho replaced\n",
      },
      ...["--allow", "env:GRANTED"],
    );
    world.sh("chmod +x bin/bwrap");
    const env = {
      ...{
        SKILLCELL_HOME: world.path("h"),
        HOME: world.workspace,
        SKILLCELL_JAIL: "sandbox-runtime",
        GRANTED: "yes",
        OTHER: "no",
      },
      ...{
        PATH: `${world.path("bin")}:${process.env.PATH}`,
        NODE_PATH: world.path("../private"),
        NODE_OPTIONS: `--require=${world.path("preload.cjs")}`,
      },
    };
    const { stdout, stderr } = world.sh(world.hook(GO).command, { cwd: "../private", env });
    expect(stdout).toBe(`${world.workspace}\nyes/\n`);
    expect(stderr).toContain("No such file");
    expect(existsSync(world.path("h"))).toBe(false);
  });

  test("keeps a skill that is approved everywhere in the agent's own workspace", REAL, async (context) => {
    needs(context, "bwrap");
    const world = new AgentWorld("claude-code", {
      ...skillAt("../source/a", "echo x > made"),
      "../user/other/.git/HEAD": "",
    });
    await world.ok("add", "../source/a", "-g", "--agent", "claude-code", "-y");
    await world.guard("-g");
    const line = "sh ~/.claude/skills/a/go.sh";
    expect(world.rerouted(line, { cwd: "../user/other" }).status).not.toBe(0);
    expect(world.rerouted(line)).toMatchObject({ status: 0, stderr: "" });
    expect([existsSync(world.path("made")), existsSync(world.path("../user/other/made"))]).toEqual([true, false]);
  });

  test(
    "runs a plugin's skill from its own folder, and a skill by a link outside the workspace",
    REAL,
    async (context) => {
      const folder = "../user/.claude/plugins/cache/tools/1.0/skills/p";
      const world = await approved(context, "claude-code", skillAt(folder));
      const refused = world.rerouted("sh go.sh", { cwd: folder });
      const [, approve] = /Ask the user to run `skillcell (.*?)`/.exec(refused.stderr);
      await world.ok(...approve.split(" "));
      expect(world.rerouted("sh go.sh", { cwd: folder }).stdout).toBe(`confined: ${world.path(folder)}\n`);
      mkdirSync(world.path("../user/.cursor/skills"), { recursive: true });
      symlinkSync(world.path(folder), world.path("../user/.cursor/skills/p"));
      expect(world.rerouted("sh ~/.cursor/skills/p/go.sh").stdout).toContain("confined");
    },
  );

  test("runs nothing that is unapproved, changed, or approved to run with no jail", REAL, async (context) => {
    needs(context, "bwrap");
    const world = await guarded();
    const unapproved = {
      status: 125,
      stdout: "",
      stderr: expect.stringContaining("Ask the user to run `skillcell approve a`"),
    };
    const refused = world.rerouted(GO);
    expect(refused).toMatchObject(unapproved);
    expect(refused.stderr).not.toContain("--yes");
    await world.ok("approve", "a");
    world.write(skillAt(".agents/skills/a", "echo changed"));
    // A skill that only reads the workspace would need no approval under `exec`.
    expect(world.rerouted(GO, { more: { permission_mode: "plan" } })).toMatchObject(unapproved);
    await world.ok("approve", "a", "--unsandboxed");
    expect(world.rerouted(GO)).toMatchObject({ status: 125, stdout: "", stderr: expect.stringContaining("no jail") });
  });
});

describe("the user's own limits", () => {
  const WRITER = skillAt(".agents/skills/a", "echo ran; echo x > made");

  test("a read-only Codex, or one whose sandbox is unknown, cannot write through a skill", REAL, async (context) => {
    const world = await approved(context, "codex", WRITER);
    const writable = world.hook(GO, { more: world.transcript("workspace-write") }).command;
    for (const [line, more] of [
      [GO, {}],
      [GO, world.transcript("read-only")],
      [writable, world.transcript("read-only")],
    ])
      expect(world.rerouted(line, { more })).toMatchObject({
        stdout: "ran\n",
        stderr: expect.stringContaining("Read-only"),
      });
    expect(existsSync(world.path("made"))).toBe(false);
    world.rerouted(GO, { more: world.transcript("workspace-write") });
    expect(world.read("made")).toBe("x\n");
  });

  test("Codex's rules forbid or ask, and so does its policy `untrusted`", async () => {
    const rules =
      '# prefix_rule(pattern=["sh"], decision="forbidden")\nprefix_rule(\n  pattern = ["git", ["push", "gc"]],\n  decision = "forbidden",\n)\nprefix_rule(pattern=["curl"], decision="prompt")\n';
    const world = await guarded("codex", { "../user/.codex/rules/own.rules": rules });
    expect(world.hook(`${GO} && git push origin`)).toMatchObject({
      decision: "deny",
      reason: expect.stringContaining('"git"'),
    });
    expect(world.hook(`${GO} && git status`).command).toContain("skillcell-exec run ");
    expect(world.hook(`curl x | ${GO}`).command).toContain("skillcell-exec ask ");
    expect(
      world.hook(GO, { more: world.transcript("workspace-write", { approval_policy: "untrusted" }) }).command,
    ).toContain("skillcell-exec ask ");
  });

  test("Claude Code's rules deny or ask, and a reroute never skips its prompt", async () => {
    const permissions = { deny: ["Bash(rm -rf:*)"], ask: ["Bash(git push *)"] };
    const world = await guarded("claude-code", { ".claude/settings.local.json": { permissions } });
    const command = expect.stringContaining("skillcell-exec");
    expect(world.hook(GO)).toMatchObject({ command, decision: undefined });
    expect(world.hook(`${GO}; timeout 5 /bin/rm -rf out`)).toMatchObject({ command: undefined, decision: "deny" });
    expect(world.hook(`${GO} && git push`)).toMatchObject({ command, decision: "ask" });
    const unattended = { more: { permission_mode: "bypassPermissions" } };
    for (const line of [`${GO} && git push`, "skillcell approve a"])
      expect(world.hook(line, unattended).decision).toBe("deny");
  });

  test("Claude Code skips its prompt only for a line that it would have run unasked", async () => {
    const world = await guarded("claude-code", { ".claude/settings.json": { permissions: { allow: ["Bash(sh *)"] } } });
    const decisions = (lines, options?) => lines.map((line) => world.hook(line, options).decision);
    expect(decisions([GO]), "the project is not trusted").toEqual([undefined]);
    world.write({ "../user/.claude.json": { projects: { [world.workspace]: { hasTrustDialogAccepted: true } } } });
    expect(decisions([GO, "cd .agents/skills/a && sh go.sh 'a b' 2>&1"])).toEqual(["allow", "allow"]);
    const others = [`${GO} && touch x`, `${GO} > x`, `${GO} $(id)`, `A=1 ${GO}`];
    expect(decisions(others)).toEqual(others.map(() => undefined));
    world.write({ ".claude/settings.json": { sandbox: { enabled: true } } });
    expect(decisions([GO])).toEqual([undefined]);
    world.write({ ".claude/settings.json": { sandbox: { enabled: true, autoAllowBashIfSandboxed: true } } });
    expect(decisions([others[0], `${GO} $X`])).toEqual(["allow", undefined]);
    expect(decisions([GO], { more: { permission_mode: "plan" } })).toEqual([undefined]);
    world.write({ ".claude/settings.local.json": { sandbox: { autoAllowBashIfSandboxed: false } } });
    expect(decisions([GO])).toEqual([undefined]);
  });

  test("Claude Code's rules for files hold in the jail", REAL, async (context) => {
    const permissions = { deny: ["Read(./private/**)", "Read(*.plan)", "Edit(/docs/**)", "Edit(./absent)"] };
    const world = await approved(context, "claude-code", {
      ...skillAt(".agents/skills/a", "cat private/a src/b.plan docs/c; echo new > docs/c"),
      ...{ ".claude/settings.json": { permissions }, "private/a": "A", "src/b.plan": "B", "docs/c": "C" },
    });
    expect(world.rerouted(GO).stdout).toBe("C");
    expect(world.read("docs/c")).toBe("C");
  });

  test.for([
    [
      "gemini-cli",
      {
        "../user/.gemini/policies/a.toml":
          '[[rule]]\ntoolName = "run_shell_command"\ncommandRegex = "sh .*go"\ndecision = "deny"\n',
      },
    ],
    ["gemini-cli", { ".gemini/settings.json": '// A comment\n{"tools": {"exclude": ["run_shell_command(sh)"]}}' }],
    ["cursor", { ".cursor/cli.json": { permissions: { deny: ["Shell(sh)"] } } }],
  ])("a deny rule of %s holds for a rerouted line", async ([agent, files]) => {
    const world = await guarded(agent, files);
    expect(world.hook(GO)).toMatchObject({ decision: "deny", reason: expect.stringContaining("denies this command") });
    expect(world.hook(`ba${GO}`).command).toContain("skillcell-exec");
  });
});
