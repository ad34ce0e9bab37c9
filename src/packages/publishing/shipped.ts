import ignore from "ignore";
import { looksSecret } from "../../policy/sensitive-paths.js";
import { SIGNATURE_FILE } from "../snapshot.js";
import { openFolder } from "../sources/folder.js";
import { TreeWalker } from "../sources/tree.js";
import type { FileMap } from "../store/files.js";

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n|[\w-]+: .*\n)*[A-Za-z0-9+/]{40}/;

export interface Shipped {
  files: FileMap;
  leftOut: string[];
}

const isInPackage = (path: string): boolean => /(?:^|\/)node_modules\//.test(path);
const isSecretName = (path: string): boolean =>
  !isInPackage(path) && (looksSecret(path) || /\.(?:p12|pfx|jks)$/i.test(path));

/**
 * Whether a file is left out of a package and is harmless: no program loads it unless the skill's own code names it.
 */
export function isInert(path: string): boolean {
  return isSecretName(path) || /^[^/]+\.tgz$/i.test(path);
}

/** The files that look like secrets by their names, that are links to such a file, or that hold a private key. */
export function secretsAmong(all: FileMap): Set<string> {
  // A link and its target share one buffer, so comparing buffers finds a secret under another name.
  const named = new Set([...all].flatMap(([path, { bytes }]) => (isSecretName(path) ? [bytes] : [])));
  const holdsKey = (bytes: Buffer) => bytes.includes("PRIVATE KEY") && PRIVATE_KEY.test(bytes.toString("latin1"));
  return new Set(
    [...all].flatMap(([path, { bytes }]) =>
      !isInPackage(path) && (named.has(bytes) || holdsKey(bytes)) ? [path] : [],
    ),
  );
}

/** What `pack` ships of a skill's files, and so what a signature covers. */
export function shippedOf(all: FileMap): Shipped {
  const ignored = ignore({ allowRelativePaths: true }).add(String(all.get(".npmignore")?.bytes ?? ""));
  const [files, leftOut]: [FileMap, Set<string>] = [new Map(), new Set()];
  const secrets = secretsAmong(all);
  const inert = new Set([...all].flatMap(([path, { bytes }]) => (isInert(path) ? [bytes] : [])));
  for (const [path, file] of all) {
    const packages = /^(?:.*?\/)??node_modules\//.exec(path)?.[0];
    const isLeftOut = packages || inert.has(file.bytes) || secrets.has(path) || ignored.ignores(path);
    if (isLeftOut && path !== ".npmignore" && path !== SIGNATURE_FILE) leftOut.add(packages ?? path);
    else files.set(path, file);
  }
  return { files, leftOut: [...leftOut].sort() };
}

export async function readShipped(folder: string, warn: (message: string) => void): Promise<Shipped> {
  const skipped: string[] = [];
  const isPackages = (path: string) => /[\\/]node_modules$/.test(path) && skipped.push("node_modules/") > 0;
  const walker = new TreeWalker(openFolder(folder, { type: "folder", location: folder }, isPackages));
  const { files, leftOut } = shippedOf((await walker.read([walker.list("", warn)]))[0] as FileMap);
  return { files, leftOut: [...new Set([...skipped, ...leftOut])].sort() };
}
