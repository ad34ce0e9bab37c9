import type { Stats } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { MB } from "../contract/units.js";
import { readFileSync } from "../disk/any-name.js";
import { unlessSystemError } from "../disk/file-errors.js";
import { type Fingerprint, fingerprintOf, isSettled, sameFile } from "../disk/fingerprints.js";
import { statOf } from "../disk/paths.js";
import {
  dataHoldsCredential,
  scriptHoldsCredential,
  settingsHoldCredential,
  yarnHoldsCredential,
} from "./credential-text.js";
import {
  isExample,
  looksSecret,
  MAY_BE_SENSITIVE,
  SECRETS_FOLDER,
  type SuspectKind,
  suspectKind,
} from "./sensitive-paths.js";

/*
 * Most secret files are known by their names. Others, such as `.mcp.json`, are secret only while they hold a credential. Those are
 * masked whole, and never shown without their values, because an edit of such a view would wipe the values when it landed.
 */

const MAX_BYTES = 4 * MB;
const MAX_REMEMBERED = 5000;

const TESTS: Record<SuspectKind, (text: string) => boolean> = {
  settings: settingsHoldCredential,
  yarn: yarnHoldsCredential,
  data: dataHoldsCredential,
  value: (text) => text.trim() !== "",
  repository: settingsHoldCredential,
};

const verdicts = new Map<string, { stats: Fingerprint; isSecret: boolean }>();

export const isBareSettings = (path: string): boolean =>
  basename(path) === "config" && statOf(join(dirname(path), "HEAD")) !== undefined;

function passes(kind: SuspectKind, bytes: Buffer): boolean {
  if (bytes.length > MAX_BYTES) return kind === "settings";
  // PowerShell writes UTF-16.
  const text = bytes.toString(bytes[0] === 0xff ? "utf16le" : "utf8");
  return text.startsWith("#!") ? scriptHoldsCredential(text) : TESTS[kind](text);
}

function read(kind: SuspectKind, real: string, { size }: Stats): boolean {
  if (size > MAX_BYTES) return kind === "settings";
  const bytes = unlessSystemError(() => readFileSync(real));
  return bytes !== undefined && passes(kind, bytes);
}

/** Whether the content of a file at this path could make it secret. The answer depends on the path alone. */
export const isSuspect = (path: string): boolean =>
  (MAY_BE_SENSITIVE.test(basename(path)) || SECRETS_FOLDER.test(dirname(path))) && suspectKind(path) !== undefined;

function kindAt(path: string): SuspectKind | undefined {
  const kind = isSuspect(path) ? suspectKind(path) : undefined;
  return kind === "repository" && !isBareSettings(path) ? undefined : kind;
}

/** Whether these bytes would make the file at a path secret, whatever it holds now. */
export function isSecretContent(path: string, bytes: Buffer): boolean {
  const kind = kindAt(path);
  return kind !== undefined && passes(kind, bytes);
}

function holdsCredential(real: string, named: string): boolean {
  const kind = kindAt(named);
  if (!kind) return false;
  const stats = statOf(real);
  if (!stats?.isFile()) return false;
  const key = `${kind} ${real}`;
  const known = verdicts.get(key);
  if (known && sameFile(known.stats, stats)) return known.isSecret;
  const wasSettled = isSettled(stats);
  const isSecret = read(kind, real, stats);
  if (verdicts.size >= MAX_REMEMBERED) verdicts.clear();
  if (wasSettled) verdicts.set(key, { stats: fingerprintOf(stats), isSecret });
  return isSecret;
}

/** Whether a real path is secret under its own name, or under that of the link `named`. Names count from the folder `base`. */
export function isSecretFile(base: string, real: string, named = real): boolean {
  const isSecretAs = (path: string) => looksSecret(relative(base, path)) || holdsCredential(real, path);
  return isSecretAs(real) || (named !== real && !isExample(basename(real)) && isSecretAs(named));
}
