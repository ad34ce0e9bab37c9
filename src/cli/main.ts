import { findCommand } from "./command-word.js";

/** `run` has a parser of its own, since its flags depend on the skill. It loads nothing of the other commands. */
export async function main(argv: string[]): Promise<void> {
  const at = findCommand(argv);
  const rest = argv.toSpliced(at, 1);
  if (argv[at] === "run" && (await (await import("./commands/run.js")).runCommand(rest))) return;
  await (await import("./program.js")).runProgram(at < 0 ? argv : [argv[at] as string, ...rest]);
}
