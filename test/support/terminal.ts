import { spawn } from "node:child_process";
import { expect } from "vitest";
import { needs } from "./processes.js";
import { BIN } from "./world.js";

/** Runs a shell line at a real terminal. */
export function atTerminal(context, world, line) {
  needs(context, "script");
  if (process.platform !== "linux") context.skip("needs the `script` of util-linux");
  const command = `stty cols 200 rows 50; skillcell() { "${process.execPath}" "${BIN}" "$@"; }; trap : INT; ${line}`;
  const child = spawn("script", ["-qec", command, "/dev/null"], {
    cwd: world.workspace,
    env: world.env({ TERM: "xterm", SHELL: "/bin/sh", CI: "" }),
  });
  let screen = "";
  child.stdout.setEncoding("utf8").on("data", (text) => (screen += text));
  const status = new Promise((resolve) => child.on("close", resolve));
  const shows = (text) => expect.poll(() => screen, { timeout: 20_000 }).toContain(text);
  return { shows, status, type: (keys) => child.stdin.write(keys) };
}
