import { findCommand } from "./command-word.js";

/*
 * The `skillcell` command only parses arguments and prints. `bin.ts` loads this file with V8's code cache. `program.ts`
 * lists the commands in `commands/`, and parses their flags. `session.ts` makes a host, runs one command, and prints
 * the `Report` that it returns. Commands import their features lazily, to keep the start fast.
 */

/**
 * `run` and `exec` have their own parsers, because most of their arguments belong to the skill. They load no other
 * command.
 */
export async function main(argv: string[]): Promise<void> {
  const at = findCommand(argv);
  const rest = argv.toSpliced(at, 1);
  if (argv[at] === "run" && (await (await import("./commands/run.js")).runCommand(rest))) return;
  if (argv[at] === "exec" && (await (await import("./commands/exec.js")).execCommand(rest))) return;
  // Only the guard's wrapper calls this, so the help does not list it.
  if (argv[0] === "rerouted") return (await import("./commands/exec.js")).reroutedCommand(rest);
  await (await import("./program.js")).runProgram(at < 0 ? argv : [argv[at] as string, ...rest]);
}
