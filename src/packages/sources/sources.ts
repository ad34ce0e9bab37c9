import { SOURCE_KINDS } from "./kinds.js";
import type { FetchContext, SourceRequest } from "./source.js";
import { TreeWalker } from "./tree.js";

/** The sources that one command has open. Each is fetched once, however many skills come from it. */
export class OpenSources {
  readonly context: FetchContext;
  readonly #open = new Map<string, Promise<TreeWalker>>();

  constructor(context: FetchContext) {
    this.context = context;
  }

  open(request: SourceRequest): Promise<TreeWalker> {
    this.context.signal.throwIfAborted();
    const { type, location, ref, registry, commit, release, asset } = request.source;
    const key = JSON.stringify([type, location, registry, commit ?? release ?? ref, asset, request.refAndPath]);
    const opening =
      this.#open.get(key) ?? SOURCE_KINDS[type].open(request, this.context).then((tree) => new TreeWalker(tree));
    this.#open.set(key, opening);
    return opening;
  }

  async close(): Promise<void> {
    for (const each of await Promise.allSettled(this.#open.values()))
      if (each.status === "fulfilled") each.value.tree.close?.();
  }
}
