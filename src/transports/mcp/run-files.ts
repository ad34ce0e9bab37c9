import { isUtf8 } from "node:buffer";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import {
  type ContentBlock,
  type McpServer,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  ResourceTemplate,
} from "@modelcontextprotocol/server";
import { tryDecodeURIComponent } from "hono/utils/url";
import { SkillcellError } from "../../contract/errors.js";
import type { Result } from "../../contract/result.js";
import { formatSize, MB } from "../../contract/units.js";
import type { Host } from "../../runtime/index.js";
import { describeFile, RunFiles, type StoredFile } from "../../transfer/store.js";

const RUNS_URI = "skillcell://runs/";
/** The formats that models take as images. */
export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** A provider refuses an image above 5 MB in base64, and with it the agent's whole turn. A larger one is a link. */
const INLINE = { bytesEach: 3.75 * MB, bytes: 7 * MB, images: 20 };
const MAX_LINKS = 50;
/** An MCP message cannot stream, and clients limit its size. So a larger file is read in parts, which also keeps memory flat. */
const WHOLE_BYTES = 32 * MB;
const PART_BYTES = 4 * MB;
const TEXTUAL = /^text\/|[/+](?:json|xml|yaml)$/;

export const FILES_IN_HELP =
  "To send a file for a field with `format: path`, give a URL such as `data:text/csv;name=sales.csv;base64,<content>`.";

const listUri = (run: string): string => `${RUNS_URI}${run}/files`;
const fileUri = (run: string, path: string): string =>
  `${listUri(run)}/${path.toWellFormed().replace(/^\//, "").split("/").map(encodeURIComponent).join("/")}`;
const partsOf = (size: number): number => Math.ceil(size / PART_BYTES);
const howToRead = (size: number): string =>
  `This file of ${formatSize(size)} is read in parts: add \`?part=1\` to \`?part=${partsOf(size)}\` to its URI.`;

function linkTo(run: string, { path, size, mediaType }: StoredFile): ContentBlock {
  const description = size > WHOLE_BYTES ? howToRead(size) : undefined;
  return {
    type: "resource_link",
    uri: fileUri(run, path),
    name: basename(path),
    mimeType: mediaType,
    size,
    description,
  };
}

/** The blocks for the files that a call wrote: images as they are, and links to the others. */
export async function fileBlocks(
  { home }: Host,
  caller: string,
  { run, filesLeftOut }: Result,
): Promise<ContentBlock[]> {
  const stored = new RunFiles(home, run.id, caller);
  const blocks: ContentBlock[] = [];
  let [images, imageBytes, links] = [0, 0, 0];
  for (const file of stored.files) {
    const fits = file.size <= INLINE.bytesEach && imageBytes + file.size <= INLINE.bytes && images < INLINE.images;
    if (IMAGE_TYPES.includes(file.mediaType) && file.size > 0 && fits) {
      [images, imageBytes] = [images + 1, imageBytes + file.size];
      blocks.push({
        type: "image",
        mimeType: file.mediaType,
        data: (await buffer(stored.open(file))).toString("base64"),
      });
    } else if (++links <= MAX_LINKS) blocks.push(linkTo(run.id, file));
  }
  if (links > MAX_LINKS) {
    const name = `All ${stored.files.length} files of this run`;
    blocks.push({ type: "resource_link", uri: listUri(run.id), name, mimeType: "application/json" });
  }
  if (filesLeftOut)
    blocks.push({ type: "text", text: `[Files that the call wrote, and that cannot be sent: ${filesLeftOut}.]` });
  return blocks;
}

function rangeOf({ size }: StoredFile, part: string | null): { start: number; end: number } | undefined {
  if (part === null && size <= WHOLE_BYTES) return undefined;
  if (!/^[1-9]\d*$/.test(part ?? "") || Number(part) > partsOf(size))
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, howToRead(size));
  return { start: (Number(part) - 1) * PART_BYTES, end: Number(part) * PART_BYTES - 1 };
}

/** Serves the files of a caller's own runs as resources. */
export function serveRunFiles(mcp: McpServer, { home }: Host, caller: string): void {
  mcp.registerResource(
    "files",
    new ResourceTemplate(listUri("{id}"), { list: undefined }),
    { description: "The list of the files that a run wrote.", mimeType: "application/json" },
    ({ href: uri }, { id }) => {
      const { files } = new RunFiles(home, String(id), caller);
      if (files.length === 0) throw new ResourceNotFoundError(uri);
      const listed = files.map((file) => ({ ...describeFile(file), uri: fileUri(String(id), file.path) }));
      return { contents: [{ uri, mimeType: "application/json", text: JSON.stringify(listed) }] };
    },
  );
  mcp.registerResource(
    "file",
    new ResourceTemplate(`${listUri("{id}")}/{+path}`, { list: undefined }),
    { description: "A file that a run wrote, as it was when the run ended." },
    async ({ href: uri, pathname, searchParams }, { id }) => {
      try {
        const stored = new RunFiles(home, String(id), caller);
        const file = stored.get(tryDecodeURIComponent(pathname.replace(/^\/[^/]+\/files\//, "")));
        const range = rangeOf(file, searchParams.get("part"));
        const bytes = await buffer(stored.open(file, range));
        const isText = !range && TEXTUAL.test(file.mediaType) && isUtf8(bytes);
        const content = isText ? { text: bytes.toString() } : { blob: bytes.toString("base64") };
        return { contents: [{ uri, mimeType: file.mediaType, ...content }] };
      } catch (error) {
        throw error instanceof SkillcellError && error.code === "not_found" ? new ResourceNotFoundError(uri) : error;
      }
    },
  );
}
