import { posix } from "node:path";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import { outsideReferences } from "../manifest/outside-references.js";
import type { TreeWalker } from "../packages/sources/tree.js";
import type { FileMap } from "../packages/store/files.js";

const LFS_POINTER = "version https://git-lfs.github.com/spec/";

/**
 * Messages about what a skill needs and does not get: files elsewhere in its source, and the content of Git LFS files.
 * Markdown links are not among them, because the review reports those. `beside` has the folders that are installed too.
 */
export function omissionsOf(walker: TreeWalker, folder: string, files: FileMap, beside: string[]): string[] {
  const siblings = beside.filter((path) => posix.dirname(path) === posix.dirname(folder));
  const isLost = (target: string) => {
    const path = posix.join(folder, target);
    return typeof walker.follow(path) === "string" && !siblings.some((each) => `${path}/`.startsWith(`${each}/`));
  };
  return [...files].flatMap(([file, { bytes }]) => {
    const shown = `\`${posix.join(folder, file)}\``;
    if (bytes.length < 1024 && bytes.toString("latin1").startsWith(LFS_POINTER))
      return `The content of ${shown} is left out: it is in Git LFS, and only its pointer is installed.`;
    if (!/\.md$/i.test(file) || bytes.length > MAX_MANIFEST_BYTES) return [];
    return outsideReferences(file, String(bytes))
      .filter(({ target, isLink }) => target === undefined || (!isLink && isLost(target)))
      .map(({ written, target }) => {
        const own = target === undefined ? written.split(`/${posix.basename(folder)}/`)[1] : undefined;
        return own && files.has(own)
          ? `${shown} names \`${written}\`, but that variable is set only in a plugin. The file is \`${own}\` in the skill's folder.`
          : `\`${written}\` is left out: ${shown} names it, and it is outside the skill's folder.`;
      });
  });
}
