import { randomUUID } from "node:crypto";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { ObjectResult, ObjectStore } from "@nats-io/obj";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import { formatSize } from "../../contract/units.js";
import { webStreamOf } from "../../transfer/web-stream.js";
import { loadObjects } from "./library.js";
import type { Link } from "./link.js";

export const BUCKET = "skillcell-payloads";
/** In nanoseconds. An object that a crashed process left behind expires after an hour. */
const TTL = 3600e9;
/** Counted in ticks, so that a stall of this process is not taken for the server's. */
const QUIET_SECONDS = 5;

/**
 * In a cluster a new bucket gets three replicas, so that it outlives a node. With one, no file could travel until that
 * node was back. A server refuses three if fewer nodes are up.
 */
async function openBucket(link: Link, name: string): Promise<ObjectStore> {
  const { Objm } = await loadObjects();
  const create = (replicas: number) => new Objm(link.connection).create(name, { ttl: TTL, replicas });
  if (!link.connection.info?.cluster) return create(1);
  return create(3).catch((error: Error) => (error.name === "JetStreamApiError" ? create(1) : Promise.reject(error)));
}

/** The bucket is opened for each use, because a restarted server may have lost it. */
async function inBucket<Value>(
  link: Link,
  bucket: string | undefined,
  action: string,
  work: (store: ObjectStore) => Promise<Value>,
): Promise<Value> {
  link.checkUp();
  try {
    return await work(await openBucket(link, bucket ?? BUCKET));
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
  await inBucket(link, undefined, `take the ${what}`, (store) => store.putBlob({ name }, bytes));
  return name;
}

/** Streams a file into a bucket, and returns the object's name. `bucket` is `undefined` for Skillcell's own. */
export async function putStream(
  link: Link,
  bucket: string | undefined,
  what: string,
  open: () => Readable,
): Promise<string> {
  checkJetStream(link, what);
  const name = randomUUID();
  await inBucket(link, bucket, `take the ${what}`, async (store) => {
    const stream = open();
    await store.put({ name }, webStreamOf(stream)).finally(() => stream.destroy());
  });
  return name;
}

function checkJetStream(link: Link, what: string): void {
  if (link.connection.info?.jetstream) return;
  throw new SkillcellError(
    "requirement_missing",
    `A ${what} travels through JetStream, which ${link.name} does not have.`,
    {
      hint: "Start the server with `--jetstream`.",
    },
  );
}

/**
 * Reads an object with a timeout. The library would wait for ever if the server went away or denied the next request.
 */
async function* chunksOf({ data, error, info }: ObjectResult): AsyncGenerator<Uint8Array> {
  const reader = data.getReader();
  let [quiet, size] = [0, 0];
  const watch = setInterval(() => ++quiet > QUIET_SECONDS && Promise.allSettled([reader.cancel()]), 1000);
  // The reader rejects with the same error, so this promise only needs to be marked as handled.
  Promise.allSettled([error]);
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      size += read.value.length;
      yield read.value;
      quiet = 0;
    }
  } finally {
    clearInterval(watch);
    Promise.allSettled([reader.cancel()]);
  }
  if (size < info.size) throw new Error(`it stopped after ${formatSize(size)}`);
}

/** Passes an object's chunks to `take`. `checkSize` throws to refuse the object unread. */
export function readObject<Value>(
  link: Link,
  bucket: string | undefined,
  what: string,
  name: string,
  take: (chunks: AsyncIterable<Uint8Array>) => Promise<Value>,
  checkSize?: (size: number) => void,
): Promise<Value> {
  checkJetStream(link, what);
  return inBucket(link, bucket, `give the ${what}`, async (store) => {
    const info = await store.info(name);
    const missing = new SkillcellError("not_found", `The bucket \`${bucket ?? BUCKET}\` has no object \`${name}\`.`);
    // A link could lead to any bucket that this process may read.
    if (!info || info.deleted || info.options?.link) throw missing;
    checkSize?.(info.size);
    const found = await store.get(name);
    if (!found || found.info.nuid !== info.nuid) throw missing;
    return take(chunksOf(found));
  });
}

export function getObject(link: Link, what: string, name: string, mostBytes: number): Promise<Buffer> {
  return readObject(link, undefined, what, name, buffer, (size) => {
    if (size > mostBytes)
      throw new SkillcellError("invalid_input", `The ${what} is larger than ${formatSize(mostBytes)}.`);
  });
}

/** Never rejects: the object expires in any case. */
export async function dropObject(link: Link, name: string): Promise<void> {
  await inBucket(link, undefined, "drop a payload", (store) => store.delete(name)).catch((error: unknown) =>
    link.onError(messageOf(error)),
  );
}

export const fits = (link: Link, json: string): boolean =>
  json.length * 3 <= link.maxBytes || Buffer.byteLength(json) <= link.maxBytes;
