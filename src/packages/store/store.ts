import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { homeError, sha256 } from "../../disk/files.js";
import { SIGNATURE_FILE } from "../snapshot.js";
import { openFolder } from "../sources/folder.js";
import { TreeWalker } from "../sources/tree.js";
import { digestOfFiles, executablesOf, type FileMap, writeFiles } from "./files.js";
import { scratchFolder } from "./scratch.js";

export interface StoreEntry {
  path: string;
  files: FileMap;
  /** The publishers from which this home fetched exactly these bytes. */
  origins: string[];
}

export async function readFolderFiles(folder: string): Promise<FileMap> {
  const walker = new TreeWalker(openFolder(folder, { type: "folder", location: folder }));
  return (await walker.read([walker.list("", () => undefined)]))[0] as FileMap;
}

/** A digest leaves out the signature and the modes, so one digest may have several copies. */
function variantOf(files: FileMap): string {
  return sha256(JSON.stringify([String(files.get(SIGNATURE_FILE)?.bytes ?? ""), executablesOf(files)])).slice(0, 16);
}

/** Keeps skills under `store/v1/<digest>/<variant>` in the home folder. Every read checks the digest again. */
export class Store {
  readonly #home: string;
  #scratch: string | undefined;
  #count = 0;

  constructor(home: string) {
    this.#home = home;
  }

  #folder(digest: string): string {
    return join(this.#home, "store", "v1", digest.replace("sha256:", ""));
  }

  /** Returns the undamaged copies of a digest. */
  async find(digest: string): Promise<StoreEntry[]> {
    const folder = this.#folder(digest);
    const names = existsSync(folder) ? readdirSync(folder) : [];
    const found: StoreEntry[] = [];
    for (const variant of names.filter((name) => !name.includes("."))) {
      const files = await readFolderFiles(join(folder, variant));
      const origins = names.flatMap((name) => (name.startsWith(`${variant}.`) ? name.slice(variant.length + 1) : []));
      if (digestOfFiles(files) === digest) found.push({ path: join(folder, variant), files, origins });
    }
    return found;
  }

  /** Stores the files, replacing a damaged copy, and returns their folder. */
  async put(digest: string, files: FileMap, origin: string | undefined): Promise<string> {
    const path = join(this.#folder(digest), variantOf(files));
    const held = existsSync(path) ? await readFolderFiles(path) : undefined;
    try {
      if (!held || digestOfFiles(held) !== digest || variantOf(held) !== variantOf(files)) {
        this.#scratch ??= scratchFolder(this.#home);
        const staged = join(this.#scratch, String(this.#count++));
        writeFiles(staged, files);
        mkdirSync(dirname(path), { recursive: true });
        if (held) renameSync(path, `${staged}.damaged`);
        renameSync(staged, path);
      }
    } catch (error) {
      // Another command may have stored the same bytes first.
      if (held || !existsSync(path)) throw homeError(path, error);
    }
    if (origin) writeFileSync(`${path}.${origin}`, "");
    return path;
  }

  close(): void {
    if (this.#scratch) rmSync(this.#scratch, { recursive: true, force: true });
  }
}
