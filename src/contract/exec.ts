import { SkillcellError } from "./errors.js";
import { shellWord } from "./shell-word.js";

/** What `exec` runs: one line for the shell, or a program and its arguments. */
export interface ExecInput {
  command?: string;
  argv?: string[];
  stdin?: string;
}

/** How a command ended. If a stream was sent elsewhere, only its last 16 KB is here. */
export interface ExecOutput {
  /** The program's own status, or 128 plus the number of the signal that ended it. */
  exitCode: number;
  stdout: string;
  stderr: string;
}

export function checkExecInput({ command, argv }: ExecInput): void {
  if ((command === undefined) !== (argv === undefined)) return;
  throw new SkillcellError("invalid_input", "Give either `command` or `argv`.", {
    hint: "`command` is one line for the shell, and `argv` is a program and its arguments.",
  });
}

export function wordsToRun({ command = "", argv }: ExecInput, shell: string): string[] {
  return argv ?? [shell, "-c", "--", command];
}

/** The command as a person would type it. */
export function commandLineOf({ command, argv = [] }: ExecInput): string {
  return command ?? argv.map(shellWord).join(" ");
}
