import { lstatSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { Fingerprints } from "../disk/fingerprints.js";
import { statOf } from "../disk/paths.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import { readIfPresent } from "../packages/locks/records.js";
import { openEnvelope } from "../packages/signing/envelope.js";
import { SIGNATURE_FILE, type Snapshot, takeSnapshot } from "../packages/snapshot.js";
import { differences, hashesOf } from "../packages/store/files.js";
import type { Installer, InstallState } from "./installer.js";

/** What is at a skill's install path now. `foreign` is a link, a file or a git repository, which no install creates. */
export type FolderState = "nothing" | "foreign" | (Snapshot & { signers: string[] });

function signersIn(folder: string): string[] {
  try {
    const text = readIfPresent(join(folder, SIGNATURE_FILE));
    return text === undefined
      ? []
      : openEnvelope(Buffer.from(text))
          .signatures.map(({ keyid }) => keyid)
          .sort();
  } catch {
    return ["a signature that does not hold"];
  }
}

export function folderStateOf(installer: Installer, name: string): FolderState {
  const path = installer.installPath(name);
  const stats = statOf(path, lstatSync);
  if (!stats) return "nothing";
  if (!stats.isDirectory() || statOf(join(path, ".git"))) return "foreign";
  const { state, host } = installer;
  const digests = [state.lock.skills.get(name)?.digest, state.ledger.get(name)?.entry.digest];
  return { ...takeSnapshot(path, [], new Fingerprints(), host.contentCache, digests), signers: signersIn(path) };
}

export function matchesEntry(onDisk: FolderState, entry: Pick<LockEntry, "digest" | "signers"> | undefined): boolean {
  if (typeof onDisk === "string" || onDisk.digest !== entry?.digest) return false;
  return String(onDisk.signers) === String(entry.signers?.toSorted() ?? []);
}

/** Whether the folder is missing or matches a recorded version, so that replacing it loses none of the user's work. */
export function isUnedited(onDisk: FolderState, state: InstallState, name: string): boolean {
  return (
    onDisk === "nothing" ||
    matchesEntry(onDisk, state.lock.skills.get(name)) ||
    matchesEntry(onDisk, state.ledger.get(name)?.entry)
  );
}

/** Lists how a folder differs from what was installed. Naming the files needs the original to be in the store. */
export async function editsOf({ store }: Installer, onDisk: FolderState, entry: LockEntry): Promise<string[]> {
  if (typeof onDisk === "string")
    return [onDisk === "nothing" ? "its folder is gone" : "it is now a link, a file or a repository"];
  if (onDisk.digest === entry.digest) return [`changed ${SIGNATURE_FILE}`];
  const [original] = await store.find(entry.digest);
  return original ? differences(hashesOf(original.files), onDisk.files) : ["its files differ from their digest"];
}

export function editsInWords(edits: string[]): string {
  return [...edits.slice(0, 20), ...(edits.length > 20 ? [`and ${edits.length - 20} more`] : [])].join(", ");
}

export async function editConflict(installer: Installer, name: string, onDisk: FolderState): Promise<SkillcellError> {
  const { state } = installer;
  const entry = state.ledger.get(name)?.entry ?? state.entry(name);
  const force = "`--force` goes ahead, and keeps a copy in Skillcell's home folder.";
  if (!entry) {
    return new SkillcellError(
      "conflict",
      `\`${installer.installPath(name)}\` is there already, and Skillcell did not install it.`,
      {
        hint: `Move it aside, or choose another name with \`add --as <name>\`. ${force}`,
      },
    );
  }
  const edits = await editsOf(installer, onDisk, entry);
  return new SkillcellError("conflict", `\`${name}\` has local edits: ${editsInWords(edits)}.`, {
    hint: `\`skillcell remove ${name} --keep\` makes the edited folder your own. ${force}`,
    details: { edits },
  });
}
