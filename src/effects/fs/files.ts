import { closeSync, readSync } from "node:fs";
import { join } from "node:path";
import { KB } from "../../contract/units.js";
import { explained } from "../../disk/file-errors.js";
import { decodeText, openRegular } from "../../disk/files.js";
import { statOf } from "../../disk/paths.js";
import { type ReadablePath, readable, type WritablePath, writable } from "../../policy/file-access.js";
import type { Args, Capability, EffectScope } from "../operation.js";
import { changing, ENTRY_CAPABILITIES, followParent } from "./entries.js";
import { StagedFiles } from "./staged-files.js";

const CHUNK_BYTES = 256 * KB;

const MARK = "\uFEFF";

function startsWithMark(path: string): boolean {
  if (!statOf(path)?.isFile()) return false;
  let fd: number | undefined;
  try {
    fd = openRegular(path).fd;
    const start = Buffer.alloc(3);
    readSync(fd, start);
    return start.toString() === MARK;
  } catch {
    // A file that cannot be read was not read as text either.
    return false;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/**
 * The bytes to write for a text. Reading a file as text drops its byte-order mark, so that parsers accept the text. Writing
 * text over that file puts the mark back, as an editor does. A skill that writes bytes gets exactly those.
 */
function encodeText(path: string, text: string): Uint8Array {
  return Buffer.from(!text.startsWith(MARK) && startsWithMark(path) ? MARK + text : text);
}

function reading(answer: (files: StagedFiles, path: ReadablePath, args: Args) => unknown): Capability {
  return (args, scope) => {
    const files = scope.use(StagedFiles);
    const path = readable(scope.grant, args.text("path"), files.follow);
    return { files: "reads", run: () => explained("read", args.text("path"), () => answer(files, path, args)) };
  };
}

function decode(bytes: Uint8Array, args: Args): Uint8Array | string {
  if (!args.has("encoding")) return bytes;
  if (/^utf-?8$/.test(String(args.any("encoding")))) return decodeText(bytes);
  if (args.any("encoding") !== "base64") args.refuse("encoding", "`utf8` or `base64`");
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64");
}

/** Removing a folder removes its contents, so every path in it must be writable too. */
function checkContents(scope: EffectScope, files: StagedFiles, folder: WritablePath): void {
  for (const { name, type } of files.list(folder)) {
    const path = writable(scope.grant, join(folder, name), (same) => same);
    if (type === "directory") checkContents(scope, files, path);
  }
}

export const CAPABILITIES: Record<string, Capability> = {
  ...ENTRY_CAPABILITIES,
  "fs.readFile": reading((files, path, args) => decode(files.read(path), args)),
  "fs.readChunk": reading((files, path, args) => files.read(path, args.count("offset"), CHUNK_BYTES)),
  "fs.readdir": reading((files, path) => files.list(path)),
  "fs.stat": reading((files, path) => files.stat(path)),

  "fs.glob"(args, scope) {
    const options = {
      pattern: args.text("pattern"),
      cwd: args.has("cwd") ? args.text("cwd") : ".",
      gitignore: args.any("gitignore") === true,
    };
    return { files: "reads", run: async () => (await import("./glob.js")).glob(scope, options) };
  },

  "fs.writeFile"(args, scope) {
    const files = scope.use(StagedFiles);
    const path = writable(scope.grant, args.text("path"), files.follow);
    const data = typeof args.any("data") === "string" ? encodeText(path, args.text("data")) : args.bytes("data");
    return changing("fs.write", scope, path, () => files.write(path, data), { bytes: data.length });
  },

  "fs.mkdir"(args, scope) {
    const files = scope.use(StagedFiles);
    const path = writable(scope.grant, args.text("path"), files.follow);
    return changing("fs.mkdir", scope, path, () => files.mkdir(path));
  },

  "fs.remove"(args, scope) {
    const files = scope.use(StagedFiles);
    const path = writable(scope.grant, args.text("path"), followParent(files));
    if (files.typeAt(path) === "directory") explained("remove", path, () => checkContents(scope, files, path));
    return changing("fs.remove", scope, path, () => files.remove(path));
  },
};
