import { messageOf, SkillcellError } from "../contract/errors.js";
import { parseExactJson } from "../contract/exact-json.js";
import { MAX_VALUE_DEPTH } from "../contract/limits.js";
import { decodeText, reasonOf } from "../disk/files.js";

/** A JSON-RPC, MCP or NATS message wraps the input in up to this many levels. */
const ENVELOPE_DEPTH = 4;

/** Parsing megabytes of brackets takes seconds and gigabytes, so depth is counted first. */
function isTooDeep(bytes: Buffer): boolean {
  for (let [at, depth, isText] = [0, 0, false]; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === 0x22) isText = !isText;
    else if (isText) at += Number(byte === 0x5c);
    else if ((byte | 0x20) === 0x7d) depth--;
    else if ((byte | 0x20) === 0x7b && ++depth > MAX_VALUE_DEPTH + ENVELOPE_DEPTH) return true;
  }
  return false;
}

/** Parses a request's body as JSON whatever its `Content-Type`, since `curl -d` labels JSON as a form. */
export function parseBody(bytes: Buffer): unknown {
  if (isTooDeep(bytes))
    throw new SkillcellError("invalid_input", `The body is nested more than ${MAX_VALUE_DEPTH} deep.`);
  try {
    return parseExactJson(decodeText(bytes));
  } catch (error) {
    const reason = error instanceof TypeError ? reasonOf(error) : messageOf(error);
    throw new SkillcellError("invalid_input", `The body is not JSON: ${reason}.`, {
      hint: "Send JSON in UTF-8, uncompressed.",
    });
  }
}
