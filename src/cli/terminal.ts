import { once } from "node:events";
import type { Failure } from "../contract/errors.js";
import { describeProblem, type Problem } from "../contract/problem.js";

const UNSAFE = /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu;
const COLOURS = { error: 31, warning: 33, hint: 36, dim: 2 };

/**
 * Escapes control and bidirectional characters, so that untrusted text cannot move the cursor or reorder what is shown.
 */
export function printable(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

function painted(style: keyof typeof COLOURS, text: string): string {
  return process.stderr.isTTY && !process.env.NO_COLOR ? `\x1b[${COLOURS[style]}m${text}\x1b[0m` : text;
}

/** Ignores `EPIPE`, because a reader such as `head` may close the pipe early. */
function write(stream: NodeJS.WriteStream, text: string): void {
  if (stream.listenerCount("error") === 0) {
    stream.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code === "EPIPE" || stream === process.stderr) return;
      process.exitCode = 1;
      write(process.stderr, `error: Cannot write the output: ${error.message}.\n`);
    });
  }
  stream.write(text);
}

/** Prints data unchanged, except that control characters are escaped at a terminal. */
export function printData(text: string): void {
  write(process.stdout, process.stdout.isTTY ? printable(text.replaceAll("\r\n", "\n")) : text);
}

export function printJson(data: unknown, isIndented = process.stdout.isTTY): void {
  printData(`${JSON.stringify(data, undefined, isIndented ? 2 : undefined)}\n`);
}

/** Waits for a slow reader of standard output. Returns false once the reader has closed it. */
export async function roomToPrint(): Promise<boolean> {
  const { stdout } = process;
  if (stdout.writableNeedDrain && !stdout.destroyed) await Promise.allSettled([once(stdout, "drain")]);
  return !stdout.destroyed && !stdout.errored;
}

export function localTime(iso: string): string {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60e3).toISOString().slice(0, 19).replace("T", " ");
}

export function printText(text: string): void {
  write(process.stdout, `${printable(text.trimEnd())}\n`);
}

/** Prints a message to standard error, so that standard output holds only data. */
export function say(text: string, label?: "error" | "warning" | "hint"): void {
  write(process.stderr, `${label ? `${painted(label, `${label}:`)} ` : ""}${printable(text)}\n`);
}

export function sayProblem(label: "error" | "warning", problem: Problem): void {
  say(describeProblem(problem), label);
  if (problem.hint) say(problem.hint, "hint");
}

/** A failed program's standard error has been shown as logs already. With `showsOutput`, its standard output comes first. */
export function sayFailure({ code, message, hint, details }: Failure, showsOutput = true): void {
  const printed = showsOutput && typeof details.stdout === "string" ? details.stdout.trimEnd() : "";
  if (printed !== "") say(printed.replaceAll("\r\n", "\n"));
  const isOurs = code === "invalid_manifest" || code === "invalid_config";
  const problems = isOurs && Array.isArray(details.problems) ? (details.problems as Problem[]) : [];
  for (const problem of problems) sayProblem("error", { ...problem, message: `${problem.message} [${code}]` });
  if (problems.length > 0) return;
  const type = code === "skill_failed" && typeof details.type === "string" ? `: ${details.type}` : "";
  say(`${message} [${code}${type}]`, "error");
  // A skill throws a typed failure on purpose, so its stack is shown only by `runs show`.
  const frames =
    typeof details.stack === "string" && type === ""
      ? details.stack.split("\n").filter((line) => /^\s+at /.test(line))
      : [];
  for (const frame of frames.slice(0, 8)) write(process.stderr, `${painted("dim", printable(frame))}\n`);
  if (hint) say(hint, "hint");
}

/** Lines of aligned columns. */
export function table(rows: string[][], indent = ""): string {
  const cells = rows.map((row) => row.map(oneLine));
  const widths = (cells[0] ?? []).map((_cell, column) =>
    cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  return cells
    .map((row) => (indent + row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")).trimEnd())
    .join("\n");
}

export function fitToTerminal(text: string, width = process.stdout.columns): string {
  const fit = (line: string) => (line.length > width ? `${[...line].slice(0, width - 1).join("")}…` : line);
  return width ? text.split("\n").map(fit).join("\n") : text;
}
