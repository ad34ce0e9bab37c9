import { posix } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { formatSize, MB } from "../../contract/units.js";
import type { FileMap } from "../store/files.js";
import type { Tree } from "./source.js";

const MAX_FILES = 20_000;
export const MAX_BYTES = 512 * MB;
const MAX_LINKS = 40;

export function isNeverInstalled(path: string): boolean {
  return /(?:^|\/)(?:\.git|__pycache__|\.DS_Store)(?:\/|$)/i.test(path);
}

/** Normalizes an entry's path. Throws if the path could lead out of its folder on any operating system. */
export function checkedPath(written: string): string {
  const segments = written.split("/").filter((segment) => segment !== "" && segment !== ".");
  if (!/^\/|^[A-Za-z]:|[\\\0]/.test(written) && !segments.some((segment) => /^\.\.[. ]*$/.test(segment)))
    return segments.join("/");
  throw new SkillcellError("integrity", `The source has an entry, \`${written}\`, that could leave its folder.`, {
    hint: "Nothing was installed. Tell the source's author.",
  });
}

export function checkSize(what: string, count: number, bytes: number): void {
  if (count <= MAX_FILES && bytes <= MAX_BYTES) return;
  const [limit, most] = count > MAX_FILES ? ["files", `${MAX_FILES} files`] : ["size", formatSize(MAX_BYTES)];
  throw new SkillcellError("resource_exhausted", `${what} holds more than ${most}.`, {
    hint: "Keep large data and build folders out of a skill.",
    details: { limit },
  });
}

/** Whether a path of a tree is a folder, or lies in it. The top folder is `""`. */
export function isWithin(folder: string, path: string): boolean {
  return folder === "" || `${path}/`.startsWith(`${folder}/`);
}

/** A name as macOS and Windows compare it. */
export const caseless = (name: string): string => name.normalize("NFC").toLowerCase();

/** Says which two of a skill's files or folders would be one on macOS, if any would. */
export function clashIn(paths: Iterable<string>): string | undefined {
  const seen = new Map<string, string>();
  for (const path of paths) {
    for (let part = path; part !== "."; part = posix.dirname(part)) {
      const other = seen.get(caseless(part));
      if (other === part) break;
      if (other !== undefined) return `\`${other}\` and \`${part}\` would be one name on macOS and Windows`;
      seen.set(caseless(part), part);
    }
  }
  return undefined;
}

/** Throws if a skill cannot be installed on every system. A lock file must work for everyone on a team. */
export function checkPortable(name: string, paths: Iterable<string>): void {
  const clash = clashIn(paths);
  if (clash)
    throw new SkillcellError("invalid_manifest", `\`${name}\` cannot be installed: ${clash}.`, {
      hint: "Its author can rename one of them.",
    });
}

/** Walks a tree, and follows its links as far as they stay within it. */
export class TreeWalker {
  readonly tree: Tree;
  /** The names in each folder. The top one is `""`. */
  readonly folders = new Map<string, string[]>([["", []]]);

  constructor(tree: Tree) {
    this.tree = tree;
    for (const path of tree.items.keys()) this.#enter(path);
  }

  #enter(path: string): void {
    const parent = path.slice(0, Math.max(0, path.lastIndexOf("/")));
    if (!this.folders.has(parent)) {
      this.folders.set(parent, []);
      this.#enter(parent);
    }
    this.folders.get(parent)?.push(posix.basename(path));
  }

  /** The file or folder that a path leads to, or why it leads to none. `at` is the item that has the problem. */
  follow(path: string): string | { problem: string; at?: string } {
    const [here, ahead] = [[] as string[], path.split("/")];
    for (let links = 0, segment = ahead.shift(); segment !== undefined; segment = ahead.shift()) {
      if (segment === "" || segment === ".") continue;
      if (segment !== "..") here.push(segment);
      else if (here.pop() === undefined) return { problem: "it is a link that leaves the source" };
      const { link, problem } = this.tree.items.get(here.join("/")) ?? {};
      if (problem) return { problem, at: here.join("/") };
      if (link === undefined) continue;
      if (/^[/\\]|^[A-Za-z]:/.test(link)) return { problem: "it is a link that leaves the source" };
      if (++links > MAX_LINKS) return { problem: "it is a loop of links" };
      here.pop();
      ahead.unshift(...link.split("/"));
    }
    const found = here.join("/");
    return this.tree.items.has(found) || this.folders.has(found) ? found : { problem: "it is a link to nothing" };
  }

  /** Maps each file under a folder to the tree path that holds its bytes. The two differ where a link is followed. */
  list(
    folder: string,
    warn: (message: string, leftOut: { file: string; problem: string }) => void,
  ): Map<string, string> {
    const found = new Map<string, string>();
    let [count, bytes] = [0, 0];
    const visit = (real: string, prefix: string, above: string[]) => {
      for (const name of this.folders.get(real) ?? []) {
        let target = this.follow(posix.join(real, name));
        const isLoop =
          typeof target === "string" && above.some((each) => `/${each}/`.startsWith(posix.join("/", `${target}/`)));
        if (isLoop) target = { problem: "it is a loop of links" };
        if (typeof target !== "string") {
          warn(`\`${posix.join(folder, prefix + name)}\` is left out: ${target.problem}.`, {
            file: prefix + name,
            problem: target.problem,
          });
          continue;
        }
        bytes += this.tree.items.get(target)?.size ?? 0;
        checkSize("The skill", ++count, bytes);
        if (this.folders.has(target)) visit(target, `${prefix}${name}/`, [...above, target]);
        else found.set(prefix + name, target);
      }
    };
    visit(folder, "", [folder]);
    return found;
  }

  /** Reads several lists in one go, since a read may start a process. */
  async read(lists: Map<string, string>[]): Promise<FileMap[]> {
    const paths = [...new Set(lists.flatMap((list) => [...list.values()]))];
    const contents = await this.tree.read(paths);
    const bytes = new Map(paths.map((path, at) => [path, contents[at] as Buffer]));
    const fileAt = (path: string) => ({
      bytes: bytes.get(path) as Buffer,
      isExecutable: this.tree.items.get(path)?.isExecutable === true,
    });
    return lists.map((list) => new Map(Array.from(list, ([name, path]) => [name, fileAt(path)])));
  }
}
