import { SkillcellError } from "../contract/errors.js";
import { isRecord, tryParse } from "../contract/json.js";
import { type Limits, limitExceeded } from "../contract/limits.js";
import { clip, skillFailed } from "./thrown.js";

/** The cause of a failure is looked for only at the end of standard error, since earlier lines may be any log. */
const TAIL_LENGTH = 4000;
const OUT_OF_MEMORY =
  /^MemoryError|heap out of memory|std::bad_alloc|memory allocation of \d+ bytes failed|^Out of memory!/m;

/** A line that closes a trace: a frame of Node, Java, .NET or Ruby, the rule under Python's exception group, or Rust's note. */
const TRACE_LINE = /^\s+(?:at |from \S+:\d|\.\.\. \d+ )|^\s*\+-+$|^note: run with `RUST_BACKTRACE/;
/** Node prints an error's own properties in braces after its last frame. */
const ERROR_PROPERTIES = /(?<=^ +at .*) \{\n(?: .*\n)*\}$/gm;

/** If standard error ends with a trace, the line before it that says what went wrong. */
function lastWords(stderr: string): string | undefined {
  // After an uncaught error, Node prints the stack and then its own version.
  const uncaught = /(?:^|\n)Node\.js v\d.*$/.test(stderr) && stderr.match(/^\w*(?:Error|Exception)\b.*/gm)?.at(-1);
  if (uncaught) return uncaught;
  const panic = /^goroutine \d+ \[/m.test(stderr) && /^(?:panic|fatal error): .*/m.exec(stderr)?.[0];
  if (panic) return panic;
  const lines = stderr.replace(ERROR_PROPERTIES, "").split("\n");
  const end = lines.findLastIndex((line) => line.trim() !== "" && !TRACE_LINE.test(line));
  if (end === lines.length - 1) return undefined;
  // A message may have several lines, of which the first names the error.
  const start = lines.findLastIndex((line, at) => at < end && (line.trim() === "" || TRACE_LINE.test(line)));
  const named = lines.slice(start + 1, end + 1).findLast((line) => /(?:Error|Exception)(?: \[\w+\])?: /.test(line));
  const isNamed = named !== undefined && /^\s+at /.test(lines[end + 1] ?? "");
  return (isNamed ? named : lines[end])?.replace(/^\s*\| /, "");
}

export function missingLibrary(stderr: string): string | undefined {
  return /([\w.+-]+\.so[\d.]*): cannot open shared object|Library not loaded: (\S+)/
    .exec(stderr)
    ?.slice(1)
    .find(Boolean);
}

/** Converts an error that a program described in JSON. A JSON-RPC error has its type, hint and details under `data`. */
export function structuredError(said: unknown, more: Record<string, unknown> = {}): SkillcellError | undefined {
  const error = isRecord(said) && isRecord(said.error) ? said.error : said;
  if (isRecord(error) && typeof error.error === "string") return skillFailed({ message: error.error, ...error }, more);
  if (!isRecord(error) || (typeof error.message !== "string" && typeof error.type !== "string")) return undefined;
  if (typeof error.code !== "number") return skillFailed(error, more);
  const { type, retryable, hint, details, ...rest } = isRecord(error.data) ? error.data : { details: error.data };
  return skillFailed(
    { type, retryable, hint, details: details ?? rest, message: error.message },
    { ...more, rpcCode: error.code },
  );
}

interface Exit {
  status: number;
  stdout: string;
  stderr: string;
  refusal?: SkillcellError;
}

/** The failure of a program that ended with a status. Its details hold all that the program printed. */
export function programFailure(exit: Exit, limits: Limits): SkillcellError {
  const { code, message, hint, retryable, details } = causeOf(exit, limits);
  const { status: exitCode, stdout, stderr } = exit;
  // A program that describes its own failure may use the key `stdout` for something else.
  return new SkillcellError(code, message, { hint, retryable, details: { stdout, ...details, exitCode, stderr } });
}

function causeOf({ status, stdout, stderr: whole, refusal }: Exit, limits: Limits): SkillcellError {
  const stderr = whole.slice(-TAIL_LENGTH);
  const lastLine = whole.slice(whole.lastIndexOf("\n") + 1);
  const described = structuredError(tryParse(stdout)) ?? structuredError(tryParse(lastLine));
  if (described) return described;
  if (OUT_OF_MEMORY.test(stderr)) return limitExceeded("memory", limits);
  const library = missingLibrary(stderr);
  if (library) {
    const hint = "Install the system package that has it.";
    return new SkillcellError(
      "requirement_missing",
      `The program needs the shared library \`${library}\`, which is missing.`,
      { hint, details: { library } },
    );
  }
  const words = clip((lastWords(stderr) || lastLine || stdout.trim().split("\n").at(-1) || "").trim(), 500);
  const isFileError = /Read-only file system|Permission denied|No such file|\bE(?:ROFS|ACCES|NOENT)\b/.test(stderr);
  const fileHint = isFileError
    ? "Check the path. If it is right: a jail holds only the paths that were granted, and `--allow fs-read:<path>` or `fs-write:<path>` adds one."
    : "";
  return new SkillcellError("skill_failed", `The program ended with status ${status}${words ? `: ${words}` : "."}`, {
    hint: refusal ? `${refusal.message} ${refusal.hint}` : fileHint,
  });
}
