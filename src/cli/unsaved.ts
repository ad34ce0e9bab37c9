import { basename, dirname, join } from "node:path";
import { addAbortSignal } from "node:stream";
import { SkillcellError } from "../contract/errors.js";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import { realPath } from "../disk/paths.js";
import { type Invocation, typedPath } from "./command.js";

/** An editor's buffer from standard input, and the path that it would be saved at. */
export async function readUnsaved(
  { host, signal }: Invocation<object>,
  typed: string,
): Promise<{ path: string; bytes: Buffer }> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of addAbortSignal(signal, process.stdin)) {
    size += chunk.length;
    if (size > MAX_MANIFEST_BYTES) throw new SkillcellError("invalid_manifest", "A manifest may hold at most 1MB.");
    chunks.push(chunk);
  }
  const path = typedPath(typed, host);
  return { path: join(realPath(dirname(path)), basename(path)), bytes: Buffer.concat(chunks) };
}
