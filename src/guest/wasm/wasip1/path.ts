import { refuse } from "../file-error.js";
import { resolvePath } from "../files.js";
import type { Import, Process } from "../process.js";
import { APPEND, RIGHTS, writeStat } from "./descriptors.js";

const OPEN = { create: 1, directory: 2, exclusive: 4, truncate: 8 };

/** A folder's descriptor, then the pointer and length of a path from there. */
type At = [fd: number, pointer: number, length: number];

function pathAt({ memory, descriptors }: Process, ...[fd, pointer, length]: At): string {
  return resolvePath(descriptors.folder(fd).path, memory.text(pointer, length));
}

export const PATH_IMPORTS: Record<string, Import> = {
  async path_open(
    process,
    fd: number,
    _lookup: number,
    pointer: number,
    length: number,
    how: number,
    rights: bigint,
    _inherited: bigint,
    flags: number,
    result: number,
  ) {
    const path = pathAt(process, fd, pointer, length);
    const [reads, writes] = [(rights & RIGHTS.read) !== 0n, (rights & RIGHTS.write) !== 0n];
    const mode = Object.fromEntries(Object.entries(OPEN).map(([name, bit]) => [name, (how & bit) !== 0]));
    const file = await process.session.files.open(path, { ...mode, write: writes && !mode.directory });
    const appends = (flags & APPEND) !== 0;
    const opened = process.descriptors.add(
      file ? { type: "file", file, position: 0, reads, writes, appends } : { type: "directory", path },
    );
    process.memory.setU32(result, opened);
  },

  async path_filestat_get(process, fd: number, _lookup: number, pointer: number, length: number, result: number) {
    const path = pathAt(process, fd, pointer, length);
    writeStat(process.memory, result, path, await process.session.files.stat(path));
  },

  async path_rename(process, fd: number, pointer: number, length: number, ...to: At) {
    await process.session.files.rename(pathAt(process, fd, pointer, length), pathAt(process, ...to));
  },

  /** The host follows links, so an existing path is never a link. */
  async path_readlink(process, ...at: At) {
    await process.session.files.stat(pathAt(process, ...at));
    refuse("EINVAL");
  },

  path_create_directory: async (process, ...at: At) => process.session.files.makeFolder(pathAt(process, ...at)),
  path_remove_directory: async (process, ...at: At) => process.session.files.removeFolder(pathAt(process, ...at)),
  path_unlink_file: async (process, ...at: At) => process.session.files.unlink(pathAt(process, ...at)),
  path_filestat_set_times: () => refuse("ENOTSUP"),
  path_link: () => refuse("ENOTSUP"),
  path_symlink: () => refuse("ENOTSUP"),
};
