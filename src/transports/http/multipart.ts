import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { mayUse } from "../../callers/callers.js";
import { entryPoints } from "../../contract/contract.js";
import { messageOf, SkillcellError, toFailure } from "../../contract/errors.js";
import { filesTooLarge, MAX_FILES } from "../../contract/files.js";
import { isPathReference } from "../../contract/reference.js";
import type { Field } from "../../contract/schema-fields.js";
import { KB } from "../../contract/units.js";
import { statOf } from "../../disk/paths.js";
import { fileLimitsOf } from "../../transfer/limits.js";
import { fieldNamed, pathFieldsOf } from "../../transfer/path-fields.js";
import { Uploads } from "../../transfer/uploads.js";
import { busy, collect, leftEarly } from "./body.js";
import type { RequestContext } from "./context.js";

/** Room in a body for each part's boundary and headers. */
const PART_BYTES = KB;
/** An upload must bring this much within each `requestTimeout`, in place of arriving whole within one. */
const LEAST_PROGRESS = 64 * KB;
/** The uploads that are arriving, and those that one caller has waiting, may together take this many times `files.maxSize`. */
const UPLOADS_AT_ONCE = 4;
const HINT = "Send the part `input` as JSON, and each file as a part that is named after its field.";

export const isMultipart = ({ incoming }: RequestContext): boolean =>
  /^multipart\/form-data\b/i.test(incoming.headers["content-type"] ?? "");

const malformed = (reason: string): SkillcellError =>
  new SkillcellError("invalid_input", `The multipart body cannot be read: ${reason}.`, { hint: HINT });

/** The bytes that a caller's queued, running and unconfirmed calls have on disk. */
function heldBytesOf({ server, caller }: RequestContext): number {
  return [...server.arrived].reduce((sum, [{ size }, owner]) => sum + (owner === caller ? size : 0), 0);
}

const tooManyUploads = (): SkillcellError =>
  busy("Too many uploads are arriving, or belong to calls of yours that have not ended.");

/** Refuses what would waste a whole upload. The call path still makes every check, once the files are here. */
async function checkWorthReading(
  context: RequestContext,
  skill: string,
): Promise<{ maxSize: number; fields: Field[] | undefined }> {
  const { server, account, incoming } = context;
  const { config, resolver } = await server.host.setup();
  const { maxSize } = fileLimitsOf(config);
  const name = skill.normalize("NFC").replace(/(?<=.)@.*/s, "");
  if (!mayUse(account, name))
    throw new SkillcellError("permission_denied", `\`${account?.name}\` may not use \`${name.slice(0, 300)}\`.`, {
      hint: "The operator can allow it with `skillcell caller update`.",
    });
  const lookUp = async () => (isPathReference(skill) ? "not_found" : resolver.resolve(skill));
  const found = await lookUp().catch((error: unknown) => toFailure(error).code);
  if (found === "not_found")
    throw new SkillcellError("not_found", `There is no skill named \`${skill.slice(0, 300)}\`.`, {
      hint: "`GET /skills` lists them.",
    });
  const length = Number(incoming.headers["content-length"] ?? 0);
  if (length > maxSize + MAX_FILES * PART_BYTES) throw filesTooLarge(maxSize);
  for (const uploads of server.arrived.keys()) if (!statOf(uploads.folder)) server.arrived.delete(uploads);
  if (heldBytesOf(context) + Math.min(length, maxSize) > UPLOADS_AT_ONCE * maxSize) throw tooManyUploads();
  // The call path reports why a skill cannot be read, so its fields stay unknown here.
  if (typeof found === "string") return { maxSize, fields: undefined };
  const fields = entryPoints(found.skill.contract).flatMap(({ input }) => pathFieldsOf(input));
  return { maxSize, fields: [...new Map(fields.map((field) => [field.name, field])).values()] };
}

/** Takes over from Node's limit on the time for a request, and watches the size. Returns the function that stops watching. */
function watchProgress(context: RequestContext, maxSize: number, fail: (error: Error) => void): () => void {
  const { incoming, server } = context;
  const socket: Socket = incoming.socket;
  const late = () => fail(new SkillcellError("timeout", "The upload has stalled.", { retryable: true }));
  const timer = setTimeout(late, server.settings.requestTimeout);
  let [size, sizeAtRefresh] = [0, 0];
  function count({ length }: Buffer): void {
    size += length;
    server.uploads.set(socket, size);
    if (size > maxSize + MAX_FILES * PART_BYTES) fail(filesTooLarge(maxSize));
    if (size - sizeAtRefresh < LEAST_PROGRESS) return;
    sizeAtRefresh = size;
    timer.refresh();
    const all = [...server.uploads.values()].reduce((sum, each) => sum + each, heldBytesOf(context));
    if (all > UPLOADS_AT_ONCE * maxSize) fail(tooManyUploads());
  }
  server.uploads.set(socket, 0);
  incoming.on("data", count);
  return () => {
    clearTimeout(timer);
    incoming.off("data", count);
    server.uploads.delete(socket);
  };
}

/** Browsers and curl write these three characters of a name as escapes. See https://html.spec.whatwg.org/#multipart-form-data */
const unescaped = (name: string): string => name.replace(/%(?:22|0A|0D)/g, decodeURIComponent);

/**
 * Reads a `multipart/form-data` body (https://www.rfc-editor.org/rfc/rfc7578). Files stream to the disk, and only the part
 * `input` is held in memory. The call that gets `uploads` removes them.
 */
export async function readMultipart(
  context: RequestContext,
  skill: string,
): Promise<{ bytes: Buffer; uploads: Uploads }> {
  const { incoming, outgoing, server } = context;
  const { maxSize, fields } = await checkWorthReading(context, skill);
  // For a skill with a path field named `input`, a file in a part of that name is that field's, unless it is labelled as JSON.
  const hasInputField = fields?.some((field) => field.name === "input");
  const uploads = new Uploads(server.host.home, maxSize);
  const parts = new Set<Readable>();
  let bytes: Buffer | undefined;
  let reading = Promise.resolve();
  let stopWatching: (() => void) | undefined;

  async function readPart(field: string, part: Readable, name: string | undefined, type: string): Promise<void> {
    const isInput =
      field === "input" && !bytes && (name === undefined || type === "application/json" || !hasInputField);
    // A part that is destroyed never ends, so the wait also stops when it closes.
    if (isInput) [bytes] = await Promise.all([collect(context, part), finished(part)]);
    else if (name !== undefined || type === "application/octet-stream")
      await uploads.add(fields ? fieldNamed(fields, field).name : field, unescaped(name ?? ""), part);
    else
      throw malformed(field === "input" ? "it has `input` twice" : `its part \`${field.slice(0, 100)}\` is not a file`);
    parts.delete(part);
  }

  try {
    const { Busboy } = (await import("@fastify/busboy")).default;
    if (outgoing.closed) throw leftEarly();
    const headers = { "content-type": incoming.headers["content-type"] as string };
    const parser = new Busboy({ headers, preservePath: true, isPartAFile: () => true });
    await new Promise<void>((resolve, reject) => {
      parser.on("error", reject).on("finish", () => reading.then(resolve, reject));
      parser.on("file", (field = "", part, name, _encoding, type) => {
        parts.add(part.on("error", reject));
        // One part is read at a time, which keeps the files of a list in their order.
        reading = reading.then(() => readPart(unescaped(field), part, name, type));
        reading.catch(reject);
      });
      outgoing.on("close", () => reject(leftEarly()));
      if (incoming.headers.expect) outgoing.writeContinue();
      incoming.pipe(parser);
      stopWatching = watchProgress(context, maxSize, reject);
    });
    server.arrived.set(uploads, context.caller);
    return { bytes: bytes ?? Buffer.alloc(0), uploads };
  } catch (error) {
    incoming.unpipe();
    for (const part of parts) part.destroy();
    await Promise.allSettled([reading]);
    uploads.discard();
    throw error instanceof SkillcellError ? error : malformed(messageOf(error).replace(/\.$/, ""));
  } finally {
    stopWatching?.();
  }
}
