import type { Context } from "skillcell";
import { filesUnder } from "./libraries.js";

interface Output {
  total: number;
  files: { path: string; count: number }[];
  unreadable?: string[];
}

/** From the word to the end of its line, so that a line counts once. */
const TODO = /\bTODO\b[^\r\n]*/g;
/** Git calls a file binary if this much of its start holds a zero byte. */
const SNIFFED_BYTES = 8000;
const READERS = 16;

function countIn(text: string): number {
  return text.match(TODO)?.length ?? 0;
}

/** Returns `undefined` for a binary file. UTF-16 has zero bytes too, and is known by its byte-order mark. */
function decoderFor(start: Uint8Array): TextDecoder | undefined {
  if (start[0] === 0xff && start[1] === 0xfe) return new TextDecoder("utf-16le");
  if (start[0] === 0xfe && start[1] === 0xff) return new TextDecoder("utf-16be");
  return start.subarray(0, SNIFFED_BYTES).includes(0) ? undefined : new TextDecoder();
}

/** Reads in chunks, so that a file may be larger than the skill's memory. */
async function countFile(path: string, context: Context): Promise<number> {
  let decoder: TextDecoder | undefined;
  let count = 0;
  let openLine: string | undefined;
  for await (const chunk of context.fs.readChunks(path)) {
    decoder ??= decoderFor(chunk);
    if (!decoder) return 0;
    const text = decoder.decode(chunk, { stream: true });
    const end = text.lastIndexOf("\n") + 1;
    if (end > 0) count += countIn((openLine ?? "") + text.slice(0, end));
    openLine = end > 0 ? text.slice(end) : (openLine ?? "") + text;
  }
  return count + countIn(openLine ?? "");
}

function isUnreadable(error: unknown): boolean {
  return error instanceof Error && "code" in error && ["not_found", "permission_denied"].includes(String(error.code));
}

async function countFolder(folder: string, context: Context): Promise<Output> {
  const prefix = `${folder}/`.replace(/\/\/$/, "/").replace(/^\.\//, "");
  const names = await filesUnder(folder, "**", context);
  const files = names.map((name) => ({ path: prefix + name, count: 0 }));
  const unreadable: string[] = [];
  const queue = files.values();
  let done = 0;

  async function read(): Promise<void> {
    for (const file of queue) {
      try {
        file.count = await countFile(file.path, context);
      } catch (error) {
        if (!isUnreadable(error)) throw error;
        unreadable.push(file.path);
      }
      context.progress(++done, files.length);
    }
  }

  await Promise.all(Array.from({ length: READERS }, read));
  return {
    total: files.reduce((sum, { count }) => sum + count, 0),
    files: files.filter(({ count }) => count > 0),
    ...(unreadable.length > 0 && { unreadable: unreadable.sort() }),
  };
}

export async function execute({ path }: { path: string }, context: Context): Promise<Output> {
  const { type } = await context.fs.stat(path);
  if (type === "directory") return countFolder(path, context);
  const count = await countFile(path, context);
  return { total: count, files: count > 0 ? [{ path, count }] : [] };
}
