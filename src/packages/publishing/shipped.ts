import ignore from "ignore";
import { foldedPath, looksSecret } from "../../policy/sensitive-paths.js";
import { SIGNATURE_FILE } from "../snapshot.js";
import { openFolder } from "../sources/folder.js";
import { TreeWalker } from "../sources/tree.js";
import type { FileMap } from "../store/files.js";

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n|[\w-]+: .*\n)*[A-Za-z0-9+/]{40}/;

export interface Shipped {
  files: FileMap;
  leftOut: string[];
}

/** The files that a signature covers. */
export interface Signed extends Shipped {
  /** Whether a file that is left out is harmless. */
  isInert(path: string): boolean;
}

type NameTest = (path: string) => boolean;

/** The names that release 0.1.0 left out as secrets. They include `.env.example`, and lack such names as `*.tfvars`. */
const FIRST_SECRET_NAMES =
  /(?:^|\/)(?:\.env[^/]*|\.npmrc|\.ssh|\.netrc|\.pypirc|\.git-credentials|\.git\/(?:.+\/)?config|[^/]*\.(?:pem|key)|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*)(?:\/|$)/;

/**
 * A signature has the digest of the shipped files and no list of them, so checking it needs the names that were left out when it was
 * made. When `looksSecret` changes, add its old rule here, or existing signatures will stop holding.
 */
const SECRET_RULES: NameTest[] = [
  looksSecret,
  (path) => FIRST_SECRET_NAMES.test(foldedPath(path)) || /\.(?:p12|pfx|jks)$/i.test(path),
];

const isInPackage: NameTest = (path) => /(?:^|\/)node_modules\//.test(path);

/** Whether a file is left out of a package and is harmless: no program loads it unless the skill's own code names it. */
function isInert(path: string, isSecret: NameTest): boolean {
  return !isInPackage(path) && (isSecret(path) || /^[^/]+\.tgz$/i.test(path));
}

/** The files that look like secrets by their names, that are links to such a file, or that hold a private key. */
export function secretsAmong(all: FileMap, isSecret: NameTest = looksSecret): Set<string> {
  // A link and its target share one buffer, so comparing buffers finds a secret under another name.
  const named = new Set([...all].flatMap(([path, { bytes }]) => (!isInPackage(path) && isSecret(path) ? [bytes] : [])));
  const holdsKey = (bytes: Buffer) => bytes.includes("PRIVATE KEY") && PRIVATE_KEY.test(bytes.toString("latin1"));
  return new Set(
    [...all].flatMap(([path, { bytes }]) =>
      !isInPackage(path) && (named.has(bytes) || holdsKey(bytes)) ? [path] : [],
    ),
  );
}

/** What `pack` ships of a skill's files, and so what a signature covers. */
export function shippedOf(all: FileMap, isSecret: NameTest = looksSecret): Shipped {
  const ignored = ignore({ allowRelativePaths: true }).add(String(all.get(".npmignore")?.bytes ?? ""));
  const [files, leftOut]: [FileMap, Set<string>] = [new Map(), new Set()];
  const secrets = secretsAmong(all, isSecret);
  const inert = new Set([...all].flatMap(([path, { bytes }]) => (isInert(path, isSecret) ? [bytes] : [])));
  for (const [path, file] of all) {
    const packages = /^(?:.*?\/)??node_modules\//.exec(path)?.[0];
    const isLeftOut = packages || inert.has(file.bytes) || secrets.has(path) || ignored.ignores(path);
    if (isLeftOut && path !== ".npmignore" && path !== SIGNATURE_FILE) leftOut.add(packages ?? path);
    else files.set(path, file);
  }
  return { files, leftOut: [...leftOut].sort() };
}

/** Finds the files that were signed, among all of a skill's. `hasDigest` says whether some files have the signature's digest. */
export function findSigned(all: FileMap, hasDigest: (files: FileMap) => boolean): Signed | undefined {
  for (const isSecret of SECRET_RULES) {
    const shipped = shippedOf(all, isSecret);
    if (hasDigest(shipped.files)) return { ...shipped, isInert: (path) => isInert(path, isSecret) };
  }
  return undefined;
}

/** Reads an author's folder, except for `node_modules`, which may be large and never ships. */
export async function readWithoutPackages(folder: string, warn: (message: string) => void): Promise<Shipped> {
  const leftOut: string[] = [];
  const isPackages = (path: string) => /[\\/]node_modules$/.test(path) && leftOut.push("node_modules/") > 0;
  const walker = new TreeWalker(openFolder(folder, { type: "folder", location: folder }, isPackages));
  return { files: (await walker.read([walker.list("", warn)]))[0] as FileMap, leftOut };
}

export async function readShipped(folder: string, warn: (message: string) => void): Promise<Shipped> {
  const read = await readWithoutPackages(folder, warn);
  const { files, leftOut } = shippedOf(read.files);
  return { files, leftOut: [...new Set([...read.leftOut, ...leftOut])].sort() };
}
