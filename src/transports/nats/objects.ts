import { randomUUID } from "node:crypto";
import type { ObjectResult, ObjectStore } from "@nats-io/obj";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import { formatSize } from "../../contract/units.js";
import { loadObjects } from "./library.js";
import type { Link } from "./link.js";

const BUCKET = "skillcell-payloads";
/** In nanoseconds. An object that a crashed process left behind expires after an hour. */
const TTL = 3600e9;
/** Counted in ticks, so that a stall of this process is not taken for the server's. */
const QUIET_SECONDS = 5;

/** The bucket is opened for each use, because a restarted server may have lost it. */
async function inBucket<Value>(
  link: Link,
  action: string,
  work: (store: ObjectStore) => Promise<Value>,
): Promise<Value> {
  const { Objm } = await loadObjects();
  link.checkUp();
  try {
    return await work(await new Objm(link.connection).create(BUCKET, { ttl: TTL }));
  } catch (error) {
    if (error instanceof SkillcellError) throw error;
    throw new SkillcellError(
      "unavailable",
      `The object store of ${link.name} could not ${action}: ${messageOf(error)}.`,
      {
        hint: "Check that JetStream has room, and that this user has the subjects that `docs/nats.md` lists.",
      },
    );
  }
}

/** Stores a payload that is too large for a message, and returns the object's name. */
export async function putObject(link: Link, what: string, json: string): Promise<string> {
  const [name, bytes] = [randomUUID(), Buffer.from(json)];
  if (!link.connection.info?.jetstream) {
    const sizes = `${formatSize(bytes.length)}, and ${link.name} takes ${formatSize(link.maxBytes)} in a message`;
    throw new SkillcellError("resource_exhausted", `The ${what} is ${sizes}.`, {
      hint: "Start the server with `--jetstream`, or raise its `max_payload`.",
      details: { limit: "payload", allowed: link.maxBytes },
    });
  }
  await inBucket(link, `take the ${what}`, (store) => store.putBlob({ name }, bytes));
  return name;
}

/**
 * Reads an object with a timeout. The library would wait for ever if the server went away or denied the next request.
 */
async function readWhole({ data, error, info }: ObjectResult): Promise<Buffer> {
  const [reader, chunks] = [data.getReader(), [] as Uint8Array[]];
  let quiet = 0;
  const watch = setInterval(() => ++quiet > QUIET_SECONDS && Promise.allSettled([reader.cancel()]), 1000);
  // The reader rejects with the same error, so this promise only needs to be marked as handled.
  Promise.allSettled([error]);
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      chunks.push(read.value);
      quiet = 0;
    }
  } finally {
    clearInterval(watch);
  }
  const bytes = Buffer.concat(chunks);
  if (bytes.length < info.size) throw new Error(`it stopped after ${formatSize(bytes.length)}`);
  return bytes;
}

export function getObject(link: Link, what: string, name: string, mostBytes: number): Promise<Buffer> {
  return inBucket(link, `give the ${what}`, async (store) => {
    const size = (await store.info(name))?.size ?? 0;
    if (size > mostBytes)
      throw new SkillcellError("invalid_input", `The ${what} is larger than ${formatSize(mostBytes)}.`);
    const found = size > 0 ? await store.get(name) : null;
    if (!found) throw new SkillcellError("not_found", `The bucket \`${BUCKET}\` has no object \`${name}\`.`);
    return readWhole(found);
  });
}

/** Never rejects: the object expires in any case. */
export async function dropObject(link: Link, name: string): Promise<void> {
  await inBucket(link, "drop a payload", (store) => store.delete(name)).catch((error: unknown) =>
    link.onError(messageOf(error)),
  );
}

export const fits = (link: Link, json: string): boolean =>
  json.length * 3 <= link.maxBytes || Buffer.byteLength(json) <= link.maxBytes;
