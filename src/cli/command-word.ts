/** Returns the index of the command's name, or -1. The common flags may come before the name. */
export function findCommand(argv: string[]): number {
  return argv.findIndex(
    (word, at) => !word.startsWith("-") && !["--workspace", "--config"].includes(argv[at - 1] ?? ""),
  );
}
