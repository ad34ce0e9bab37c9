import { chmodSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { statOf } from "../../disk/paths.js";

const DAY_MS = 86400e3;
const NAME = /^skillcell-jail-(\d+)-/;
let hasSwept = false;

/** A program may leave folders that even their owner cannot enter. */
function openUp(folder: string): void {
  chmodSync(folder, 0o700);
  for (const item of readdirSync(folder, { withFileTypes: true }))
    if (item.isDirectory()) openUp(join(folder, item.name));
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

/** A private folder on the host for one jail, made when it is first wanted. */
export class Scratch {
  #path: string | undefined;

  readonly path = (): string => {
    if (!hasSwept) sweep();
    this.#path ??= realpathSync(mkdtempSync(join(tmpdir(), `skillcell-jail-${process.pid}-`)));
    return this.#path;
  };

  remove(): void {
    if (this.#path === undefined) return;
    openUp(this.#path);
    rmSync(this.#path, { recursive: true, force: true });
    this.#path = undefined;
  }
}

/** Clears away what killed hosts of this user left. */
function sweep(): void {
  hasSwept = true;
  for (const item of readdirSync(tmpdir(), { withFileTypes: true })) {
    const pid = item.isDirectory() ? NAME.exec(item.name)?.[1] : undefined;
    const path = join(tmpdir(), item.name);
    const stats = pid && !isAlive(Number(pid)) ? statOf(path) : undefined;
    if (stats && stats.uid === process.getuid?.() && Date.now() - stats.mtimeMs > DAY_MS)
      rmSync(path, { recursive: true, force: true });
  }
}
