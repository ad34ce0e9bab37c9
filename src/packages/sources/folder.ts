import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { dirname, isAbsolute, join, relative } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { readBounded, reasonOf } from "../../disk/files.js";
import { isInside, realPath, statOf, toPosix } from "../../disk/paths.js";
import type { Source, Tree, TreeItem } from "./source.js";
import { isNeverInstalled, MAX_BYTES } from "./tree.js";

const MAX_ENTRIES = 500_000;

function itemAt(path: string, top: string): TreeItem {
  const stats = lstatSync(path);
  if (stats.isFile()) return { size: stats.size, isExecutable: (stats.mode & 0o100) !== 0 };
  if (!stats.isSymbolicLink()) return { size: 0, problem: "it is not a regular file" };
  const link = readlinkSync(path);
  const isOwn = isAbsolute(link) && isInside(top, realPath(link));
  return { size: 0, link: toPosix(isOwn ? relative(dirname(path), realPath(link)) : link) };
}

function reading<Value>(folder: string, work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    const path = (error as NodeJS.ErrnoException).path ?? folder;
    throw new SkillcellError(
      statOf(folder) ? "unavailable" : "not_found",
      `Cannot read \`${path}\`: ${reasonOf(error)}.`,
      {
        hint: "Give a folder that holds skills, and that you can read.",
      },
    );
  }
}

/** Lists a local folder as a tree. `skipped` receives absolute paths. */
export function openFolder(folder: string, source: Source, skipped: (path: string) => boolean = () => false): Tree {
  const top = realPath(folder);
  const items = new Map<string, TreeItem>();
  const pending = [""];
  reading(top, () => {
    for (const prefix of pending) {
      for (const entry of readdirSync(join(top, prefix), { withFileTypes: true })) {
        const [name, path] = [prefix + entry.name, join(top, prefix, entry.name)];
        if (isNeverInstalled(entry.name) || skipped(path)) continue;
        if (items.size + pending.length > MAX_ENTRIES) throw new Error(`it has more than ${MAX_ENTRIES} files`);
        if (entry.isDirectory()) pending.push(`${name}/`);
        else items.set(name, itemAt(path, top));
      }
    }
  });
  const read = async (paths: string[]) =>
    reading(top, () => paths.map((path) => readBounded(join(top, path), MAX_BYTES)));
  return { items, read, source };
}
