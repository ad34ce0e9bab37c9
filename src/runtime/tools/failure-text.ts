import type { Failure } from "../../contract/errors.js";
import { clip } from "../../runners/thrown.js";

const MAX_DETAILS = 2000;

/** A failure as a model reads it: the code first, and no stack. */
export function failureText({
  code,
  message,
  hint,
  retryable,
  details: { stack, faults, ...details },
}: Failure): string {
  const lines = [
    `${code}: ${message}`,
    hint && `hint: ${hint}`,
    retryable && "The same call may succeed later.",
    Object.keys(details).length > 0 && `details: ${clip(JSON.stringify(details), MAX_DETAILS)}`,
  ];
  return lines.filter(Boolean).join("\n");
}
