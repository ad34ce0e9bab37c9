import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SkillcellError, systemCode } from "../contract/errors.js";
import { reasonOf } from "../disk/files.js";

/** No JSON text starts with this prefix, so it tells an encrypted value from one that an earlier release stored unencrypted. */
const PREFIX = "aes256gcm:";
const [KEY_BYTES, NONCE_BYTES, TAG_BYTES] = [32, 12, 16];

/**
 * Encrypts values that cannot be redacted because they are used again: checkpoints, parked calls, schedules, results
 * and caches. These may hold credentials. The key is in a separate file, so a copy of the database alone reveals none
 * of them.
 */
export class Encryption {
  readonly #file: string;
  #key: Buffer | undefined;

  constructor(keyFile: string) {
    this.#file = keyFile;
  }

  encrypt(json: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.#loadKey(), nonce);
    const parts = [nonce, cipher.update(json, "utf8"), cipher.final(), cipher.getAuthTag()];
    return PREFIX + Buffer.concat(parts).toString("base64");
  }

  /** Returns `undefined` for a value that was encrypted with another key, or is damaged. */
  tryDecrypt(stored: string): string | undefined {
    if (!stored.startsWith(PREFIX)) return stored;
    const [key, bytes] = [this.#loadKey(), Buffer.from(stored.slice(PREFIX.length), "base64")];
    try {
      const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, NONCE_BYTES));
      decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }

  decrypt(stored: string): string {
    const json = this.tryDecrypt(stored);
    if (json !== undefined) return json;
    throw new SkillcellError("integrity", `This was stored with another key than \`${this.#file}\`.`, {
      hint: "Put back the key file that belongs to this database. Copy the two together.",
    });
  }

  #loadKey(): Buffer {
    if (this.#key) return this.#key;
    try {
      if (!existsSync(this.#file)) this.#createKey();
      const key = readFileSync(this.#file);
      if (key.length !== KEY_BYTES) throw new Error("it is damaged");
      this.#key = key;
      return key;
    } catch (error) {
      throw new SkillcellError("unavailable", `Cannot use the key \`${this.#file}\`: ${reasonOf(error)}.`, {
        hint: "Restore the file. If you move it aside, a new one is made, and what waits to be resumed or confirmed is lost.",
      });
    }
  }

  /** A hard link is atomic and never replaces a file, so processes that start together end up with the same key. */
  #createKey(): void {
    const draft = `${this.#file}.${randomUUID()}`;
    const key = randomBytes(KEY_BYTES);
    mkdirSync(dirname(draft), { recursive: true, mode: 0o700 });
    try {
      writeFileSync(draft, key, { mode: 0o600, flush: true });
      linkSync(draft, this.#file);
    } catch (error) {
      // Some file systems have no links.
      if (systemCode(error) !== "EEXIST") writeFileSync(this.#file, key, { mode: 0o600, flag: "wx", flush: true });
    } finally {
      rmSync(draft, { force: true });
    }
  }
}

export const encryptionOf = (home: string): Encryption => new Encryption(join(home, "skillcell.db.key"));
