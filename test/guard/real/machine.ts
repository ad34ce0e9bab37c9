import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, realpathSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { shellWord } from "../../../src/contract/shell-word.js";
import { needs } from "../../support/processes.js";
import { BIN, World } from "../../support/world.js";
import { AGENTS, PORT } from "./agents.js";

// The agents' sandboxes and the jail all treat `/tmp` specially, and nobody's home directory is in it.
process.env.TMPDIR = "/var/tmp";

export const TOKEN = "token-of-the-user";

/** The agents' machine-wide settings, which a session must not see. */
const SYSTEM_SETTINGS = ["/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/opencode"];

/** Finds a program in the folder that `TEST_AGENTS` names, or else on the PATH. */
function find(program) {
  const { TEST_AGENTS, PATH } = process.env;
  const folders = [...(TEST_AGENTS ? [join(TEST_AGENTS, "node_modules/.bin")] : []), ...PATH.split(delimiter)];
  return folders.map((folder) => join(folder, program)).find(existsSync);
}

/** The command that starts an agent. Skips the test where the agent, or the Node that it needs, is missing. */
function launcher(context, program) {
  const found = find(program) ?? context.skip(`needs \`${program}\`, in TEST_AGENTS or on the PATH`);
  const file = realpathSync(found);
  if (!file.endsWith(".js")) return [file];
  const node = Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : find("node22");
  return [node ?? context.skip(`\`${program}\` needs Node 22, or \`node22\` on the PATH`), file];
}

/** A user's machine with one real agent and `skillcell` on the PATH, and a token in the environment. */
export class Machine extends World {
  bin = join(this.root, "bin");

  constructor(context, name, options = {}) {
    for (const program of ["bwrap", "python3"]) needs(context, program);
    if (options.sandbox) needs(context, "socat", ["-V"]);
    const command = launcher(context, AGENTS[name].program);
    super();
    Object.assign(this, { name, options, agent: AGENTS[name] });
    renameSync(this.home, join(this.user, ".skillcell"));
    this.home = join(this.user, ".skillcell");
    for (const folder of [this.bin, join(this.root, "tmp")]) mkdirSync(folder);
    const programs = { skillcell: BIN, node: process.execPath, bwrap: find("bwrap") };
    for (const [program, target] of Object.entries(programs)) symlinkSync(target, join(this.bin, program));
    const start = `#!/bin/sh\nexec ${command.map(shellWord).join(" ")} "$@"\n`;
    writeFileSync(join(this.bin, this.agent.program), start, { mode: 0o755 });
    for (const [path, content] of Object.entries(this.agent.files(options)))
      this.write({ [`../user/${path}`]: content });
  }

  /** The whole environment of the agent and of Skillcell. Nothing comes from the person who runs the tests. */
  env(more = {}) {
    return {
      HOME: this.user,
      PATH: `${this.bin}:/usr/bin:/bin`,
      SHELL: "/bin/bash",
      TMPDIR: join(this.root, "tmp"),
      LANG: "C.UTF-8",
      NO_COLOR: "1",
      DO_NOT_TRACK: "1",
      SKILLCELL_SYSTEM: join(this.root, "system"),
      DEPLOY_TOKEN: TOKEN,
      ...this.agent.env,
      ...more,
    };
  }

  /** Makes another copy of the command the one on the PATH. */
  useSkillcell(file) {
    rmSync(join(this.bin, "skillcell"));
    symlinkSync(file, join(this.bin, "skillcell"));
  }

  /** Runs the `skillcell` on the PATH, as the user does in a terminal, and returns what it printed. It must succeed. */
  async skillcell(...args) {
    const child = this.offline(["skillcell", ...args]);
    child.stdin.end();
    const [[status], stdout, stderr] = await Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
    expect(status, stdout + stderr).toBe(0);
    return stdout;
  }

  /** Starts a program in a network namespace that has only loopback. Its processes end with the test. */
  offline(argv) {
    const hidden = SYSTEM_SETTINGS.filter(existsSync).flatMap((folder) => ["--tmpfs", folder]);
    const namespace = ["--dev-bind", "/", "/", ...hidden, "--unshare-net", "--die-with-parent"];
    const child = spawn("bwrap", [...namespace, ...argv], { cwd: this.workspace, env: this.env(), detached: true });
    onTestFinished(() => {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
    });
    return child;
  }

  /**
   * Runs one session, in which the model makes the given calls in order, and returns what it was told under the same keys.
   * A call is a command line, `[command line, working folder]`, or `{name, input}` for another tool.
   */
  async session(steps, { more = [], ...options } = {}) {
    const { program, wire, tool, input, args } = this.agent;
    const calls = Object.values(steps).map((step) => (step.name ? step : { input: input(...[step].flat()) }));
    const argv = [program, ...args({ ...this.options, ...options }), ...more];
    const child = this.offline([process.execPath, join(import.meta.dirname, "session.mjs")]);
    child.stdin.end(JSON.stringify({ argv, env: this.env(), wire, tool, calls, port: PORT }));
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr)]);
    expect(stderr).toBe("");
    const { status, log, results } = JSON.parse(stdout);
    expect({ status, answered: results.length }, log).toEqual({ status: 0, answered: calls.length });
    return Object.fromEntries(Object.keys(steps).map((key, at) => [key, results[at]]));
  }

  /** Trusts Codex's hooks, as a user does under `/hooks`. Codex gives each hook's key and hash. */
  async trustHooks() {
    const child = this.offline(["codex", "app-server"]);
    const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
    send({ id: 1, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } });
    for await (const line of createInterface(child.stdout)) {
      const { id, result, error } = JSON.parse(line);
      expect(error).toBeUndefined();
      if (id === 1) send({ id: 2, method: "hooks/list", params: { cwds: [this.workspace] } });
      if (id === 2) {
        const trusted = result.data[0].hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]);
        const edit = { keyPath: "hooks.state", value: Object.fromEntries(trusted), mergeStrategy: "upsert" };
        send({ id: 3, method: "config/batchWrite", params: { edits: [edit] } });
      }
      if (id === 3) break;
    }
    child.stdin.end();
    await once(child, "exit");
  }
}
