import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { compare, interleave, median } from "./measure.mjs";
import { BIN, place } from "./place.mjs";

/** The whole hook as Claude Code starts it: the line in its settings, under a shell, with the request on standard input. */
export async function guardHook() {
  const skills = Array.from({ length: 200 }, (_, at) => [
    [
      `.claude/skills/skill-${at}/SKILL.md`,
      `---\nname: skill-${at}\ndescription: Prints a line.\n---\nRun \`line.py\`.\n`,
    ],
    [`.claude/skills/skill-${at}/line.py`, "print(1)\n"],
  ]);
  // The benchmark must not touch the settings of the person who runs it.
  delete process.env.CLAUDE_CONFIG_DIR;
  delete process.env.CLAUDE_PROJECT_DIR;
  const { workspace: cwd, env, node } = place(Object.fromEntries(skills.flat()));
  node([BIN, "guard", "--agent", "claude-code", "-y"]);
  const settings = JSON.parse(readFileSync(join(homedir(), ".claude/settings.json"), "utf8"));
  const hook = (command, isRerouted) => () => {
    const input = JSON.stringify({ hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command }, cwd });
    const line = settings.hooks.PreToolUse[0].hooks[0].command;
    const answer = execFileSync("/bin/sh", ["-c", line], { cwd, env, input, encoding: "utf8" });
    if (answer.includes("updatedInput") !== isRerouted) throw new Error(`The hook misjudged \`${command}\`.`);
  };
  const times = await interleave(60, {
    empty: () => node(["-e", ""]),
    // Its pipe and quotes make the hook load the shell parser, which a line of bare words does not.
    unrelated: hook('npm test -- --reporter="dot" 2>&1 | tail -20', false),
    rerouted: hook('cd .claude/skills/skill-150 && python3 line.py "a b"', true),
  });
  const empty = median(times.empty);
  compare(
    'The guard\'s hook for an unrelated command, with 200 skills, against `node -e ""`',
    median(times.unrelated),
    empty,
    { most: 1.3 },
  );
  compare("The same for a command that it reroutes", median(times.rerouted), empty, { most: 2 });
}
