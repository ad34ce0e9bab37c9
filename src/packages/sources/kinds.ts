import { archiveKind } from "./kinds/archive.js";
import { folderKind } from "./kinds/folder.js";
import { gitKind } from "./kinds/git.js";
import { npmKind } from "./kinds/npm.js";

/** By the `type` that a lock file holds. The first that reads a typed text as its own has it. */
export const SOURCE_KINDS = {
  npm: npmKind,
  archive: archiveKind,
  folder: folderKind,
  git: gitKind,
};
