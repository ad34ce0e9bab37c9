import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type Libsql from "libsql";
import { messageOf, SkillcellError } from "../contract/errors.js";
import { statOf } from "../disk/paths.js";
import { trustedNow } from "../disk/trusted-time.js";
import { type Encryption, encryptionOf } from "./encryption.js";
import { MIGRATIONS } from "./migrations.js";
import { Presence } from "./presence.js";

/*
 * This folder holds all of Skillcell's SQL. `Database` owns the connection, and `migrations.ts` defines the schema.
 * Each `*-table.ts` file has the statements for one group of tables, and `history-search.ts` has the filtered queries
 * of the history. Other folders use those modules, and use `Database` itself only for transactions and maintenance.
 */

/** The types that libsql binds safely. Binding a boolean aborts the whole process. */
export type SqlValue = string | number | null;

const MAPS = "/proc/self/maps";
const BUSY_MS = 10_000;
const MOVE_ASIDE = "Move it aside, and a new one is made.";

/** The home folder's SQLite database, opened and migrated on first use. */
export class Database {
  readonly encryption: Encryption;
  readonly presence: Presence;
  /** Set once this process has found the file emptied. */
  emptiedWarning: string | undefined;
  onWarning: ((message: string) => void) | undefined;
  readonly #home: string;
  readonly #statements = new Map<string, Libsql.Statement<unknown[]>>();
  #connection: Libsql.Database | undefined;
  #isInTransaction = false;

  constructor(home: string) {
    this.#home = home;
    this.encryption = encryptionOf(home);
    this.presence = new Presence(home, (file) => new (loadLibsql())(file));
  }

  get file(): string {
    return join(this.#home, "skillcell.db");
  }

  /** Names this process as the owner of a row. `presence` says later whether it still runs. */
  owner(): string {
    return this.#guarded(() => this.presence.name());
  }

  /** The time by which rows expire. It does not follow a brief jump of the clock. */
  trustedNow(): number {
    return trustedNow(this.#home);
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.#guarded(() => this.#statement(sql).all(values) as Row[]);
  }

  /** Returns the first row, without the `_metadata` key that libsql adds to it. */
  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    const found = this.#guarded(() => this.#statement(sql).get(values) as { _metadata?: unknown } | undefined);
    const { _metadata, ...row } = found ?? {};
    return found && (row as Row);
  }

  /** Returns the number of rows changed. */
  run(sql: string, ...values: SqlValue[]): number {
    return this.#guarded(() => this.#statement(sql).run(values).changes);
  }

  /** Takes the write lock before `work` runs. A nested call joins the outer transaction. */
  transaction<Value>(work: () => Value): Value {
    return this.#within("BEGIN IMMEDIATE", work);
  }

  /** Runs `work` in a read transaction, so that all of its queries see the same data. */
  snapshot<Value>(work: () => Value): Value {
    return this.#within("BEGIN", work);
  }

  /** Returns the space of deleted rows to the file system. */
  shrink(): void {
    this.#guarded(() => this.#open().exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"));
  }

  /** Empties the write-ahead log, which holds old copies of deleted rows. Returns false at once if the log is in use. */
  clearLog(): boolean {
    return this.#guarded(() => {
      const connection = this.#open();
      connection.exec("PRAGMA busy_timeout = 0");
      try {
        return (connection.prepare("PRAGMA wal_checkpoint(TRUNCATE)").all() as [{ busy: number }])[0].busy === 0;
      } finally {
        connection.exec(`PRAGMA busy_timeout = ${BUSY_MS}`);
      }
    });
  }

  /** Opens the database early. An error is ignored here, because the first real use will report it. */
  warmUp(): void {
    try {
      this.#guarded(() => this.#open());
    } catch (error) {
      if (!(error instanceof SkillcellError)) throw error;
    }
  }

  /** Runs SQLite's integrity check. Returns the file's path, or throws if the file is damaged. */
  check(): string {
    const verdict = this.get<{ quick_check: string }>("PRAGMA quick_check(1)")?.quick_check;
    if (verdict === "ok") return this.file;
    throw new SkillcellError("unavailable", `The database \`${this.file}\` is damaged: ${verdict}.`, {
      hint: MOVE_ASIDE,
    });
  }

  close(): void {
    this.#statements.clear();
    this.#connection?.close();
    this.#connection = undefined;
    this.presence.release();
  }

  /** SQLite rolls back by itself on some errors, such as a full disk, so this checks before it sends `ROLLBACK`. */
  #within<Value>(begin: string, work: () => Value): Value {
    if (this.#isInTransaction) return work();
    this.run(begin);
    this.#isInTransaction = true;
    try {
      const value = work();
      this.run("COMMIT");
      return value;
    } catch (error) {
      if (this.#connection?.inTransaction) this.run("ROLLBACK");
      throw error;
    } finally {
      this.#isInTransaction = false;
    }
  }

  #statement(sql: string): Libsql.Statement<unknown[]> {
    const statement = this.#statements.get(sql) ?? this.#open().prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #guarded<Value>(work: () => Value): Value {
    try {
      return work();
    } catch (error) {
      if (error instanceof SkillcellError) throw error;
      throw new SkillcellError("unavailable", `Cannot use the database \`${this.file}\`: ${messageOf(error)}.`, {
        hint: /not a database|malformed/.test(messageOf(error))
          ? MOVE_ASIDE
          : "Check that its disk has room and is writable, or point `SKILLCELL_HOME` elsewhere.",
      });
    }
  }

  #open(): Libsql.Database {
    if (this.#connection) return this.#connection;
    mkdirSync(this.#home, { recursive: true, mode: 0o700 });
    const isBlank = !statOf(this.file)?.size;
    if (isBlank) this.#prepareBlank();
    const connection = new (loadLibsql())(this.file);
    try {
      // `secure_delete` overwrites a deleted row with zeros. By default SQLite only marks the space as free.
      connection.exec(`PRAGMA busy_timeout = ${BUSY_MS}; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON`);
      this.#migrate(connection);
    } catch (error) {
      connection.close();
      throw error;
    }
    if (isBlank) rmSync(this.#newMarker, { force: true });
    this.#connection = connection;
    return connection;
  }

  /** Exists while a new database is still empty, which tells it from one that has lost its content. */
  get #newMarker(): string {
    return `${this.file}.new`;
  }

  #prepareBlank(): void {
    const isEmpty = () => statOf(this.file)?.size === 0;
    // Another process may fill the file and remove the marker meanwhile, so the size is read on both sides.
    if (isEmpty() && !existsSync(this.#newMarker) && isEmpty()) {
      this.emptiedWarning = `The database \`${this.file}\` was emptied, so a new one is made. Its history, schedules, callers and unfinished runs are lost, unless you restore a backup.`;
      this.onWarning?.(this.emptiedWarning);
    }
    // Records hold inputs, so only the owner may read the file. SQLite copies this mode to its other files.
    for (const path of [this.#newMarker, this.file])
      if (!existsSync(path)) writeFileSync(path, "", { flag: "a", mode: 0o600 });
  }

  #migrate(connection: Libsql.Database): void {
    const versionNow = () =>
      (connection.prepare("PRAGMA user_version").all() as [{ user_version: number }])[0].user_version;
    const version = versionNow();
    if (version === MIGRATIONS.length) return;
    if (version > MIGRATIONS.length) {
      throw new SkillcellError("incompatible", `A newer Skillcell wrote \`${this.file}\`.`, {
        hint: "Upgrade Skillcell.",
      });
    }
    enterWalMode(connection);
    const migrate = () => {
      for (const migration of MIGRATIONS.slice(versionNow())) connection.exec(migration);
      connection.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
    };
    connection.transaction(migrate).immediate();
  }
}

/** Retries, because SQLite ignores `busy_timeout` for this change, and several first commands may start at once. */
function enterWalMode(connection: Libsql.Database): void {
  const deadline = performance.now() + BUSY_MS;
  for (;;) {
    try {
      connection.exec("PRAGMA journal_mode = WAL");
      return;
    } catch (error) {
      if (!/locked|busy/i.test(messageOf(error)) || performance.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}

let libsql: typeof Libsql | undefined;

/**
 * Loads libsql. Its loader builds a whole diagnostic report only to learn whether the C library is glibc. That takes 6
 * ms and does a DNS lookup for each open socket, so this supplies a minimal report when glibc is known to be loaded.
 */
function loadLibsql(): typeof Libsql {
  if (libsql) return libsql;
  const { report } = process;
  const { getReport } = report;
  if (statOf(MAPS) && readFileSync(MAPS, "latin1").includes("/libc.so.6"))
    report.getReport = () => ({ header: { glibcVersionRuntime: "2" } });
  try {
    libsql = createRequire(import.meta.url)("libsql") as typeof Libsql;
    return libsql;
  } finally {
    report.getReport = getReport;
  }
}
