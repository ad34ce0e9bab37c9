import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { BuildOptions } from "esbuild";
import { isRecord } from "../../contract/json.js";
import { isInside, realPath, statOf } from "../../disk/paths.js";

/*
 * For Node in a jail, only the skill's own files are bundled. Packages load from their folders, so native addons work.
 */

export function nodeOptions(format: "esm" | "cjs", entry: string): Omit<BuildOptions, "write" | "metafile"> {
  const require = `import { createRequire as skillcellRequire } from "node:module"; const require = skillcellRequire(${JSON.stringify(entry)});`;
  return {
    format,
    platform: "node",
    conditions: [],
    mainFields: ["main"],
    target: "node20.19",
    banner: format === "esm" ? { js: require } : {},
    define: {
      __filename: "skillcellFile.path",
      __dirname: "skillcellFile.folder",
      "import.meta.url": "skillcellFile.url",
      "import.meta.filename": "skillcellFile.path",
      "import.meta.dirname": "skillcellFile.folder",
    },
  };
}

/**
 * Gives a file its own `__dirname` and `import.meta.url`. The declaration goes on the first line, so line numbers stay
 * the same.
 */
export function withOwnPlace(source: Uint8Array, path: string): string {
  const text = new TextDecoder().decode(source).replace(/^#!.*/, "");
  if (!/__dirname|__filename|import\.meta/.test(text)) return text;
  const place = JSON.stringify({ path, folder: dirname(path), url: pathToFileURL(path).href });
  return text.replace(/^(?:\s*(["'])use strict\1;?)?/, (directive) => `${directive};const skillcellFile = ${place};`);
}

function neededBy(folder: string): string[] {
  const file = join(folder, "package.json");
  const manifest: unknown = statOf(file)?.isFile() ? JSON.parse(readFileSync(file, "utf8")) : {};
  const lists = isRecord(manifest)
    ? [manifest.dependencies, manifest.optionalDependencies, manifest.peerDependencies]
    : [];
  return lists.flatMap((list) => (isRecord(list) ? Object.keys(list) : []));
}

/** Returns the folders of a package and its transitive dependencies, within the project's `node_modules`. */
export function packageClosure(first: string, project: string): string[] {
  const found = new Set([first]);
  for (const folder of found) {
    for (const name of neededBy(folder)) {
      for (let above = folder; isInside(dirname(project), above); above = dirname(above)) {
        const candidate = realPath(join(above, "node_modules", name));
        if (!isInside(project, candidate) || !statOf(candidate)?.isDirectory()) continue;
        found.add(candidate);
        break;
      }
    }
  }
  return [...found];
}
