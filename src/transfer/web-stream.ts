import type { Readable } from "node:stream";

/**
 * A web stream that reads one chunk ahead. Node 20's `Readable.toWeb` takes a stream's buffer size for a number of chunks, and so
 * reads a whole file into memory when its reader is slow.
 */
export function webStreamOf(stream: Readable): ReadableStream<Uint8Array> {
  const chunks = stream[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void stream.destroy(),
  });
}
