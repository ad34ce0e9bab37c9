/** Where the command's name stands, since the common flags may come before it. Gives -1 if there is none. */
export function findCommand(argv: string[]): number {
  return argv.findIndex(
    (word, at) => !word.startsWith("-") && !["--workspace", "--config"].includes(argv[at - 1] ?? ""),
  );
}
