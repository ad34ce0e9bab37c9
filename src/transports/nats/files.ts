import { createReadStream } from "node:fs";
import { messageOf } from "../../contract/errors.js";
import type { WrittenFile } from "../../contract/files.js";
import type { RemoteCall } from "../../contract/fleet.js";
import type { Result } from "../../contract/result.js";
import type { Host } from "../../runtime/index.js";
import { fileLimitsOf } from "../../transfer/limits.js";
import { describeFile, RunFiles } from "../../transfer/store.js";
import { Uploads } from "../../transfer/uploads.js";
import type { Link } from "./link.js";
import type { CallRequest } from "./messages.js";
import { dropObject, putStream, readObject } from "./objects.js";

/*
 * Files travel through the object store that a request names as its `bucket`, in both directions. Each is one object with a
 * random name. NATS's own permissions on that bucket decide who else can read them.
 */

export type SentFile = WrittenFile & { object?: string };

/** The calling side: puts a call's files in the bucket, and adds each to `sent`, so that the caller can drop them however this ends. */
export async function sendUploads(
  link: Link,
  { uploads, cancellation }: RemoteCall,
  sent: NonNullable<CallRequest["files"]>,
): Promise<void> {
  for (const { field, name, path } of uploads) {
    cancellation.throwIfCancelled();
    const object = await putStream(link, undefined, "file", () =>
      createReadStream(path, { signal: cancellation.signal }),
    );
    sent.push({ field, name, object });
  }
}

/** The calling side: takes the files of a result out of the bucket. */
export async function fetchOutputs(link: Link, { receiveFile }: RemoteCall, files: SentFile[]): Promise<void> {
  for (const { object, ...file } of files) {
    await receiveFile?.(file, async (store) => {
      if (!object) throw new Error("NATS has no JetStream to carry it");
      await readObject(link, undefined, "file", object, (chunks) => store(chunks));
    });
    if (object) await dropObject(link, object);
  }
}

/** The worker's side: copies a request's files from the bucket. The sender drops them, since it may send the call again. */
export async function fetchUploads(
  link: Link,
  host: Host,
  { files = [], bucket }: CallRequest,
  throwIfCancelled: () => void,
): Promise<Uploads> {
  const uploads = new Uploads(host.home, fileLimitsOf((await host.setup()).config).maxSize);
  try {
    for (const { field, name, object } of files) {
      throwIfCancelled();
      await readObject(
        link,
        bucket,
        "file",
        object,
        (chunks) => uploads.add(field, name ?? object, chunks),
        (size) => uploads.checkRoom(size),
      );
    }
    return uploads;
  } catch (error) {
    uploads.discard();
    throw error;
  }
}

/** The worker's side: puts a result's files in the request's bucket, if it names one, and removes the copies here. It never rejects. */
export async function sendOutputs(link: Link, host: Host, { bucket }: CallRequest, result: Result): Promise<Result> {
  const files: SentFile[] = [];
  try {
    const stored = new RunFiles(host.home, result.run.id, "");
    for (const file of stored.files) {
      const object = bucket && (await putStream(link, bucket, "file", () => stored.open(file)));
      files.push({ ...describeFile(file), skill: file.skill, object });
    }
    // A run that waits for a confirmation lists its earlier files again when it ends.
    if (result.ok || !result.error.details.runId) stored.remove();
  } catch (error) {
    link.onError(`The files of a call of \`${result.run.skill}\` were not all sent. ${messageOf(error)}`);
  }
  const filesLeftOut = (result.filesLeftOut ?? 0) + (result.files?.length ?? 0) - files.length;
  return { ...result, files, filesLeftOut: filesLeftOut || undefined };
}
