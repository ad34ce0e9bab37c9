import type { Readable } from "node:stream";
import { SkillcellError } from "../../contract/errors.js";
import { formatSize, KB, MB } from "../../contract/units.js";
import type { RequestContext, ServerContext } from "./context.js";

/** The most memory that all request bodies may take together. A single body may always reach `maxBodySize`. */
const MAX_HELD = 128 * MB;

export function busy(message: string): SkillcellError {
  return new SkillcellError("unavailable", message, {
    hint: "Try again soon, or send fewer calls at once.",
    retryable: true,
  });
}

/** Throws if the queue is full. Routes call this before they read the body, so that refusing a call is cheap. */
export function checkRoom({ host }: ServerContext): void {
  if (host.calls.size >= host.admission.capacity) throw busy("The server's queue is full.");
}

/** Adds `bytes` to the server's `heldBytes`, and returns the function that subtracts them again. */
export function hold(server: ServerContext, bytes: number): () => void {
  server.heldBytes += bytes;
  return () => {
    server.heldBytes -= bytes;
  };
}

function sizeError(server: ServerContext, size: number, held: number): SkillcellError | undefined {
  const { maxBodySize } = server.settings;
  if (size > maxBodySize) {
    return new SkillcellError("invalid_input", `The body is larger than ${formatSize(maxBodySize)}.`, {
      hint: "Send a large file as a part of a multipart body, or pass a path that the skill can read.",
      details: { limit: "body", allowed: maxBodySize },
    });
  }
  const others = server.heldBytes - held;
  return others > 0 && others + size > MAX_HELD && size > 64 * KB
    ? busy("The server holds too many large requests.")
    : undefined;
}

export const leftEarly = (): SkillcellError =>
  new SkillcellError("cancelled", "The client left before its request was read.");

export function readBody(context: RequestContext): Promise<Buffer> {
  const { incoming, outgoing, server } = context;
  const early = sizeError(server, Number(incoming.headers["content-length"] ?? 0), 0);
  if (early) return Promise.reject(early);
  if (outgoing.closed) return Promise.reject(leftEarly());
  if (incoming.headers.expect) outgoing.writeContinue();
  return collect(context, incoming);
}

/** Reads a body, or one part of it, into memory. It counts toward the server's `heldBytes` until the response has ended. */
export function collect({ outgoing, server }: RequestContext, incoming: Readable): Promise<Buffer> {
  if (outgoing.closed || incoming.destroyed) return Promise.reject(leftEarly());
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let held = 0;
    const take = (chunk: Buffer) => {
      const error = sizeError(server, held + chunk.length, held);
      if (error) {
        incoming.off("data", take);
        return reject(error);
      }
      chunks.push(chunk);
      held += chunk.length;
      server.heldBytes += chunk.length;
    };
    incoming.on("data", take).on("end", () => resolve(Buffer.concat(chunks.splice(0))));
    outgoing.on("close", () => {
      server.heldBytes -= held;
      if (!incoming.readableEnded) reject(leftEarly());
    });
  });
}
