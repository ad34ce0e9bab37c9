import { SkillcellError } from "../../contract/errors.js";
import type { SourceRequest, Tree } from "./source.js";
import { isWithin, TreeWalker } from "./tree.js";

/*
 * A mount is a folder of one source whose files lie in another: a git submodule, or a skill in a site's index. It is
 * fetched only when a command needs that folder, and then becomes a part of the tree. The skill's source stays the outer
 * one, so an update follows the commit that the outer repository pins.
 */

const MAX_DEPTH = 8;
const AT_ONCE = 8;

export interface MountRules {
  open(request: SourceRequest): Promise<Tree>;
  /** Whether a failure to fetch this mount stops the command. Any other failure becomes the folder's problem. */
  isRequired(request: SourceRequest, path: string): boolean;
}

/** The mounts that lie in some folders, that those lie in, or that their links lead into. */
function mountsFor(walker: TreeWalker, folders: string[]): [string, SourceRequest][] {
  const { items } = walker.tree;
  const reached = new Set(folders);
  const found = new Map<string, SourceRequest>();
  const crossings = [...items].flatMap(([path, { mount, link }]) => (mount || link !== undefined ? path : []));
  if (!crossings.some((path) => items.get(path)?.mount)) return [];
  for (const path of reached) {
    const target = walker.follow(path);
    if (typeof target === "string") for (const each of crossings) isWithin(target, each) && reached.add(each);
    else if (target.at !== undefined) {
      const { mount } = items.get(target.at) ?? {};
      if (mount) found.set(target.at, mount);
    }
  }
  return [...found];
}

function grafted(outer: Tree, results: [string, Tree | SkillcellError][]): Tree {
  const items = new Map(outer.items);
  const mounted = new Map(outer.mounted);
  const owners = new Map<string, [tree: Tree, path: string]>();
  for (const [folder, inner] of results) {
    items.delete(folder);
    if (inner instanceof SkillcellError) {
      const problem = `it was not fetched. ${inner.message.replace(/\.$/, "")}`;
      items.set(folder, { size: 0, problem, failure: inner });
      continue;
    }
    mounted.set(folder, inner);
    for (const [path, item] of inner.items) {
      items.set(`${folder}/${path}`, item);
      owners.set(`${folder}/${path}`, [inner, path]);
    }
  }
  async function read(paths: string[]): Promise<Buffer[]> {
    const places = paths.map((path): [Tree, string] => owners.get(path) ?? [outer, path]);
    const contents = new Map<Tree, Buffer[]>();
    for (const tree of new Set(places.map(([each]) => each)))
      contents.set(tree, (await tree.read(places.flatMap(([each, path]) => (each === tree ? path : [])))).toReversed());
    return places.map(([tree]) => contents.get(tree)?.pop() as Buffer);
  }
  return { ...outer, items, mounted, read };
}

/** Returns a walker in which the mounts that some folders need have been fetched. The given walker is not changed. */
export async function withMounts(start: TreeWalker, folders: string[], rules: MountRules): Promise<TreeWalker> {
  const fetch = async ([path, request]: [string, SourceRequest]): Promise<[string, Tree | SkillcellError]> => {
    try {
      return [path, await rules.open(request)];
    } catch (error) {
      if (!(error instanceof SkillcellError) || error.code === "cancelled" || rules.isRequired(request, path))
        throw error;
      return [path, error];
    }
  };
  let walker = start;
  for (let depth = 0; depth < MAX_DEPTH; depth++) {
    const pending = mountsFor(walker, folders);
    if (pending.length === 0) break;
    const results: [string, Tree | SkillcellError][] = [];
    while (pending.length > 0) results.push(...(await Promise.all(pending.splice(0, AT_ONCE).map(fetch))));
    walker = new TreeWalker(grafted(walker.tree, results));
  }
  return walker;
}
