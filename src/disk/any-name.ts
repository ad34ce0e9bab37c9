import { isUtf8 } from "node:buffer";
import * as fs from "node:fs";

/*
 * Node's file functions, for names that may not be UTF-8, such as those from an old zip file. Node decodes such a name
 * with U+FFFD, and then cannot find the file again. Here each stray byte becomes a lone surrogate instead, which turns
 * back into that byte when the path is used, and which JSON keeps. See https://peps.python.org/pep-0383/
 *
 * Code that walks or changes the user's folders imports these functions in place of Node's.
 */

type Promises = typeof fs.promises;

const SURROGATE_BASE = 0xdc00;
const STRAY_BYTE = /([\udc80-\udcff])/u;
const REPLACEMENT = "\ufffd";

export const hasStrayBytes = (path: string): boolean => STRAY_BYTE.test(path);

export function pathToBytes(path: string): Buffer {
  const parts = path.split(STRAY_BYTE);
  return Buffer.concat(
    parts.map((part, at) => (at % 2 ? Buffer.of(part.charCodeAt(0) - SURROGATE_BASE) : Buffer.from(part))),
  );
}

export function pathFromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  let path = "";
  for (let at = 0; at < bytes.length; ) {
    const length = [1, 2, 3, 4].find((each) => isUtf8(bytes.subarray(at, at + each)));
    path += length
      ? bytes.toString("utf8", at, at + length)
      : String.fromCharCode(SURROGATE_BASE + bytes.readUInt8(at));
    at += length ?? 1;
  }
  return path;
}

/** A path in the form that Node passes to the system unchanged. */
export const systemPath = (path: string): string | Buffer => (hasStrayBytes(path) ? pathToBytes(path) : path);

/** Wraps a function whose first `count` arguments are paths. */
function takingPaths<Call extends (...args: never[]) => unknown>(call: Call, count = 1): Call {
  const convert = (arg: unknown, at: number) => (at < count && typeof arg === "string" ? systemPath(arg) : arg);
  return ((...args: unknown[]) => call(...(args.map(convert) as never[]))) as unknown as Call;
}

export const accessSync = takingPaths(fs.accessSync);
export const chmodSync = takingPaths(fs.chmodSync);
export const chownSync = takingPaths(fs.chownSync);
export const copyFileSync = takingPaths(fs.copyFileSync, 2);
export const linkSync = takingPaths(fs.linkSync, 2);
export const lutimesSync = takingPaths(fs.lutimesSync);
export const mkdirSync = takingPaths(fs.mkdirSync);
export const openSync = takingPaths(fs.openSync);
export const readFileSync = takingPaths(fs.readFileSync);
export const renameSync = takingPaths(fs.renameSync, 2);
export const rmSync = takingPaths(fs.rmSync);
export const statSync = takingPaths(fs.statSync);
export const symlinkSync = takingPaths(fs.symlinkSync, 2);
export const writeFileSync = takingPaths(fs.writeFileSync);
// `fs.promises` loads on first use. The guard's hook never uses it, and would spend a millisecond on it.
export const chmod = takingPaths<Promises["chmod"]>((...args) => fs.promises.chmod(...args));
export const copyFile = takingPaths<Promises["copyFile"]>((...args) => fs.promises.copyFile(...args), 2);
export const mkdir = takingPaths((path: string, options?: fs.MakeDirectoryOptions) => fs.promises.mkdir(path, options));
export const utimes = takingPaths<Promises["utimes"]>((...args) => fs.promises.utimes(...args));

export const readlinkSync = (path: string): string => pathFromBytes(fs.readlinkSync(systemPath(path), "buffer"));

export function realpathSync(path: string): string {
  const real = fs.realpathSync.native(systemPath(path));
  return real.includes(REPLACEMENT) ? pathFromBytes(fs.realpathSync.native(systemPath(path), "buffer")) : real;
}

/** The entries of a folder. Reading names as bytes is slower, so it is done only for a folder that needs it. */
export function listItems(folder: string): fs.Dirent[] {
  const items = fs.readdirSync(systemPath(folder), { withFileTypes: true });
  if (!items.some(({ name }) => name.includes(REPLACEMENT))) return items;
  return fs
    .readdirSync(systemPath(folder), { withFileTypes: true, encoding: "buffer" })
    .map((item) => Object.assign(item as unknown as fs.Dirent, { name: pathFromBytes(item.name) }));
}

export const listNames = (folder: string): string[] => listItems(folder).map(({ name }) => name);
