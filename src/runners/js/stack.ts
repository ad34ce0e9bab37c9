import { SourceMap } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { BUNDLE_NAME } from "../../contract/messages.js";

const MAX_STACK = 8192;
const POSITION = new RegExp(`${BUNDLE_NAME}:(\\d+):(\\d+)`, "g");

/** Points a cell's stack traces to the author's lines, and drops the frames that are not the skill's. */
export function stackMapper(folder: string, loadMap: () => string | undefined): (stack: string) => string {
  let map: SourceMap | undefined;
  function original(position: string, line: string, column: string): string {
    map ??= new SourceMap(JSON.parse(loadMap() ?? '{"version":3,"sources":[],"mappings":""}'));
    const entry = map.findEntry(Number(line) - 1, Number(column) - 1);
    if (!("originalSource" in entry) || !entry.originalSource) return position;
    return `${resolve(folder, decodeURI(entry.originalSource))}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
  }
  return (stack) => {
    const lines = stack.slice(-MAX_STACK).split("\n");
    const own = lines.filter((line) => !line.startsWith("    at ") || line.includes(BUNDLE_NAME));
    return own.join("\n").replace(POSITION, original);
  };
}

/** A bundle that carries its own source map, which names the author's files by their whole paths. */
export function withInlineMap(
  { code, loadMap }: { code: string; loadMap(): string | undefined },
  folder: string,
): string {
  const map: { sources?: string[] } = JSON.parse(loadMap() ?? "{}");
  const sources = map.sources?.map((name) => pathToFileURL(resolve(folder, decodeURI(name))).href);
  return `${code}\n//# sourceMappingURL=data:application/json;base64,${Buffer.from(JSON.stringify({ ...map, sources })).toString("base64")}\n`;
}
