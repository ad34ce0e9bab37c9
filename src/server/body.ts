import { messageOf, SkillcellError } from "../contract/errors.js";
import { parseExactJson } from "../contract/exact-json.js";
import { MAX_VALUE_DEPTH } from "../contract/limits.js";
import { formatSize, KB, MB } from "../contract/units.js";
import { decodeText, reasonOf } from "../disk/files.js";
import type { Site, Visit } from "./context.js";

/** All bodies together. One body alone may always be as large as its own limit. */
const MAX_HELD = 128 * MB;
/** An input stands a few levels down in a JSON-RPC or MCP message. */
const ENVELOPE_DEPTH = 4;

export function busy(message: string): SkillcellError {
  return new SkillcellError("unavailable", message, {
    hint: "Try again soon, or send fewer calls at once.",
    retryable: true,
  });
}

/** Before any work is spent on a call, so that refusing the excess is cheap. */
export function checkRoom({ host }: Site): void {
  if (host.calls.size >= host.admission.capacity) throw busy("The server's queue is full.");
}

/** Counts bytes as held until the function that it gives is called. */
export function hold(site: Site, bytes: number): () => void {
  site.heldBytes += bytes;
  return () => {
    site.heldBytes -= bytes;
  };
}

function faultIn(site: Site, size: number, held: number): SkillcellError | undefined {
  const { maxBodySize } = site.settings;
  if (size > maxBodySize) {
    return new SkillcellError("invalid_input", `The body is larger than ${formatSize(maxBodySize)}.`, {
      hint: "Pass a path, and let the skill read the file.",
      details: { limit: "body", allowed: maxBodySize },
    });
  }
  const others = site.heldBytes - held;
  return others > 0 && others + size > MAX_HELD && size > 64 * KB
    ? busy("The server holds too many large requests.")
    : undefined;
}

const leftEarly = (): SkillcellError => new SkillcellError("cancelled", "The client left before its request was read.");

export function readBody({ incoming, outgoing, site }: Visit): Promise<Buffer> {
  const early = faultIn(site, Number(incoming.headers["content-length"] ?? 0), 0);
  if (early) return Promise.reject(early);
  if (outgoing.closed) return Promise.reject(leftEarly());
  if (incoming.headers.expect) outgoing.writeContinue();
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let held = 0;
    const take = (chunk: Buffer) => {
      const fault = faultIn(site, held + chunk.length, held);
      if (fault) {
        incoming.off("data", take);
        return reject(fault);
      }
      chunks.push(chunk);
      held += chunk.length;
      site.heldBytes += chunk.length;
    };
    incoming.on("data", take).on("end", () => resolve(Buffer.concat(chunks.splice(0))));
    outgoing.on("close", () => {
      site.heldBytes -= held;
      if (!incoming.readableEnded) reject(leftEarly());
    });
  });
}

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

/** Whatever its `Content-Type`, since `curl -d` sends another. */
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
