import { isUtf8 } from "node:buffer";
import { formatSize } from "../contract/units.js";
import { readFileSync } from "../disk/any-name.js";
import { entryAt, type FileEntry, isSameEntry, lstatOf } from "../disk/transaction/entries.js";
import { shownPath } from "../policy/file-access.js";
import { looksSecret, protectedName } from "../policy/sensitive-paths.js";
import { type ChangeSet, shownCopy } from "./change-sets.js";
import { hunks, MAX_TEXT_BYTES } from "./hunks.js";
import type { StagedChange } from "./stage.js";
import { worthListing } from "./summary.js";
import { netChanges } from "./undo-and-apply.js";

type Side = { text: string } | { note: string };

const gitMode = ({ kind, mode }: FileEntry): string =>
  kind === "link" ? "120000" : `${kind === "folder" ? "04" : "10"}${mode.toString(8).padStart(4, "0")}`;

function sideOf(entry: FileEntry | undefined, at: string | undefined): Side {
  if (entry?.kind !== "file") return { text: entry?.target ?? "" };
  if (entry.size > MAX_TEXT_BYTES) return { note: `a file of ${formatSize(entry.size)}, too large to show` };
  if (!at || !lstatOf(at)?.isFile()) return { note: "a file whose content is no longer kept" };
  const bytes = readFileSync(at);
  return isUtf8(bytes) && !bytes.includes(0)
    ? { text: bytes.toString() }
    : { note: `a binary file of ${formatSize(entry.size)}` };
}

/** Finds a change's new content: in the set until it lands, and after that in the copy of a small file, or in the file itself. */
function newContentOf({ path, after, newAt, set }: StagedChange & { set: ChangeSet }): string | undefined {
  if (set.state === "held") return newAt;
  const copy = shownCopy(set.folder, path);
  return lstatOf(copy) ? copy : isSameEntry(entryAt(path), after) ? path : undefined;
}

function fileDiff(change: StagedChange & { set: ChangeSet }, hide: (text: string) => string): string[] {
  const { path, before, after, oldAt, set } = change;
  const shown = shownPath(set, path).replace(/^\//, "");
  const name = (side: string) => (/[\p{Cc}"\\]/u.test(shown) ? JSON.stringify(`${side}/${shown}`) : `${side}/${shown}`);
  const head = [`diff --git ${name("a")} ${name("b")}`];
  if (!before || !after) head.push(`${after ? "new" : "deleted"} file mode ${gitMode((after ?? before) as FileEntry)}`);
  else if (gitMode(before) !== gitMode(after)) head.push(`old mode ${gitMode(before)}`, `new mode ${gitMode(after)}`);
  if (looksSecret(shown)) return [...head, "The content is not shown, since it may hold secrets."];
  const [old, now] = [sideOf(before, set.state === "held" ? path : oldAt), sideOf(after, newContentOf(change))];
  if ("note" in now) return [...head, `Now ${now.note}.`];
  if ("note" in old && !after) return [...head, `It was ${old.note}.`];
  // What a held file would become is always shown, since a person decides on it.
  if ("note" in old) head.push(`It was ${old.note}.`);
  // A skill could hide a hook's code from the person who decides on it, by putting the same line in a secret file.
  const isDecidedOn = set.state === "held" && protectedName(shown) !== undefined;
  const lines = hunks("text" in old ? old.text : "", now.text).map((line) => (isDecidedOn ? line : hide(line)));
  if (lines.length === 0) return head;
  return [...head, `--- ${before ? name("a") : "/dev/null"}`, `+++ ${after ? name("b") : "/dev/null"}`, ...lines];
}

/** The overall change of some sets, in git's format. `hide` removes the values of secret files from a line. */
export function unifiedDiff(sets: ChangeSet[], hide: (text: string) => string): string {
  const changes = worthListing([...netChanges(sets).net.values()]);
  return changes.map((change) => `${fileDiff(change, hide).join("\n")}\n`).join("");
}
