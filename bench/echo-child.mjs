import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const SCRIPT = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => process.stdout.write(JSON.stringify(JSON.parse(line)) + "\\n"))`;

export const INPUT = { text: "hello" };

/** The baseline for a warm call: a plain Node child that echoes JSON lines. */
export function echoChild() {
  const child = spawn(process.execPath, ["-e", SCRIPT], { stdio: ["pipe", "pipe", "inherit"] });
  let answer;
  createInterface({ input: child.stdout }).on("line", (line) => answer(JSON.parse(line)));
  const call = () =>
    new Promise((resolve) => {
      answer = resolve;
      child.stdin.write(`${JSON.stringify(INPUT)}\n`);
    });
  return { call, close: () => child.stdin.end() };
}
