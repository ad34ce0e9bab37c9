import { isRecord, NotJson, toJson } from "../contract/json.js";
import type { GuestError } from "../contract/messages.js";

const refusals = new WeakMap<object, GuestError>();
const OUT_OF_MEMORY = /Array buffer allocation failed|Invalid string length|could not allocate memory|out of memory/i;
const FORBIDDEN = /Requires (?:\w+) access|Import access|--no-(?:remote|npm)/;

/** Remembers that an error is a refusal, so that it keeps its code if the skill lets it through. */
export function markRefusal(error: Error, guestError: GuestError): Error {
  refusals.set(error, guestError);
  return error;
}

/** Any value as JSON, for a log or an error's details, where a cycle must not hide the rest. */
export function describable(value: unknown): unknown {
  try {
    return toJson(value, { depth: 32, size: Number.POSITIVE_INFINITY }).value;
  } catch {
    return Deno.inspect(value);
  }
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function toGuestError(thrown: unknown): GuestError {
  if (!isRecord(thrown)) return { cause: "thrown", message: String(thrown) };
  const stack = textOf(thrown.stack);
  const refusal = refusals.get(thrown);
  if (refusal) return { ...refusal, stack } as GuestError;
  const message = textOf(thrown.message) || textOf(thrown.type) || Deno.inspect(thrown).split("\n    at ")[0] || "";
  if (thrown instanceof RangeError && OUT_OF_MEMORY.test(message)) return { cause: "memory" };
  if (thrown.name === "NotCapable" || (thrown instanceof Error && FORBIDDEN.test(message))) {
    return { cause: "forbidden", message, stack };
  }
  return {
    cause: "thrown",
    message,
    stack,
    type: textOf(thrown.type),
    hint: textOf(thrown.hint),
    details: thrown.details === undefined ? undefined : describable(thrown.details),
    retryable: thrown.retryable === true,
  };
}

export function outputError(error: unknown): GuestError {
  if (!(error instanceof NotJson)) return toGuestError(error);
  return error.tooLarge ? { cause: "output" } : { cause: "not-json", message: error.message };
}
