import { isUtf8 } from "node:buffer";
import { promisify } from "node:util";
import { Parser, type ReadEntry } from "tar";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import { MB } from "../../contract/units.js";
import type { Tree, TreeItem } from "./source.js";
import { checkedPath, checkSize, isNeverInstalled } from "./tree.js";
import { unwrapPackage } from "./wrapper.js";

export const MAX_ARCHIVE_BYTES = 256 * MB;

type Unpacked = TreeItem & { bytes: Buffer };
/** Checks an entry's name and the running size before its bytes are unpacked. Returns the entry's normalized path. */
type CheckEntry = (name: string, size: number) => string;

const EMPTY = { size: 0, bytes: Buffer.alloc(0) };

async function readTar(archive: Buffer, checkEntry: CheckEntry, found: Map<string, Unpacked>): Promise<void> {
  await new Promise((resolve, reject) => {
    const parser = new Parser({ strict: true }).on("error", reject).on("end", resolve);
    parser.on("entry", (entry: ReadEntry) => {
      try {
        const path = checkEntry(entry.path, entry.size);
        const chunks: Buffer[] = [];
        const keep = (item: Unpacked) => found.set(path, item);
        entry.on("data", (chunk: Buffer) => chunks.push(chunk));
        if (entry.type === "SymbolicLink") keep({ ...EMPTY, link: entry.linkpath });
        else if (entry.type === "Link")
          keep(found.get(checkedPath(entry.linkpath ?? "")) ?? { ...EMPTY, problem: "it is a link to nothing" });
        else if (/^(?:Old|Contiguous)?File$/.test(entry.type)) {
          const isExecutable = ((entry.mode ?? 0) & 0o100) !== 0;
          entry.on("end", () => keep({ size: entry.size, isExecutable, bytes: Buffer.concat(chunks) }));
        } else if (entry.type !== "Directory") keep({ ...EMPTY, problem: "it is not a regular file" });
      } catch (error) {
        parser.abort(error as Error);
      }
    });
    let isStopped = false;
    parser.on("abort", () => {
      isStopped = true;
    });
    // The parser gets small chunks, so that a size limit stops decompression early.
    for (let at = 0; at < archive.length && !isStopped; at += 16_384) parser.write(archive.subarray(at, at + 16_384));
    if (!isStopped) parser.end();
  });
}

async function readZip(archive: Buffer, checkEntry: CheckEntry, found: Map<string, Unpacked>): Promise<void> {
  const { default: yauzl } = await import("yauzl");
  type Zip = import("yauzl").ZipFile;
  const open = promisify<Buffer, import("yauzl").Options, Zip>(yauzl.fromBuffer);
  const zip = await open(archive, { lazyEntries: true, decodeStrings: false });
  await new Promise((resolve, reject) => {
    const take = async (entry: import("yauzl").Entry) => {
      // macOS writes UTF-8 names without the flag that says so. Other names are in the format's own code page.
      const { fileNameRaw: raw, extraFields } = entry;
      const written = isUtf8(raw) ? String(raw) : yauzl.getFileNameLowLevel(0, raw, extraFields, true);
      const name = written.replaceAll("\\", "/");
      const path = checkEntry(name, entry.uncompressedSize);
      if (name.endsWith("/") || name.startsWith("__MACOSX/")) return;
      const stream = await promisify<typeof entry, import("node:stream").Readable>(zip.openReadStream.bind(zip))(entry);
      const chunks: Buffer[] = [];
      await new Promise((done, fail) =>
        stream
          .on("data", (chunk) => chunks.push(chunk))
          .on("end", done)
          .on("error", fail),
      );
      const [bytes, mode] = [Buffer.concat(chunks), entry.externalFileAttributes >>> 16];
      const isLink = (mode & 0o170000) === 0o120000;
      found.set(
        path,
        isLink ? { ...EMPTY, link: String(bytes) } : { size: bytes.length, isExecutable: (mode & 0o100) !== 0, bytes },
      );
    };
    zip.on("error", reject).on("end", resolve);
    zip.on("entry", (entry) => take(entry).then(() => zip.readEntry(), reject)).readEntry();
  });
}

/** Unpacks a tar or zip archive in memory. A single top-level folder is stripped. */
export async function unpack(archive: Buffer, label: string): Promise<Pick<Tree, "items" | "read">> {
  const found = new Map<string, Unpacked>();
  let [count, bytes] = [0, 0];
  const checkEntry: CheckEntry = (name, size) => {
    bytes += size;
    checkSize(`\`${label}\``, ++count, bytes);
    return checkedPath(name);
  };
  try {
    await (archive.toString("latin1", 0, 2) === "PK" ? readZip : readTar)(archive, checkEntry, found);
  } catch (error) {
    if (error instanceof SkillcellError) throw new SkillcellError(error.code, error.message, error);
    throw new SkillcellError("integrity", `Cannot unpack \`${label}\`: ${messageOf(error)}.`, {
      hint: "It must be a whole `.tgz`, `.zip` or `.skill` archive.",
    });
  }
  const kept = [...found].filter(([path]) => path !== "" && !isNeverInstalled(path));
  const top = kept[0]?.[0].replace(/\/.*/s, "/") ?? "";
  const cut = top.endsWith("/") && kept.every(([path]) => path.startsWith(top)) ? top.length : 0;
  const items = new Map(kept.map(([path, item]) => [path.slice(cut), item]));
  unwrapPackage(items);
  return { items, read: async (paths) => paths.map((path) => (items.get(path) as Unpacked).bytes) };
}
