import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type Libsql from "libsql";
import { messageOf, SkillcellError } from "../contract/errors.js";
import { Encryption } from "./encryption.js";
import { loadLibsql } from "./libsql.js";
import { MIGRATIONS } from "./migrations.js";

/** Only what libsql binds safely: a boolean aborts the whole process. */
export type SqlValue = string | number | null;

const BUSY_MS = 10_000;
const MOVE_ASIDE = "Move it aside, and a new one is made.";

/** The home folder's SQLite database, opened and migrated on first use. */
export class Database {
  readonly encryption: Encryption;
  readonly #home: string;
  readonly #statements = new Map<string, Libsql.Statement<unknown[]>>();
  #connection: Libsql.Database | undefined;
  #isInTransaction = false;

  constructor(home: string) {
    this.#home = home;
    this.encryption = new Encryption(join(home, "skillcell.db.key"));
  }

  get file(): string {
    return join(this.#home, "skillcell.db");
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.#guarded(() => this.#statement(sql).all(values) as Row[]);
  }

  /** libsql's own `get` adds a key to its row. */
  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    const found = this.#guarded(() => this.#statement(sql).get(values) as { _metadata?: unknown } | undefined);
    const { _metadata, ...row } = found ?? {};
    return found && (row as Row);
  }

  /** Gives the number of rows changed. */
  run(sql: string, ...values: SqlValue[]): number {
    return this.#guarded(() => this.#statement(sql).run(values).changes);
  }

  /** Holds the lock for writing from the start. Within another transaction, the work is a part of that one. */
  transaction<Value>(work: () => Value): Value {
    return this.#within("BEGIN IMMEDIATE", work);
  }

  /** All that the work reads is of one moment. */
  snapshot<Value>(work: () => Value): Value {
    return this.#within("BEGIN", work);
  }

  /** Gives the room of deleted rows back to the disk. */
  shrink(): void {
    this.#guarded(() => this.#open().exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"));
  }

  /** Empties the write-ahead log, which holds old copies of deleted rows. It never waits, and gives false if the log is in use. */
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

  /** Opens it ahead of need. A fault is left for whatever needs it. */
  warmUp(): void {
    try {
      this.#guarded(() => this.#open());
    } catch (error) {
      if (!(error instanceof SkillcellError)) throw error;
    }
  }

  /** Gives the file's name, or throws what SQLite finds wrong with it. */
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
  }

  /** SQLite ends a transaction by itself on some faults, such as a full disk. */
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
    // Records hold inputs, so only their user may read them. SQLite gives its other files the same mode.
    if (!existsSync(this.file)) writeFileSync(this.file, "", { flag: "a", mode: 0o600 });
    const connection = new (loadLibsql())(this.file);
    try {
      // `secure_delete` overwrites a deleted row with zeros, where SQLite would only mark its room as free.
      connection.exec(`PRAGMA busy_timeout = ${BUSY_MS}; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON`);
      this.#migrate(connection);
    } catch (error) {
      connection.close();
      throw error;
    }
    this.#connection = connection;
    return connection;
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

/** SQLite does not wait for the lock that this change needs, and several first commands may start at once. */
function enterWalMode(connection: Libsql.Database): void {
  const deadline = Date.now() + BUSY_MS;
  for (;;) {
    try {
      connection.exec("PRAGMA journal_mode = WAL");
      return;
    } catch (error) {
      if (!/locked|busy/i.test(messageOf(error)) || Date.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}
