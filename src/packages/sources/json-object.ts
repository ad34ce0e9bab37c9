import { type ErrorCode, messageOf, SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { decodeText } from "../../disk/files.js";

/** Anything but a JSON object is an error, so that a broken file or a proxy's login page never reads as an empty one. */
export function jsonObjectOf(bytes: Buffer, what: string, code: ErrorCode, hint: string): Record<string, unknown> {
  let reason = "it holds another kind of value";
  try {
    const value: unknown = JSON.parse(decodeText(bytes));
    if (isRecord(value)) return value;
  } catch (error) {
    reason = messageOf(error);
  }
  throw new SkillcellError(code, `${what} is not a JSON object: ${reason}.`, { hint });
}

export function parseResponse(bytes: Buffer, server: string): Record<string, unknown> {
  return jsonObjectOf(bytes, `The answer of ${server}`, "unavailable", "Check the address, and any proxy before it.");
}
