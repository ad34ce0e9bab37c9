import { LineSplitter } from "../../line-splitter.js";

/** A number with this many digits may be rounded when it is parsed. */
const LONG_NUMBER = /[:,[\s]-?(?:\d\.?){16}/;

export interface BodyWatch {
  maxBytes: number;
  /** Whether the limit is for each event, as on a stream that stays open, or for the whole body. */
  isForEachEvent: boolean;
  /** Returns the error with which the body ends. */
  onTooLarge(): Error;
  /** Gets the text of each message that has a long number, before the SDK parses it. */
  onExact(text: string): void;
}

/** Holds a response's body to a limit as it is read. */
export function watched(response: Response, watch: BodyWatch): Response {
  if (!response.body) return response;
  const isStream = /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
  const lines = new LineSplitter();
  let [size, data]: [number, string[]] = [0, []];
  const endMessage = () => {
    const text = data.join(" ").replaceAll("\r", " ").trim();
    data = [];
    if (LONG_NUMBER.test(text)) watch.onExact(text);
  };
  const count = (bytes: number) => {
    size += bytes;
    if (size > watch.maxBytes) throw watch.onTooLarge();
  };
  function take(line: string): void {
    if (!isStream) data.push(line);
    else if (line.startsWith("data:")) data.push(line.slice("data:".length));
    else if (line === "" || line === "\r") endEvent();
  }
  function endEvent(): void {
    endMessage();
    if (watch.isForEachEvent) size = 0;
  }
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      count(chunk.length);
      for (const line of lines.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length))) take(line);
      controller.enqueue(chunk);
    },
    flush() {
      if (isStream) return;
      for (const line of lines.push(Buffer.from("\n"))) take(line);
      endMessage();
    },
  });
  return new Response(response.body.pipeThrough(meter), response);
}
