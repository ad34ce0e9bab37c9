import { SOURCE_KINDS } from "./kinds.js";
import type { Fetching, Request } from "./source.js";
import { TreeWalker } from "./tree.js";

/** The sources that one command has open. Each is fetched once, however many skills come from it. */
export class Sources {
  readonly fetching: Fetching;
  readonly #open = new Map<string, Promise<TreeWalker>>();

  constructor(fetching: Fetching) {
    this.fetching = fetching;
  }

  open(request: Request): Promise<TreeWalker> {
    this.fetching.signal.throwIfAborted();
    const { type, location, ref, registry, commit, release, asset } = request.source;
    const key = JSON.stringify([type, location, registry, commit ?? release ?? ref, asset, request.refAndPath]);
    const opening =
      this.#open.get(key) ?? SOURCE_KINDS[type].open(request, this.fetching).then((tree) => new TreeWalker(tree));
    this.#open.set(key, opening);
    return opening;
  }

  async close(): Promise<void> {
    for (const each of await Promise.allSettled(this.#open.values()))
      if (each.status === "fulfilled") each.value.tree.close?.();
  }
}
