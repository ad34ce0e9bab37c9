import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "../../disk/files.js";
import { digestOf, SIGNATURE_FILE } from "../snapshot.js";

/** A skill in memory, by paths with `/`. */
export type FileMap = Map<string, { bytes: Buffer; isExecutable: boolean }>;

export function hashesOf(files: FileMap): Map<string, string> {
  return new Map([...files].flatMap(([path, { bytes }]) => (path === SIGNATURE_FILE ? [] : [[path, sha256(bytes)]])));
}

export function digestOfFiles(files: FileMap): string {
  return digestOf(hashesOf(files));
}

export function executablesOf(files: FileMap): string[] {
  return [...files].flatMap(([path, { isExecutable }]) => (isExecutable ? path.normalize("NFC") : [])).sort();
}

export function withExecutables(files: FileMap, paths: string[] = []): FileMap {
  const named = new Set(paths);
  return new Map(
    Array.from(files, ([path, { bytes }]) => [path, { bytes, isExecutable: named.has(path.normalize("NFC")) }]),
  );
}

/** Writes the files into a new folder. Fails if two paths collide, as they can on a case-insensitive file system. */
export function writeFiles(folder: string, files: FileMap): void {
  const made = new Set<string>();
  for (const [name, { bytes, isExecutable }] of files) {
    const path = join(folder, name);
    if (!made.has(dirname(path))) mkdirSync(dirname(path), { recursive: true });
    made.add(dirname(path));
    writeFileSync(path, bytes, { flag: "wx", mode: isExecutable ? 0o755 : 0o644 });
  }
}

/** How one set of hashes differs from another, as `changed a.ts`, `added b.ts` and `removed c.ts`. */
export function differences(before: Map<string, string>, after: Map<string, string>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .sort()
    .filter((path) => before.get(path) !== after.get(path))
    .map((path) => `${!before.has(path) ? "added" : after.has(path) ? "changed" : "removed"} ${path}`);
}
