// Do not name this file index.ts: json-as would take it for its own entry, and the build would be empty.
import { JSON } from "json-as";
import { renderBlocks } from "./blocks";

@json
class Input {
  markdown: string = "";
}

@json
class Output {
  html: string = "";
}

/** Each call has an instance of its own, so nothing is ever freed. */
export function alloc(length: usize): usize {
  return heap.alloc(length);
}

export function handle_input(pointer: usize, length: usize): usize {
  const input = JSON.parse<Input>(String.UTF8.decodeUnsafe(pointer, length));
  const lines = input.markdown.replaceAll("\r\n", "\n").split("\n");
  if (lines.length > 0 && lines[lines.length - 1] === "") lines.pop();
  const output: Output = { html: renderBlocks(lines, 0, false) };
  return changetype<usize>(String.UTF8.encode(JSON.stringify(output), true));
}
