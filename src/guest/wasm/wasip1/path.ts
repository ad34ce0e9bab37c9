import { encoder } from "../bytes.js";
import { type Place, placeAt } from "../files.js";
import type { Import, Process } from "../process.js";
import { RIGHTS, timesOf, writeStat } from "./descriptors.js";

const follows = (lookup: number): boolean => (lookup & 1) !== 0;
const OPEN = { create: 1, directory: 2, exclusive: 4, truncate: 8 };

/** A folder's descriptor, then the pointer and length of a path from there. */
type At = [fd: number, pointer: number, length: number];

function pathAt({ memory, descriptors }: Process, ...[fd, pointer, length]: At): Place {
  return placeAt(descriptors.folder(fd), memory.text(pointer, length));
}

export const PATH_IMPORTS: Record<string, Import> = {
  async path_open(
    process,
    fd: number,
    lookup: number,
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
    const file = await process.session.files.open(path, follows(lookup), { ...mode, write: writes });
    const opened = process.descriptors.add(
      typeof file === "string"
        ? { type: "directory", path: file }
        : { type: "file", file, position: 0, reads, writes, flags },
    );
    process.memory.setU32(result, opened);
  },

  async path_filestat_get(process, fd: number, lookup: number, pointer: number, length: number, result: number) {
    const path = pathAt(process, fd, pointer, length);
    writeStat(process.memory, result, await process.session.files.stat(path, follows(lookup)));
  },

  async path_rename(process, fd: number, pointer: number, length: number, ...to: At) {
    await process.session.files.rename(pathAt(process, fd, pointer, length), pathAt(process, ...to));
  },

  async path_filestat_set_times(
    process,
    fd: number,
    lookup: number,
    pointer: number,
    length: number,
    ...times: Parameters<typeof timesOf>
  ) {
    await process.session.files.setTimesAt(pathAt(process, fd, pointer, length), follows(lookup), timesOf(...times));
  },

  /** As in POSIX, a target that does not fit the buffer is cut. */
  async path_readlink(
    process,
    fd: number,
    pointer: number,
    length: number,
    buffer: number,
    room: number,
    result: number,
  ) {
    const target = await process.session.files.readLink(pathAt(process, fd, pointer, length));
    const bytes = encoder.encode(target).subarray(0, room);
    process.memory.bytes(buffer, room).set(bytes);
    process.memory.setU32(result, bytes.length);
  },

  async path_symlink(process, pointer: number, length: number, ...at: At) {
    await process.session.files.symlink(process.memory.text(pointer, length), pathAt(process, ...at));
  },

  async path_link(process, fd: number, lookup: number, pointer: number, length: number, ...to: At) {
    await process.session.files.link(pathAt(process, fd, pointer, length), follows(lookup), pathAt(process, ...to));
  },

  path_create_directory: async (process, ...at: At) => process.session.files.makeFolder(pathAt(process, ...at)),
  path_remove_directory: async (process, ...at: At) => process.session.files.removeFolder(pathAt(process, ...at)),
  path_unlink_file: async (process, ...at: At) => process.session.files.unlink(pathAt(process, ...at)),
};
