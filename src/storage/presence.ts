import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type Libsql from "libsql";
import { messageOf } from "../contract/errors.js";
import { unlessSystemError } from "../disk/file-errors.js";
import { statOf } from "../disk/paths.js";
import { identityOf, isCheckable, isProcessAlive, lastingId, thisProcess } from "../disk/process-identity.js";

/** A lock file exists for a moment before it is locked, so a younger one is never swept. */
const SWEEP_AFTER_MS = 60_000;

/**
 * Tells whether the process that owns a row still runs. A process id means nothing in another container, and only Linux
 * can tell it from a later use of that id. So an owner in a container or on another system also locks a file in the home
 * folder. The kernel releases that lock however the process ends.
 * Node cannot lock a file, so the file is an empty SQLite database.
 */
export class Presence {
  readonly #folder: string;
  readonly #connect: (file: string) => Libsql.Database;
  #name: string | undefined;
  #own: { name: string; lock: string; connection: Libsql.Database } | undefined;

  constructor(home: string, connect: (file: string) => Libsql.Database) {
    this.#folder = join(home, "locks", "processes");
    this.#connect = connect;
  }

  /** Names this process as the owner of a row. A lock takes 3 ms, so it is skipped where the process's id will do. */
  name(): string {
    this.#name ??= lastingId() === undefined ? this.lockedName() : thisProcess();
    return this.#name;
  }

  /** The first call takes the lock. */
  lockedName(): string {
    if (this.#own) return this.#own.name;
    const lock = randomUUID();
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const connection = this.#connect(join(this.#folder, lock));
    connection.exec("PRAGMA busy_timeout = 1000; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    this.#own = { name: JSON.stringify([...JSON.parse(thisProcess()), lock]), lock, connection };
    return this.#own.name;
  }

  isAlive(name: string): boolean {
    const identity = identityOf(name);
    return identity.lock === undefined || isCheckable(identity) ? isProcessAlive(name) : this.#isHeld(identity.lock);
  }

  /** Removes the lock files of killed processes. */
  sweep(now: number): void {
    for (const lock of unlessSystemError(() => readdirSync(this.#folder)) ?? []) {
      const age = now - (statOf(join(this.#folder, lock))?.mtimeMs ?? now);
      if (age > SWEEP_AFTER_MS && !this.#isHeld(lock)) this.#remove(lock);
    }
  }

  release(): void {
    if (!this.#own) return;
    this.#own.connection.close();
    this.#remove(this.#own.lock);
    [this.#own, this.#name] = [undefined, undefined];
  }

  #remove(lock: string): void {
    unlessSystemError(() => rmSync(join(this.#folder, lock), { force: true }));
  }

  #isHeld(lock: string): boolean {
    if (lock === this.#own?.lock) return true;
    const file = join(this.#folder, lock);
    if (!statOf(file)) return false;
    let connection: Libsql.Database | undefined;
    try {
      connection = this.#connect(file);
      connection.exec("PRAGMA busy_timeout = 0; PRAGMA schema_version");
      return false;
    } catch (error) {
      // Taking a live owner for dead would run its steps twice, so a file that cannot be examined counts as held.
      return /locked|busy/i.test(messageOf(error)) || statOf(file) !== undefined;
    } finally {
      connection?.close();
    }
  }
}
