import { dirname } from "node:path";
import type { FileChange } from "../contract/record.js";
import { shownPath } from "../policy/file-access.js";
import type { StagedChange } from "./stage.js";

const NAMED = 3;

/** The first few of some paths, for a sentence. */
export function namesInWords(paths: string[]): string {
  const named = paths.slice(0, NAMED).map((path) => `\`${path}\``);
  const last = paths.length > NAMED ? `${paths.length - NAMED} more` : named.pop();
  return named.length > 0 ? `${named.join(", ")} and ${last}` : (last ?? "");
}

export const filesInWords = (count: number): string => `${count} ${count === 1 ? "file" : "files"}`;

/** Sorts changes for display, and leaves out a folder if something in it is listed. */
export function worthListing<Each extends StagedChange>(changes: Each[]): Each[] {
  const parents = new Set(changes.map(({ path }) => dirname(path)));
  return changes
    .filter(({ path, before, after }) => {
      const isOnlyFolder = [before, after].every((entry) => !entry || entry.kind === "folder");
      return (before || after) && !(isOnlyFolder && parents.has(path));
    })
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

export function listChanges(workspace: string, changes: StagedChange[]): FileChange[] {
  return worthListing(changes).map(({ path, before, after }) => ({
    path: shownPath({ workspace }, path),
    type: !before ? "created" : after ? "changed" : "deleted",
  }));
}
