import { archiveKind } from "./kinds/archive.js";
import { folderKind } from "./kinds/folder.js";
import { gitKind } from "./kinds/git.js";
import { npmKind } from "./kinds/npm.js";
import type { Source, SourceKind } from "./source.js";

/** By the `type` that a lock file holds. The first that reads a typed text as its own has it. */
export const SOURCE_KINDS: Record<string, SourceKind> = {
  npm: npmKind,
  archive: archiveKind,
  folder: folderKind,
  git: gitKind,
};

/** Every source has a known type, because a kind parsed it or `readLock` checked it. */
export function kindOfSource({ type }: Source): SourceKind {
  return SOURCE_KINDS[type] as SourceKind;
}

/** Whether a source names files on this machine. */
export function isLocal(source: Source): boolean {
  return kindOfSource(source).isLocal(source.location);
}
