import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { isOnePipeline, parseLsof, stagesByLsof } from "../../src/disk/pipelines.js";
import { needs, REAL } from "../support/processes.js";

test("on macOS, two pipelines of one shell are told apart by their pipes' handles", () => {
  const pipe = (fd, own, peer) => `f${fd}\ntPIPE\nd0x${own}\nn->0x${peer}\n`;
  const terminal = (fd) => `f${fd}\ntCHR\ni711\nn/dev/ttys001\n`;
  const stages = parseLsof(
    [
      `p10\n${terminal(0)}${pipe(1, "a1", "a2, cnt=12")}`,
      `p11\n${pipe(0, "a2", "a1")}${pipe(1, "b1", "b2")}`,
      `p12\n${pipe(0, "b2", "b1")}${terminal(1)}`,
      `p20\n${pipe(0, "c2", "c1")}${pipe(1, "d1", "d2")}`,
    ].join(""),
  );
  expect([11, 12, 20].map((pid) => isOnePipeline(pid, 10, stages))).toEqual([true, true, false]);
});

test("the real `lsof` shows the stages of a pipeline", REAL, async (context) => {
  needs(context, "lsof", ["-v"]);
  const stage = "sh -c 'echo $$ >&2; exec cat'";
  const shell = spawn("sh", ["-c", `${stage} | cat | ${stage}`]);
  onTestFinished(() => shell.stdin.end());
  let said = "";
  shell.stderr.on("data", (text) => (said += text));
  while (said.split("\n").length < 3) await once(shell.stderr, "data");
  const [first, last] = said.split("\n").map(Number);
  const stages = stagesByLsof();
  expect([isOnePipeline(first, last, stages), isOnePipeline(first, shell.pid, stages)]).toEqual([true, false]);
});
