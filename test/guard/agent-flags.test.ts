/** @module-tag real */
import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { fromPs } from "../../src/guard/agents/rules.js";
import { needs } from "../support/processes.js";

test("without `/proc`, an agent's flags are read from `ps`, and a rule keeps its spaces", (context) => {
  needs(context, "/bin/ps");
  const flags = ["--disallowedTools", "Bash(git push *)", "-s", "read-only"];
  const agent = spawn(process.execPath, ["-e", "process.stdin.resume()", "--", ...flags]);
  onTestFinished(() => void agent.kill());
  const { words, parent } = fromPs(agent.pid);
  expect([words.slice(-4), parent]).toEqual([flags, process.pid]);
});
