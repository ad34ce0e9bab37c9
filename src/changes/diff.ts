import { isUtf8 } from "node:buffer";
import { formatSize } from "../contract/units.js";
import { entryAt, type FileEntry, isSameEntry, lstatOf } from "../disk/transaction/entries.js";
import { shownPath } from "../policy/file-access.js";
import { isSecretContent, isSuspect } from "../policy/secret-files.js";
import { looksSecret, protectedName } from "../policy/sensitive-paths.js";
import { type ChangeSet, shownCopy } from "./change-sets.js";
import { hunks, MAX_TEXT_BYTES } from "./hunks.js";
import { plainContent } from "./secret-content.js";
import type { StagedChange } from "./stage.js";
import { worthListing } from "./summary.js";
import { netChanges } from "./undo-and-apply.js";

type Change = StagedChange & { set: ChangeSet };

/** Each function removes secret values from a line. */
export interface Hiders {
  ordinary: (line: string) => string;
  /** For a held protected file, in which a person must see all that the skill added. */
  decidedOn: (line: string) => string;
}

/** What a changed file held before, where that was secret. */
export interface OldSecret {
  bytes: Buffer;
  /** What makes the file secret. In a change that a person decides on, `name` hides every value, and `content` only the credentials. */
  reason: "name" | "content";
  isDecidedOn: boolean;
}

type Side = { text: string } | { note: string };

const gitMode = ({ kind, mode }: FileEntry): string =>
  kind === "link" ? "120000" : `${kind === "folder" ? "04" : "10"}${mode.toString(8).padStart(4, "0")}`;

function sideOf(change: Change, entry: FileEntry | undefined, at: string | undefined): Side {
  if (entry?.kind !== "file") return { text: entry?.target ?? "" };
  if (entry.size > MAX_TEXT_BYTES) return { note: `a file of ${formatSize(entry.size)}, too large to show` };
  const bytes = at && plainContent(change.set, change, at);
  if (!bytes) return { note: "a file whose content is no longer kept" };
  return isUtf8(bytes) && !bytes.includes(0)
    ? { text: bytes.toString() }
    : { note: `a binary file of ${formatSize(entry.size)}` };
}

/** Finds a change's new content: in the set until it lands, and after that in the copy of a small file, or in the file itself. */
function newContentOf({ path, after, newAt, set }: Change): string | undefined {
  if (set.state === "held") return newAt;
  const copy = shownCopy(set.folder, path);
  return lstatOf(copy) ? copy : isSameEntry(entryAt(path), after) ? path : undefined;
}

const oldContentOf = ({ path, oldAt, set }: Change): string | undefined => (set.state === "held" ? path : oldAt);

const isDecidedOn = ({ path, set }: Change): boolean =>
  set.state === "held" && protectedName(shownPath(set, path)) !== undefined;

/** Judges one version of a changed file, since the file itself may have lost or gained a credential since then. */
function secretIn(change: Change, at: string | undefined): Omit<OldSecret, "isDecidedOn"> | undefined {
  const { path, set } = change;
  const isNamed = change.isSecret || looksSecret(shownPath(set, path));
  const bytes = at && (isNamed || isSuspect(path)) && plainContent(set, change, at);
  if (!bytes) return undefined;
  if (isNamed) return { bytes, reason: "name" };
  return isSecretContent(path, bytes) ? { bytes, reason: "content" } : undefined;
}

export function oldSecrets(sets: ChangeSet[]): OldSecret[] {
  return sets.flatMap((set) =>
    set.changes.flatMap((each) => {
      const change = { ...each, set };
      const secret = secretIn(change, oldContentOf(change));
      return secret ? { ...secret, isDecidedOn: isDecidedOn(change) } : [];
    }),
  );
}

function fileDiff(change: Change, hiders: Hiders): string[] {
  const { path, before, after, set } = change;
  const shown = shownPath(set, path).replace(/^\//, "");
  const name = (side: string) => (/[\p{Cc}"\\]/u.test(shown) ? JSON.stringify(`${side}/${shown}`) : `${side}/${shown}`);
  const head = [`diff --git ${name("a")} ${name("b")}`];
  if (!before || !after) head.push(`${after ? "new" : "deleted"} file mode ${gitMode((after ?? before) as FileEntry)}`);
  else if (gitMode(before) !== gitMode(after)) head.push(`old mode ${gitMode(before)}`, `new mode ${gitMode(after)}`);
  const [oldAt, newAt] = [oldContentOf(change), newContentOf(change)];
  if (looksSecret(shown) || (!isDecidedOn(change) && [oldAt, newAt].some((at) => secretIn(change, at))))
    return [...head, "The content is not shown, since it may hold secrets."];
  const [old, now] = [sideOf(change, before, oldAt), sideOf(change, after, newAt)];
  if ("note" in now) return [...head, `Now ${now.note}.`];
  if ("note" in old && !after) return [...head, `It was ${old.note}.`];
  // What a held file would become is always shown, since a person decides on it.
  if ("note" in old) head.push(`It was ${old.note}.`);
  // A skill could hide a hook's code from the person who decides on it, by putting the same line in a secret file.
  const hide = isDecidedOn(change) ? hiders.decidedOn : hiders.ordinary;
  const lines = hunks("text" in old ? old.text : "", now.text).map((line) =>
    line.startsWith("@@") ? line : line.charAt(0) + hide(line.slice(1)),
  );
  if (lines.length === 0) return head;
  return [...head, `--- ${before ? name("a") : "/dev/null"}`, `+++ ${after ? name("b") : "/dev/null"}`, ...lines];
}

/** The overall change of some sets, in git's format. */
export function unifiedDiff(sets: ChangeSet[], hiders: Hiders): string {
  const changes = worthListing([...netChanges(sets).net.values()]);
  return changes.map((change) => `${fileDiff(change, hiders).join("\n")}\n`).join("");
}
