import { closeSync, constants, type Dirent, fstatSync, openSync, readdirSync, readSync } from "node:fs";
import { systemCode } from "../contract/errors.js";

/* Reads for the hook. It does not use `disk/files.ts`, because that loads `node:crypto`, which costs milliseconds. */

function unlessUnreadable<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
}

export function itemsIn(folder: string): Dirent[] {
  return unlessUnreadable(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** At most `most` bytes of a regular file: its first, or with `fromEnd` its last. */
export function readPart(path: string, most: number, fromEnd = false): Buffer | undefined {
  return unlessUnreadable(() => {
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const stats = fstatSync(fd);
      if (!stats.isFile()) return undefined;
      const bytes = Buffer.allocUnsafe(Math.min(most, stats.size));
      return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, fromEnd ? stats.size - bytes.length : 0));
    } finally {
      closeSync(fd);
    }
  });
}

export function readText(path: string): string | undefined {
  return readPart(path, 4 << 20)?.toString();
}

/** The value at a path of keys in parsed data of unknown shape. */
export function valueAt(value: unknown, ...keys: (string | number)[]): unknown {
  return keys.reduce((inner, key) => (inner as Record<string | number, unknown> | null | undefined)?.[key], value);
}

export function textAt(value: unknown, ...keys: (string | number)[]): string | undefined {
  const found = valueAt(value, ...keys);
  return typeof found === "string" && found !== "" ? found : undefined;
}

/** The texts of a list, or a lone text as a list. */
export function textsAt(value: unknown, ...keys: string[]): string[] {
  return [valueAt(value, ...keys)].flat().filter((each) => typeof each === "string");
}

/** An agent's settings, which may have comments. A missing file gives `undefined`. */
export async function readSettings(path: string): Promise<unknown> {
  const text = readText(path);
  if (text === undefined) return undefined;
  if (path.endsWith(".toml")) return (await import("smol-toml")).parse(text);
  try {
    return JSON.parse(text);
  } catch {
    return (await import("jsonc-parser")).parse(text);
  }
}
