import { utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { MB } from "../contract/units.js";
import { chmodSync, readFileSync, renameSync, writeFileSync } from "../disk/any-name.js";
import { unlessSystemError } from "../disk/file-errors.js";
import { keepOwner, lstatOf } from "../disk/transaction/entries.js";
import { shownPath } from "../policy/file-access.js";
import { looksSecret, MAY_BE_SENSITIVE } from "../policy/sensitive-paths.js";
import { encryptionOf } from "../storage/encryption.js";

/* A change set must give a secret file back as it was, so it stores that content encrypted, with the database's key. */

const PREFIX = "skillcell-encrypted:";
/** The content passes through memory. A larger file with a secret's name, such as a Keynote `.key`, is stored as it is. */
const MAX_BYTES = 64 * MB;

export function isSecretPath(workspace: string, path: string): boolean {
  const shown = shownPath({ workspace }, path);
  return shown.split("/").some((name) => MAY_BE_SENSITIVE.test(name)) && looksSecret(shown);
}

/** Replaces the file and never writes in it, because old content may be a hard link to a file of the user's. */
function replaceContent(folder: string, at: string, content: string | Buffer): void {
  const [stats, draft] = [lstatOf(at), join(folder, "draft")];
  if (!stats) return;
  writeFileSync(draft, content, { mode: 0o600 });
  keepOwner(draft, stats);
  chmodSync(draft, stats.mode & 0o7777);
  utimesSync(draft, stats.atimeMs / 1000, stats.mtimeMs / 1000);
  renameSync(draft, at);
}

const homeOf = (folder: string): string => dirname(dirname(folder));

function storedBytes(at: string, most: number): Buffer | undefined {
  const stats = lstatOf(at);
  return stats?.isFile() && stats.size <= most ? unlessSystemError(() => readFileSync(at)) : undefined;
}

/** Encrypts a file in the change set at `folder`. */
export function encryptStored(folder: string, at: string): void {
  const bytes = storedBytes(at, MAX_BYTES);
  if (!bytes || bytes.toString("latin1", 0, PREFIX.length) === PREFIX) return;
  const text = PREFIX + encryptionOf(homeOf(folder)).encrypt(bytes.toString("base64"));
  unlessSystemError(() => replaceContent(folder, at, text));
}

/** The content of an encrypted file in the change set at `folder`, or `undefined` for any other file. */
export function decrypted(folder: string, at: string): Buffer | undefined {
  const text = storedBytes(at, 2 * MAX_BYTES)?.toString("latin1");
  if (!text?.startsWith(PREFIX)) return undefined;
  return Buffer.from(encryptionOf(homeOf(folder)).decrypt(text.slice(PREFIX.length)), "base64");
}

export function decryptStored(folder: string, at: string): void {
  const bytes = decrypted(folder, at);
  if (bytes) replaceContent(folder, at, bytes);
}
