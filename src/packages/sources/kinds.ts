import { archiveKind } from "./kinds/archive.js";
import { folderKind } from "./kinds/folder.js";
import { gitKind } from "./kinds/git.js";
import { mcpKind } from "./kinds/mcp.js";
import { npmKind } from "./kinds/npm.js";
import { wellKnownKind } from "./kinds/well-known.js";
import type { Source, SourceKind } from "./source.js";

/**
 * Every kind of source, keyed by the `type` in a lock file. To add a kind, write a `SourceKind` in `kinds/` and add a
 * line here. Order matters: the first kind that recognizes what the user typed takes it.
 */
export const SOURCE_KINDS: Record<string, SourceKind> = {
  npm: npmKind,
  archive: archiveKind,
  "well-known": wellKnownKind,
  folder: folderKind,
  git: gitKind,
  mcp: mcpKind,
};

/** Every source has a known type, because a kind parsed it or `readLock` checked it. */
export function kindOfSource({ type }: Source): SourceKind {
  return SOURCE_KINDS[type] as SourceKind;
}

/** Whether a source names files on this machine. */
export function isLocal(source: Source): boolean {
  return kindOfSource(source).isLocal(source.location);
}
