import { posix } from "node:path";

/** Where a skill comes from, as a lock file holds it. */
export interface Source {
  /** A key of the table in `kinds.ts`. */
  type: string;
  /** A URL with no credential, a package's name, or a path from the lock file's folder. */
  location: string;
  /** What an update follows: a branch or a tag, or a range of a package's versions. */
  ref?: string;
  /** The skill's folder within the source. */
  path?: string;
  /** Only where it was named. Otherwise the user's npm settings choose. */
  registry?: string;
  commit?: string;
  /** A package's version, or the tag of the GitHub release that holds `asset`. */
  release?: string;
  asset?: string;
}

/** A source as it was asked for. */
export interface SourceRequest {
  source: Source;
  /** As typed, less any credential. */
  text: string;
  /** The URL with the credential that was typed in it. It is never stored or shown. */
  access?: string;
  /** A web page's `<ref>/<path>`. Only the repository knows where the ref ends. */
  refAndPath?: string;
  skill?: string;
}

/** What a fetch needs from the command. */
export interface FetchContext {
  home: string;
  /** Where relative paths start. */
  base: string;
  /** What an install writes. A folder that holds these is read without them. */
  outputs: string[];
  signal: AbortSignal;
  canAsk: boolean;
}

/** Where a source was typed. Paths start at `cwd`, and are kept relative to `base`. */
export interface ParseContext {
  cwd: string;
  base: string;
  registry: string | undefined;
}

export interface TreeItem {
  size: number;
  isExecutable?: boolean;
  /** What a symbolic link holds. */
  link?: string;
  /** Why it cannot be installed, such as "it is a submodule". */
  problem?: string;
}

/** The files of one version of a source, by their paths with `/`. Nothing in it is on disk as the source laid it out. */
export interface Tree {
  items: Map<string, TreeItem>;
  read(paths: string[]): Promise<Buffer[]>;
  /** Pinned to this version. */
  source: Source;
  /** Who served it, where that says who published it. */
  publisher?: Source;
  close?(): void;
}

/** One type of source. Reading a lock file loads these, so each loads its fetching code only to open. */
export interface SourceKind {
  /** Gives nothing where the text is not of this type. */
  read(typed: string, context: ParseContext): SourceRequest | undefined;
  open(request: SourceRequest, context: FetchContext): Promise<Tree>;
  isLocal(location: string): boolean;
}

export function unpinned({ commit: _commit, release: _release, asset: _asset, ...source }: Source): Source {
  return source;
}

/** Equal for all versions of one skill. */
export function lineageOf({ type, location, path = "", registry = "" }: Source): string {
  if (type === "folder") return `folder ${posix.join(location, path, ".")}`;
  return [type, registry, location.replace(/(?:\.git)?\/*$/, ""), path].filter(Boolean).join(" ");
}
