import type { Failure } from "../contract/errors.js";
import { clip } from "../runners/thrown.js";

const MAX_DETAILS = 2000;
const MAX_STREAM = 16_000;

/** A failed program's output is often the answer, such as a linter's findings, so the model gets its last part. */
function streamText(name: string, text: unknown): string | false {
  if (typeof text !== "string" || text === "") return false;
  return text.length > MAX_STREAM
    ? `${name}, cut to its end:\n${text.slice(-MAX_STREAM).toWellFormed()}`
    : `${name}:\n${text}`;
}

/** A failure as a model reads it: the code first, and no stack. */
export function failureText({
  code,
  message,
  hint,
  retryable,
  details: { stack, faults, stdout, stderr, ...details },
}: Failure): string {
  const lines = [
    `${code}: ${message}`,
    hint && `hint: ${hint}`,
    retryable && "The same call may succeed later.",
    Object.keys(details).length > 0 && `details: ${clip(JSON.stringify(details), MAX_DETAILS)}`,
    streamText("stdout", stdout),
    streamText("stderr", stderr),
  ];
  return lines.filter(Boolean).join("\n");
}
