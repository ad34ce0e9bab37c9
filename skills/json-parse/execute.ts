import { type Parsed, parseJson } from "./libraries.js";

export function execute({ text, lenient }: { text: string; lenient: boolean }): Parsed {
  return parseJson(text, { lenient });
}
