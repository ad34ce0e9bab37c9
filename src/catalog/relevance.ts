import { readdirSync } from "node:fs";
import { join } from "node:path";
import picomatch from "picomatch";
import type { Applies } from "../contract/contract.js";
import { isRecord } from "../contract/json.js";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import { withinTime } from "../contract/time-bound.js";
import { decodeText, readBounded } from "../disk/files.js";

const MAX_ENTRIES = 20_000;
const MATCH_MS = 200;
const SKIPPED = /^(?:\.git|node_modules|\.venv|venv|__pycache__|\.agents|\.claude|skills|dist|target)$/;
const NPM_KEYS = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];

const canonical = (name: string): string => name.toLowerCase().replace(/[_.]/g, "-");

/** Relevance is only a ranking hint, so a file or folder that cannot be read is skipped. */
function readable<Value>(read: () => Value[]): Value[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** Lists the workspace's paths, breadth first. Links are not followed. */
function pathsUnder(workspace: string): string[] {
  const [paths, folders]: [string[], string[]] = [[], [""]];
  for (const folder of folders) {
    for (const item of readable(() => readdirSync(join(workspace, folder), { withFileTypes: true }))) {
      if (paths.push(folder + item.name) >= MAX_ENTRIES) return paths;
      if (item.isDirectory() && !SKIPPED.test(item.name)) folders.push(`${folder}${item.name}/`);
    }
  }
  return paths;
}

function packagesIn(path: string): string[] {
  const text = decodeText(readBounded(path, MAX_MANIFEST_BYTES));
  if (path.endsWith(".txt")) return text.match(/^[\w.-]+/gm) ?? [];
  if (path.endsWith(".toml")) return text.match(/(?<=^|[[,] ?["']|^ {1,8}["'])[\w.-]+/gm) ?? [];
  const manifest: Record<string, unknown> = JSON.parse(text);
  return NPM_KEYS.flatMap((key) => (isRecord(manifest[key]) ? Object.keys(manifest[key]) : []));
}

/** Returns a function that lists which of the files and packages in a skill's `applies` the workspace has. */
export function relevanceTo(workspace: string): (applies: Applies | undefined) => string[] {
  const paths = pathsUnder(workspace);
  const lists = paths.filter((path) => /(?:^|\/)(?:package\.json|requirements[^/]*\.txt|pyproject\.toml)$/.test(path));
  const used = new Set(lists.flatMap((path) => readable(() => packagesIn(join(workspace, path)))).map(canonical));
  const hasFile = (pattern: string) =>
    withinTime(MATCH_MS, () => {
      const isMatch = picomatch(pattern.replace(/^\.\/|\/$/g, "") || ".", {
        dot: true,
        basename: !pattern.includes("/"),
      });
      return paths.some((path) => isMatch(path));
    })?.value;
  return ({ files, packages } = { files: [], packages: [] }) => [
    ...new Set([...packages.filter((name) => used.has(canonical(name))), ...files.filter(hasFile)]),
  ];
}
