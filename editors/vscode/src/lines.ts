import type { Readable } from "node:stream";

/** From Node 24, `readline` also ends a line at U+2028 and U+2029, which a line of JSON may hold. */
export function eachLine(stream: Readable, onLine: (line: string) => void): void {
  let begun = "";
  stream.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n");
    lines[0] = begun + lines[0];
    begun = lines.pop() ?? "";
    for (const line of lines) onLine(line);
  });
  stream.on("end", () => begun && onLine(begun));
}
