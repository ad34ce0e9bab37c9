import { encoder, GrowingBytes } from "../bytes.js";
import { refuse } from "../file-error.js";
import type { Memory } from "../memory.js";
import type { OpenFile } from "../open-file.js";
import type { Import, Process } from "../process.js";
import { APPEND, FILE_RIGHTS, FILE_TYPES, RIGHTS, timesOf, writeStat } from "./descriptors.js";

const MAX_VECTORS = 1024;
const DIRENT_BYTES = 24;

function vectorsAt(memory: Memory, pointer: number, count: number): Uint8Array[] {
  if (count > MAX_VECTORS) refuse("EINVAL");
  const view = memory.view(pointer, 8 * count);
  const vectors: Uint8Array[] = [];
  for (let at = 0; at < 8 * count; at += 8)
    vectors.push(memory.bytes(view.getUint32(at, true), view.getUint32(at + 4, true)));
  return vectors;
}

function sizeOf(value: bigint): number {
  return value < 0n || value > Number.MAX_SAFE_INTEGER ? refuse("EINVAL") : Number(value);
}

function fileFor({ descriptors }: Process, fd: number, right: "reads" | "writes"): OpenFile {
  const found = descriptors.file(fd);
  return found[right] ? found.file : refuse("EBADF");
}

async function readFile(file: OpenFile, vectors: Uint8Array[], offset: number): Promise<number> {
  let count = 0;
  for (const vector of vectors) {
    for (let filled = 0; filled < vector.length; ) {
      const bytes = await file.read(offset + count, vector.length - filled);
      if (bytes.length === 0) return count;
      vector.set(bytes, filled);
      filled += bytes.length;
      count += bytes.length;
    }
  }
  return count;
}

async function writeFile(file: OpenFile, vectors: Uint8Array[], offset: number): Promise<number> {
  let count = 0;
  for (const vector of vectors) {
    await file.write(vector, offset + count);
    count += vector.length;
  }
  return count;
}

function preopenName({ descriptors }: Process, fd: number): Uint8Array {
  const found = descriptors.get(fd);
  return found.type === "directory" && found.name ? encoder.encode(found.name) : refuse("EBADF");
}

async function sync({ descriptors }: Process, fd: number): Promise<void> {
  const found = descriptors.get(fd);
  if (found.type === "file") await found.file.flush();
}

export const FD_IMPORTS: Record<string, Import> = {
  async fd_read(process, fd: number, pointer: number, length: number, result: number) {
    const { session, memory, descriptors } = process;
    const [found, vectors] = [descriptors.get(fd), vectorsAt(memory, pointer, length)];
    let count = 0;
    if (found.type === "stdin") {
      for (const vector of vectors) {
        const bytes = session.readStdin(vector.length);
        vector.set(bytes);
        count += bytes.length;
      }
    } else {
      count = await readFile(fileFor(process, fd, "reads"), vectors, descriptors.file(fd).position);
      descriptors.file(fd).position += count;
    }
    memory.setU32(result, count);
  },

  async fd_write(process, fd: number, pointer: number, length: number, result: number) {
    const { session, memory, descriptors } = process;
    const [found, vectors] = [descriptors.get(fd), vectorsAt(memory, pointer, length)];
    if (found.type === "stdout") for (const vector of vectors) session.writeStdout(vector);
    else if (found.type === "stderr") for (const vector of vectors) session.writeStderr(vector);
    else if (found.type !== "file") refuse("EBADF");
    else {
      const offset = found.flags & APPEND ? found.file.stat.size : found.position;
      found.position = offset + (await writeFile(fileFor(process, fd, "writes"), vectors, offset));
    }
    memory.setU32(
      result,
      vectors.reduce((sum, vector) => sum + vector.length, 0),
    );
  },

  async fd_pread(process, fd: number, pointer: number, length: number, offset: bigint, result: number) {
    const vectors = vectorsAt(process.memory, pointer, length);
    process.memory.setU32(result, await readFile(fileFor(process, fd, "reads"), vectors, sizeOf(offset)));
  },

  async fd_pwrite(process, fd: number, pointer: number, length: number, offset: bigint, result: number) {
    const vectors = vectorsAt(process.memory, pointer, length);
    process.memory.setU32(result, await writeFile(fileFor(process, fd, "writes"), vectors, sizeOf(offset)));
  },

  fd_seek({ memory, descriptors }, fd: number, offset: bigint, whence: number, result: number) {
    const found = descriptors.file(fd);
    const base = [0, found.position, found.file.stat.size][whence] ?? refuse("EINVAL");
    found.position = sizeOf(BigInt(base) + offset);
    memory.setU64(result, found.position);
  },

  async fd_readdir(
    { session, memory, descriptors },
    fd: number,
    pointer: number,
    length: number,
    cookie: bigint,
    result: number,
  ) {
    const folder = descriptors.folder(fd);
    if (cookie === 0n || !folder.listing) {
      const dots = [".", ".."].map((name) => ({ name, type: "directory" as const }));
      folder.listing = [...dots, ...(await session.files.list(folder.path))];
    }
    const entries = new GrowingBytes();
    for (let at = sizeOf(cookie); entries.length < length; at++) {
      const entry = folder.listing[at];
      if (!entry) break;
      const name = encoder.encode(entry.name);
      const head = new DataView(new ArrayBuffer(DIRENT_BYTES));
      head.setBigUint64(0, BigInt(at + 1), true);
      head.setBigUint64(8, session.files.numberIn(folder.path, entry.name), true);
      head.setUint32(16, name.length, true);
      head.setUint8(20, FILE_TYPES[entry.type]);
      entries.write(new Uint8Array(head.buffer));
      entries.write(name);
    }
    memory.bytes(pointer, length).set(entries.bytes.subarray(0, length));
    memory.setU32(result, Math.min(length, entries.length));
  },

  fd_fdstat_get({ memory, descriptors }, fd: number, result: number) {
    const found = descriptors.get(fd);
    const isFile = found.type === "file";
    const lacking = isFile ? (found.reads ? 0n : RIGHTS.read) | (found.writes ? 0n : RIGHTS.write) : 0n;
    memory.setU64(result, FILE_TYPES[found.type] | (isFile ? found.flags << 16 : 0));
    memory.setU64(result + 8, RIGHTS.all & ~(found.type === "directory" ? FILE_RIGHTS : lacking));
    memory.setU64(result + 16, RIGHTS.all);
  },

  fd_fdstat_set_flags({ descriptors }, fd: number, flags: number) {
    const found = descriptors.get(fd);
    if (found.type === "file") found.flags = flags;
  },

  async fd_filestat_get({ session, memory, descriptors }, fd: number, result: number) {
    const found = descriptors.get(fd);
    const opened = found.type === "file" ? found.file : found.type === "directory" ? found.path : undefined;
    writeStat(memory, result, opened === undefined ? undefined : await session.files.statOf(opened));
  },

  async fd_filestat_set_times({ session, descriptors }, fd: number, accessed: bigint, modified: bigint, flags: number) {
    const [found, times] = [descriptors.get(fd), timesOf(accessed, modified, flags)];
    await session.files.setTimes(found.type === "directory" ? found.path : descriptors.file(fd).file, times);
  },

  async fd_allocate(process, fd: number, offset: bigint, length: bigint) {
    const file = fileFor(process, fd, "writes");
    await file.resize(Math.max(file.stat.size, sizeOf(offset + length)));
  },

  fd_prestat_get(process, fd: number, result: number) {
    process.memory.setU32(result + 4, preopenName(process, fd).length);
    process.memory.setU32(result, 0);
  },

  fd_prestat_dir_name(process, fd: number, pointer: number, length: number) {
    const name = preopenName(process, fd);
    if (name.length > length) refuse("ENAMETOOLONG");
    process.memory.bytes(pointer, length).set(name);
  },

  fd_filestat_set_size: async (process, fd: number, size: bigint) =>
    fileFor(process, fd, "writes").resize(sizeOf(size)),
  fd_tell: ({ memory, descriptors }, fd: number, result: number) =>
    memory.setU64(result, descriptors.file(fd).position),
  fd_close: async ({ descriptors }, fd: number) => descriptors.close(fd),
  fd_renumber: async ({ descriptors }, from: number, to: number) => descriptors.renumber(from, to),
  fd_advise: ({ descriptors }, fd: number) => void descriptors.file(fd),
  fd_sync: sync,
  fd_datasync: sync,
  fd_fdstat_set_rights: () => refuse("ENOTSUP"),
};
