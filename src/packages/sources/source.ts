import { posix } from "node:path";
import type { SkillcellError } from "../../contract/errors.js";

/*
 * A `SourceKind` parses what the user typed into a `SourceRequest`, and opens that as a `Tree` of files. `discover.ts`
 * then finds the skills in the tree. `kinds.ts` lists the kinds.
 */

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
  /** Set only if the user named a registry. Otherwise the user's npm settings choose one. */
  registry?: string;
  commit?: string;
  /** A package's version, or the tag of the GitHub release that holds `asset`. */
  release?: string;
  asset?: string;
  /** Set for an adopted MCP server, and for no other source. */
  server?: ServerDefinition;
}

/** The keys from which an adopted MCP server's manifest is generated. They hold no value of a variable. */
export interface ServerDefinition {
  name: string;
  permissions: string[];
  command?: string[];
  url?: string;
  transport?: "sse";
  cwd?: string;
  background?: true;
  headers?: Record<string, string>;
  environment?: Record<string, string>;
}

/** A source as the user or a manifest's `uses` named it, before it is pinned to a version. */
export interface SourceRequest {
  source: Source;
  /** The text as typed, without any credential. */
  text: string;
  /** The URL with the credential that was typed in it. It is never stored or shown. */
  access?: string;
  /** The `<ref>/<path>` of a web page's URL. A ref may hold slashes, so only the repository can tell where it ends. */
  refAndPath?: string;
  skill?: string;
  /** Set for a URL that is read as a repository first, and as a site with an index of skills if that fails. */
  mayBeSite?: boolean;
  /** Set for one entry of a site's index. */
  artifact?: Artifact;
}

/** What a site's index says is at a skill's URL. */
export type Artifact = { type: "files"; files: string[] } | { type: "skill-md" | "archive"; digest: string };

/** A part of a source that is not installed. `what` starts a sentence, and `reason` ends one. */
export interface LeftOut {
  what: string;
  reason: string;
}

export const leftOutInWords = ({ what, reason }: LeftOut): string => `${what} is left out: ${reason}.`;

/** What a fetch needs from the command. */
export interface FetchContext {
  home: string;
  /** Where relative paths start. */
  base: string;
  /** The paths that an install writes. They are skipped when a source folder contains them. */
  outputs: string[];
  signal: AbortSignal;
  canAsk: boolean;
  /** Refuses a commit that is on none of the repository's own branches and tags. */
  needsOwnCommit?: boolean;
  /** Where a source offers a range of versions, those released by this time are preferred. */
  releasedBefore?: number;
}

/** What parsing a source needs. A typed path starts at `cwd`, and is stored relative to `base`. */
export interface ParseContext {
  cwd: string;
  base: string;
  registry: string | undefined;
}

export interface TreeItem {
  size: number;
  isExecutable?: boolean;
  /** The target, if the item is a symbolic link. */
  link?: string;
  /** Why the item cannot be installed, such as "it is a submodule". */
  problem?: string;
  /** The source that holds this folder's files. The item has a `problem` until `mounts.ts` fetches that. */
  mount?: SourceRequest;
  /** Why fetching the mount failed. */
  failure?: SkillcellError;
}

/** The files of one version of a source, by their paths with `/`. An archive or a commit is never extracted to disk. */
export interface Tree {
  items: Map<string, TreeItem>;
  read(paths: string[]): Promise<Buffer[]>;
  /** The source, pinned to this version. */
  source: Source;
  /** The source that vouches for these files. Absent if fetching proves no publisher, as for a local folder. */
  publisher?: Source;
  /** When this version was released, in milliseconds since 1970. Absent if the source does not say. */
  releasedAt?(): Promise<number>;
  /** The mounts that were fetched, by their folders. */
  mounted?: Map<string, Tree>;
  close?(): void;
}

/**
 * One kind of source. Reading a lock file loads every kind, so a kind should import its fetching code inside `open`.
 */
export interface SourceKind {
  /** Returns `undefined` if the text is not a source of this kind. */
  read(typed: string, context: ParseContext): SourceRequest | undefined;
  open(request: SourceRequest, context: FetchContext): Promise<Tree>;
  isLocal(location: string): boolean;
}

export function unpinned({ commit: _commit, release: _release, asset: _asset, ...source }: Source): Source {
  return source;
}

/** A key that is equal for all versions of one skill from one source. */
export function lineageOf({ type, location, path = "", registry = "" }: Source): string {
  if (type === "folder") return `folder ${posix.join(location, path, ".")}`;
  return [type, registry, location.replace(/(?:\.git)?\/*$/, ""), path].filter(Boolean).join(" ");
}
