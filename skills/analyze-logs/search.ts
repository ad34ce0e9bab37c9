import type { Context } from "skillcell";

interface Input {
  file_path: string;
  words: string[];
  limit: number;
  before?: number;
}

const SHOWN = 300;
/** Only this much of a line is searched, so that a log without line ends cannot fill the memory. */
const SEARCHED = 1024 * 1024;

async function* batchesOfLines(path: string, context: Context): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of context.fs.readChunks(path)) {
    if (rest === "" && /^(?:255,254|254,255)$/.test(chunk.subarray(0, 2).join()))
      throw Object.assign(new Error(`\`${path}\` is UTF-16. Save it as UTF-8.`), { type: "not_utf8" });
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop()?.slice(0, SEARCHED) ?? "";
    yield lines;
  }
  if (rest !== "") yield [rest];
}

export async function execute(
  { file_path, words, limit, before = Infinity }: Input,
  context: Context,
): Promise<object> {
  const pattern = new RegExp(words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "i");
  const lines: { line: number; text: string }[] = [];
  let [line, total] = [0, 0];
  for await (const batch of batchesOfLines(file_path, context)) {
    for (const text of batch) {
      if (++line >= before) return { total, lines };
      const at = text.search(pattern);
      if (at < 0) continue;
      const start = text.length > SHOWN ? Math.max(0, at - SHOWN / 3) : 0;
      total++;
      if (
        lines.push({
          line,
          text: text
            .slice(start, start + SHOWN)
            .trimEnd()
            .toWellFormed(),
        }) > limit
      )
        lines.shift();
    }
  }
  return { total, lines };
}
