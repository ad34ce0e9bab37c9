import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { withoutCredentials } from "./address.js";
import type { TreeItem } from "./source.js";

/* See gitmodules(5). A submodule is a commit of another repository, whose URL is in `.gitmodules`. */

const REMOTE = /^(?:(?:https?|ssh|git):\/\/[^/?#\\\s]+\/|(?:\w[\w.-]*@)?\w[\w.-]+:(?!:|\/\/))[^\s\p{Cc}]+$/iu;

/** Maps each submodule's path to its URL. `listed` is the output of `git config --null --list`. */
export function submoduleUrls(listed: string): Map<string, string> {
  const settings = new Map(listed.split("\0").map((row) => row.split(/\n(.*)/s, 2) as [string, string]));
  return new Map(
    [...settings].flatMap(([key, path]): [string, string][] => {
      const url = /^submodule\..+\.path$/s.test(key) ? settings.get(key.replace(/path$/, "url")) : undefined;
      return url && path ? [[path.replace(/^\.\/|\/+$/g, ""), url]] : [];
    }),
  );
}

/** A relative URL starts at the outer repository's own, and never climbs past its host. */
function absoluteUrl(url: string, outer: string): string | undefined {
  if (isAbsolute(url)) return pathToFileURL(url).href;
  if (!/^\.\.?\//.test(url)) return url;
  const [, host = "", path = ""] = /^(\w+:\/\/[^/]*\/|[^/]+?:\/?)([^?]*)/.exec(outer) ?? [];
  const names = path.split("/").filter(Boolean);
  for (const name of url.split("/")) {
    if (name === ".." && names.pop() === undefined) return undefined;
    if (!/^\.{0,2}$/.test(name)) names.push(name);
  }
  return host + names.join("/");
}

/** The item for a submodule of the repository at `outer`. A remote repository may not name one on this machine. */
export function submoduleItem(written: string | undefined, commit: string, outer: string): TreeItem {
  if (written === undefined) return { size: 0, problem: "it is a submodule, and `.gitmodules` has no URL for it" };
  const access = absoluteUrl(written, outer) ?? "";
  const location = withoutCredentials(access);
  if (!REMOTE.test(access) && !(/^file:\/\//i.test(access) && /^file:/i.test(outer))) {
    const problem = `it is a submodule at \`${withoutCredentials(written)}\`, which is not a remote repository`;
    return { size: 0, problem };
  }
  const mount = { text: location, access, source: { type: "git", location, commit } };
  return { size: 0, problem: "it is a submodule", mount };
}
