import { accessSync, constants, mkdtempSync, readdirSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SkillcellError, systemCode } from "../../contract/errors.js";
import { statOf } from "../../disk/paths.js";
import { isRunning } from "../../disk/process-identity.js";
import { removeTree } from "../../disk/transaction/entries.js";

const DAY_MS = 86400e3;
const NAME = /^skillcell-jail-(\d+)-/;
/**
 * A socket's path holds about 100 bytes, and a longer one is cut short. A scratch folder holds sockets, and the
 * default `TMPDIR` of macOS is too long for them.
 */
const LONGEST_BASE = process.platform === "win32" ? Number.POSITIVE_INFINITY : 40;
let hasSwept = false;

function isUsable(folder: string): boolean {
  try {
    accessSync(`${folder}/`, constants.R_OK | constants.W_OK | constants.X_OK);
    return Buffer.byteLength(realpathSync(folder)) <= LONGEST_BASE;
  } catch {
    return false;
  }
}

function baseFolder(): string {
  const base = [tmpdir(), "/tmp"].find(isUsable);
  if (base) return base;
  throw new SkillcellError(
    "sandbox_unavailable",
    "A jail needs a temporary folder, and there is none that it can use.",
    {
      hint: "Point `TMPDIR` at a writable folder with a short path.",
    },
  );
}

/** What cannot be removed now is left for a later sweep, and fails no call. */
function clear(folder: string): void {
  try {
    removeTree(folder);
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
  }
}

/** A private folder on the host for one jail, made when it is first wanted. */
export class Scratch {
  #path: string | undefined;

  readonly path = (): string => {
    if (!hasSwept) sweep(baseFolder());
    this.#path ??= realpathSync(mkdtempSync(join(baseFolder(), `skillcell-jail-${process.pid}-`)));
    return this.#path;
  };

  remove(): void {
    if (this.#path === undefined) return;
    clear(this.#path);
    this.#path = undefined;
  }
}

/** Removes the scratch folders that this user's killed hosts left behind. */
function sweep(base: string): void {
  hasSwept = true;
  for (const item of readdirSync(base, { withFileTypes: true })) {
    const pid = item.isDirectory() ? NAME.exec(item.name)?.[1] : undefined;
    const path = join(base, item.name);
    const stats = pid && !isRunning(Number(pid), "") ? statOf(path) : undefined;
    if (stats && stats.uid === process.getuid?.() && Date.now() - stats.mtimeMs > DAY_MS) clear(path);
  }
}
