import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import { World } from "../support/world.js";

const specific = ({ hookSpecificOutput: answer = {} }) => ({
  command: answer.updatedInput?.command,
  decision: answer.permissionDecision,
  reason: answer.permissionDecisionReason,
});

/** For each agent with a hook line: its file under the user's home, that line, its request, and what its answer says. */
export const FORMATS = {
  "claude-code": {
    file: ".claude/settings.json",
    line: ({ hooks }) => hooks.PreToolUse.at(-1).hooks[0].command,
    request: ({ command, cwd }) => ({ tool_name: "Bash", tool_input: { command }, cwd }),
    read: specific,
  },
  codex: {
    file: ".codex/hooks.json",
    line: ({ hooks }) => hooks.PreToolUse.at(-1).hooks[0].command,
    request: ({ command, cwd }) => ({ tool_name: "Bash", tool_input: { command }, cwd }),
    read: specific,
  },
  "gemini-cli": {
    file: ".gemini/settings.json",
    line: ({ hooks }) => hooks.BeforeTool.at(-1).hooks[0].command,
    request: ({ command, cwd }) => ({ tool_name: "run_shell_command", tool_input: { command }, cwd }),
    read: ({ hookSpecificOutput, decision, reason }) => ({
      command: hookSpecificOutput?.tool_input.command,
      decision,
      reason,
    }),
  },
  "github-copilot": {
    file: ".copilot/hooks/skillcell.json",
    line: ({ hooks }) => hooks.preToolUse[0].bash,
    request: ({ command, cwd }) => ({ toolName: "bash", toolArgs: { command }, cwd }),
    read: (answer) => ({
      command: answer.modifiedArgs?.command,
      decision: answer.permissionDecision,
      reason: answer.permissionDecisionReason,
    }),
  },
  cursor: {
    file: ".cursor/hooks.json",
    line: ({ hooks }) => hooks.preToolUse.at(-1).command,
    request: ({ command, cwd }) => ({
      tool_name: "Shell",
      tool_input: { command, working_directory: cwd },
      workspace_roots: [cwd],
    }),
    read: (answer) => ({
      command: answer.updated_input?.command,
      decision: answer.permission,
      reason: answer.agent_message,
    }),
  },
};

export const skillAt = (folder, script = 'echo "confined: $SKILL_DIR"') => ({
  [`${folder}/SKILL.md`]: `---\nname: ${folder.split("/").at(-1)}\ndescription: A sample.\n---\nRun \`go.sh\`.\n`,
  [`${folder}/go.sh`]: `${script}\n`,
});

/** A world that plays an agent's part: it starts the hook from the agent's settings, and runs what the hook answers. */
export class AgentWorld extends World {
  constructor(agent, files = {}) {
    super(files);
    this.agent = agent;
    this.format = FORMATS[agent];
  }

  async ok(...args) {
    const result = await this.cli(args);
    expect(result.status, result.stderr).toBe(0);
    return result;
  }

  async guard(...flags) {
    await this.ok("guard", "--agent", this.agent, "-y", ...flags);
    this.line = this.format.line(JSON.parse(this.read(`../user/${this.format.file}`)));
    return this;
  }

  sh(line, { cwd = ".", env = {}, input = "" } = {}) {
    return spawnSync("/bin/sh", ["-c", line], { cwd: this.path(cwd), env: this.env(env), input, encoding: "utf8" });
  }

  /** A Codex transcript whose present turn has this sandbox. */
  transcript(type, more = {}) {
    const turn = (sandbox) => ({
      type: "turn_context",
      payload: { cwd: this.workspace, sandbox_policy: { type: sandbox }, ...more },
    });
    const quoted = { type: "response_item", payload: { output: JSON.stringify(turn("danger-full-access")) } };
    const lines = [turn("workspace-write"), turn(type), quoted];
    this.write({ "../transcript.jsonl": lines.map((each) => `${JSON.stringify(each)}\n`).join("") });
    return { transcript_path: join(this.root, "transcript.jsonl") };
  }

  hook(command, { cwd = ".", more = {}, env = {} } = {}) {
    const request = { ...this.format.request({ command, cwd: this.path(cwd) }), ...more };
    const input = JSON.stringify(request);
    const { status, stdout, stderr } = this.sh(this.line, {
      input,
      env: { CLAUDE_PROJECT_DIR: this.workspace, ...env },
    });
    return { status, stderr, ...this.format.read(JSON.parse(stdout || "{}")) };
  }

  /** Runs the line that the hook gives for a command, which must be rerouted. */
  rerouted(command, options = {}) {
    const answer = this.hook(command, options);
    expect(answer).toMatchObject({ status: 0, command: expect.stringContaining("skillcell-exec") });
    return this.sh(answer.command, { cwd: options.cwd, env: options.shellEnv });
  }
}
