import { findCommand } from "./command-word.js";

/** `run` and `exec` have parsers of their own, since most of their words are not ours. They load nothing of the other commands. */
export async function main(argv: string[]): Promise<void> {
  const at = findCommand(argv);
  const rest = argv.toSpliced(at, 1);
  if (argv[at] === "run" && (await (await import("./commands/run.js")).runCommand(rest))) return;
  if (argv[at] === "exec" && (await (await import("./commands/exec.js")).execCommand(rest))) return;
  await (await import("./program.js")).runProgram(at < 0 ? argv : [argv[at] as string, ...rest]);
}
