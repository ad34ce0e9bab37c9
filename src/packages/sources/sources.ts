import { SkillcellError } from "../../contract/errors.js";
import { readBounded, reasonOf } from "../../disk/files.js";
import { absolutePath, statOf } from "../../disk/paths.js";
import { openFolder } from "./folder.js";
import { openGit } from "./git.js";
import { type Fetching, isWebUrl, type Request, type Source } from "./source.js";
import { type Tree, TreeWalker } from "./tree.js";

async function openArchive({ source, access }: Request, { base, signal }: Fetching): Promise<Tree> {
  const { MAX_ARCHIVE_BYTES, unpack } = await import("./archive.js");
  const { location } = source;
  if (isWebUrl(location)) {
    const archive = await (await import("./download.js")).download(access ?? location, MAX_ARCHIVE_BYTES, signal);
    return { ...(await unpack(archive, location)), source, publisher: source };
  }
  const path = absolutePath(base, location);
  let archive: Buffer;
  try {
    archive = readBounded(path, MAX_ARCHIVE_BYTES);
  } catch (error) {
    throw new SkillcellError(
      statOf(path) ? "unavailable" : "not_found",
      `Cannot read \`${path}\`: ${reasonOf(error)}.`,
    );
  }
  return { ...(await unpack(archive, location)), source };
}

async function openRelease({ source }: Request, { signal }: Fetching): Promise<Tree> {
  for await (const tree of (await import("./github-release.js")).releaseArchives(source, source.release, signal))
    return tree;
  throw new SkillcellError(
    "not_found",
    `\`${source.location}\` has no release \`${source.release}\` with \`${source.asset}\`.`,
  );
}

const OPENERS: Record<Source["type"], (request: Request, fetching: Fetching) => Promise<Tree>> = {
  git: (request, fetching) => (request.source.asset ? openRelease : openGit)(request, fetching),
  archive: openArchive,
  folder: async ({ source }, { base, outputs }) =>
    openFolder(absolutePath(base, source.location), source, (path) => outputs.includes(path)),
  async npm({ source }, { signal }) {
    const { Registry } = await import("./registry.js");
    return new Registry(source.registry, source.location, signal).open(source);
  },
};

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
    const opening = this.#open.get(key) ?? OPENERS[type](request, this.fetching).then((tree) => new TreeWalker(tree));
    this.#open.set(key, opening);
    return opening;
  }

  async close(): Promise<void> {
    for (const each of await Promise.allSettled(this.#open.values()))
      if (each.status === "fulfilled") each.value.tree.close?.();
  }
}
