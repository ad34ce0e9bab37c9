import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { toFailure } from "../contract/errors.js";
import { shellWord } from "../contract/shell-word.js";
import { realPath, statOf } from "../disk/paths.js";
import type { Adapter } from "./agents/adapter.js";
import { ADAPTERS } from "./agents/adapters.js";
import { AGENT_LIMIT_SECONDS, BROKEN } from "./launchers.js";
import { EVERYWHERE, type GuardPlaces, guardPlaces } from "./places.js";
import { coverageOf, covers, settingsChanges } from "./setup.js";

export interface GuardStatus {
  agent: string;
  /** `broken` means that the guard is set up here and does not work. `absent` means that the agent has no settings at all. */
  state: "guarded" | "broken" | "unguarded" | "absent";
  guarded: boolean;
  reason: string;
  fix?: string;
}

function shell(line: string, cwd: string, input: string): Promise<{ status: unknown; stdout: string; stderr: string }> {
  const options = { cwd, timeout: AGENT_LIMIT_SECONDS * 1000, env: { ...process.env, CLAUDE_PROJECT_DIR: cwd } };
  return new Promise((settle) => {
    const child = execFile("/bin/sh", ["-c", line], options, (error, stdout, stderr) =>
      settle({ status: error ? error.code : 0, stdout, stderr }),
    );
    // The status tells of a hook that ended before it had read its request.
    child.stdin?.on("error", () => undefined).end(input);
  });
}

/**
 * Starts the hook as the agent would, for a script of a skill that is made for the test, and then runs the rerouted line.
 * The skill is deleted first, so the wrapper must report it missing, and no run is recorded. Returns what went wrong, if anything did.
 */
async function testHook(agent: Adapter, places: GuardPlaces, workspace: string): Promise<string | undefined> {
  const folder = realPath(mkdtempSync(join(tmpdir(), "guard-test-")));
  const skill = join(folder, ".agents/skills/guard-test");
  const consult = (command: string) =>
    shell(agent.hookLine(places), workspace, JSON.stringify(agent.sample({ command, cwd: workspace })));
  try {
    mkdirSync(skill, { recursive: true });
    writeFileSync(join(skill, "SKILL.md"), "---\nname: guard-test\ndescription: Tests the guard.\n---\nRun `check`.\n");
    writeFileSync(join(skill, "check"), "#!/bin/sh\n");
    const { status, stdout, stderr } = await consult(shellWord(join(skill, "check")));
    if (status !== 0 || stdout.includes(BROKEN)) return `the hook fails: ${firstLine(stderr)}`;
    const quoted = /"command":("(?:[^"\\]|\\.)*")/.exec(stdout)?.[1];
    if (!quoted) return "the hook did not reroute a skill's script";
    rmSync(skill, { recursive: true });
    const ran = await shell(JSON.parse(quoted), workspace, "");
    return ran.stderr.includes(`no skill at \`${skill}\``) ? undefined : `the wrapper fails: ${firstLine(ran.stderr)}`;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function firstLine(output: string): string {
  const lines = output.split("\n").filter((line) => line.trim() !== "" && !line.includes(BROKEN));
  return (lines.find((line) => /error/i.test(line)) ?? lines[0] ?? "it is missing, or gives no reason").replace(
    /\.$/,
    "",
  );
}

async function statusOf(
  agent: Adapter,
  places: GuardPlaces,
  workspace: string,
): Promise<Omit<GuardStatus, "agent" | "guarded">> {
  const guarded = coverageOf(places)[agent.name];
  const fix = `Run \`skillcell guard --agent ${agent.name}\`.`;
  if (!covers(guarded, workspace)) {
    if (!statOf(agent.folder())) return { state: "absent", reason: `there is no ${agent.folder()}` };
    return { state: "unguarded", reason: `the guard is not set up${guarded ? " for this workspace" : ""}`, fix };
  }
  try {
    const [change] = settingsChanges(agent, places, true);
    if (change) return { state: "broken", reason: `the guard's entry in ${change.file} is missing or changed`, fix };
    const failure = await testHook(agent, places, workspace);
    if (failure) return { state: "broken", reason: failure, fix };
    const obstacle = await agent.obstacle?.(workspace);
    if (obstacle) return { state: "broken", ...obstacle };
  } catch (error) {
    return {
      state: "broken",
      reason: toFailure(error).message.replace(/\.$/, ""),
      fix: "Correct the agent's settings.",
    };
  }
  const where = guarded?.includes(EVERYWHERE) ? "in every project" : "in this workspace";
  return { state: "guarded", reason: `${where}; the hook rerouted a test command` };
}

export function guardStatus(home: string, workspace: string, agents = ADAPTERS): Promise<GuardStatus[]> {
  return Promise.all(
    agents.map(async (agent) => {
      const status = await statusOf(agent, guardPlaces(home), workspace);
      return { agent: agent.name, guarded: status.state === "guarded", ...status };
    }),
  );
}
