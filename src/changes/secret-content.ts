import { utimesSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { MB } from "../contract/units.js";
import { chmodSync, readFileSync, renameSync, writeFileSync } from "../disk/any-name.js";
import { unlessSystemError } from "../disk/file-errors.js";
import { realPath } from "../disk/paths.js";
import { keepOwner, lstatOf } from "../disk/transaction/entries.js";
import { settingsHoldCredential } from "../policy/credential-text.js";
import { shownPath } from "../policy/file-access.js";
import { isBareSettings, isSecretContent, isSuspect } from "../policy/secret-files.js";
import { aliasFinder } from "../policy/secret-links.js";
import { isExample, looksSecret, MAY_BE_SENSITIVE } from "../policy/sensitive-paths.js";
import { encryptionOf } from "../storage/encryption.js";
import type { StagedChange } from "./stage.js";

/* A change set must give a secret file back as it was, so it stores that content encrypted, with the database's key. */

const PREFIX = "skillcell-encrypted:";
/** How an encrypted file starts. `Encryption` adds the second part. */
const START = `${PREFIX}aes256gcm:`;
/** The content passes through memory. A larger file with a secret's name, such as a Keynote `.key`, is stored as it is. */
const MAX_BYTES = 64 * MB;

function isSecretPath(workspace: string, path: string): boolean {
  const shown = shownPath({ workspace }, path);
  return shown.split("/").some((name) => MAY_BE_SENSITIVE.test(name)) && looksSecret(shown);
}

type SecretChange = Pick<StagedChange, "path" | "isSecret">;

/** Whether a set may have encrypted its content for a change. */
export const mayBeEncrypted = (workspace: string, { path, isSecret }: SecretChange): boolean =>
  isSecret === true || isSecretPath(workspace, path) || isSuspect(path);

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

const isEncrypted = (bytes: Buffer): boolean => bytes.toString("latin1", 0, START.length) === START;

/**
 * Sets `isSecret` on each change to the target of a secret link, or to a bare repository's settings that hold a login. Links and
 * repositories count if they are on the disk now, or if the changes make or remove them.
 */
export function markSecrets(workspace: string, changes: StagedChange[]): void {
  const changedLinks = changes.flatMap(({ path: link, before, after }) =>
    [before?.target, after?.target].flatMap((target) =>
      target && MAY_BE_SENSITIVE.test(basename(link)) ? { link, target: realPath(resolve(dirname(link), target)) } : [],
    ),
  );
  const aliasesOf = aliasFinder(workspace, changedLinks);
  const repositories = new Set(changes.flatMap(({ path }) => (basename(path) === "HEAD" ? dirname(path) : [])));
  for (const change of changes) {
    const { path, oldAt, newAt } = change;
    const holds = (test: (bytes: Buffer) => boolean) =>
      [path, oldAt, newAt].some((at) => {
        const bytes = at && storedBytes(at, MAX_BYTES);
        return bytes && test(bytes);
      });
    const isSecretAs = (alias: string) =>
      isSecretPath(workspace, alias) || (isSuspect(alias) && holds((bytes) => isSecretContent(alias, bytes)));
    const isSettings = basename(path) === "config" && (repositories.has(dirname(path)) || isBareSettings(path));
    if (isSettings && holds((bytes) => settingsHoldCredential(bytes.toString()))) change.isSecret = true;
    if (aliasesOf(path).some(isSecretAs) && !isExample(basename(path))) change.isSecret = true;
  }
}

/** Whether the file `at`, which is a version of a changed file, is secret by that file's name or mark, or by its own content. */
export function isSecretVersion(workspace: string, { path, isSecret }: SecretChange, at: string): boolean {
  if (isSecret || isSecretPath(workspace, path)) return true;
  const bytes = isSuspect(path) ? storedBytes(at, MAX_BYTES) : undefined;
  return bytes !== undefined && !isEncrypted(bytes) && isSecretContent(path, bytes);
}

/** Encrypts a file in the change set at `folder`. */
export function encryptStored(folder: string, at: string): void {
  const bytes = storedBytes(at, MAX_BYTES);
  if (!bytes || isEncrypted(bytes)) return;
  const text = PREFIX + encryptionOf(homeOf(folder)).encrypt(bytes.toString("base64"));
  unlessSystemError(() => replaceContent(folder, at, text));
}

/** The content of an encrypted file in the change set at `folder`, or `undefined` for any other file. */
function decrypted(folder: string, at: string): Buffer | undefined {
  const text = storedBytes(at, 2 * MAX_BYTES)?.toString("latin1");
  if (!text?.startsWith(START)) return undefined;
  return Buffer.from(encryptionOf(homeOf(folder)).decrypt(text.slice(PREFIX.length)), "base64");
}

/** The plain bytes of the file `at`, which is a version of a changed file. A set may have stored them either way. */
export function plainContent(
  { folder, workspace, hadSecrets }: { folder: string; workspace: string; hadSecrets?: boolean },
  change: SecretChange,
  at: string,
): Buffer | undefined {
  const isShownCopy = dirname(at) === join(folder, "shown");
  const isStored = at !== change.path && ((hadSecrets && isShownCopy) || mayBeEncrypted(workspace, change));
  return (isStored ? decrypted(folder, at) : undefined) ?? storedBytes(at, MAX_BYTES);
}

export function decryptStored(folder: string, at: string): void {
  const bytes = decrypted(folder, at);
  if (bytes) replaceContent(folder, at, bytes);
}
