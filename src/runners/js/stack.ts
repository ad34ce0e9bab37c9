import { SourceMap } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { BUNDLE_NAME } from "../../contract/messages.js";

const MAX_STACK = 8192;
const POSITION = new RegExp(`${BUNDLE_NAME}:(\\d+):(\\d+)`, "g");
const MAPPED_FILE = /file:\/\/\S+(?=:\d+:\d+\)?$)/;
const NO_MAP = '{"version":3,"sources":[],"mappings":""}';

const urlOf = (folder: string, source: string): string => pathToFileURL(resolve(folder, decodeURI(source))).href;

/** Points a cell's stack traces to the author's lines, and drops the frames that are not the skill's. */
export function stackMapper(folder: string, loadMap: () => string | undefined): (stack: string) => string {
  let map: SourceMap | undefined;
  const loaded = (): SourceMap => (map ??= new SourceMap(JSON.parse(loadMap() ?? NO_MAP)));
  /** Where the bundle carries its map, Deno has already named the author's file, as a URL. */
  function ownFrame(frame: string): string[] {
    if (frame.includes(BUNDLE_NAME)) return [frame];
    const url = MAPPED_FILE.exec(frame)?.[0];
    const isOwn = url && loaded().payload.sources.some((source) => urlOf(folder, source) === url);
    return isOwn ? [frame.replace(url, () => fileURLToPath(url))] : [];
  }
  function original(position: string, line: string, column: string): string {
    const entry = loaded().findEntry(Number(line) - 1, Number(column) - 1);
    if (!("originalSource" in entry) || !entry.originalSource) return position;
    return `${resolve(folder, decodeURI(entry.originalSource))}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
  }
  return (stack) => {
    const lines = stack.slice(-MAX_STACK).split("\n");
    const own = lines.flatMap((line) => (line.startsWith("    at ") ? ownFrame(line) : [line]));
    return own.join("\n").replace(POSITION, original);
  };
}

/** A bundle that carries its own source map, which names the author's files by their whole paths. */
export function withInlineMap(
  { code, loadMap }: { code: string; loadMap(): string | undefined },
  folder: string,
): string {
  const map: { sources?: string[] } = JSON.parse(loadMap() ?? "{}");
  const sources = map.sources?.map((name) => urlOf(folder, name));
  return `${code}\n//# sourceMappingURL=data:application/json;base64,${Buffer.from(JSON.stringify({ ...map, sources })).toString("base64")}\n`;
}
