import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { MB } from "../contract/units.js";
import { readBounded, sha256, writeAtomically } from "../disk/files.js";
import { isInside } from "../disk/paths.js";
import { looksSecret } from "../policy/sensitive-paths.js";
import type { Database } from "../storage/database.js";
import { HistoryTable } from "../storage/history-table.js";
import type { CredentialRedactor } from "./credentials.js";
import type { Redactor } from "./redactor.js";

const MAX_BYTES = 32 * MB;

/**
 * Returns a skill's files as JSON, except those that may hold secrets. Returns `undefined` if the files are too large,
 * have changed since the run, or contain a credential that the run used.
 */
export function packCode(
  folder: string,
  files: Map<string, string>,
  redactor: Redactor,
  credentials: CredentialRedactor,
): string | undefined {
  const packed: [string, string][] = [];
  let room = MAX_BYTES;
  for (const [name, hash] of files) {
    if (looksSecret(name)) continue;
    let bytes: Buffer;
    try {
      bytes = readBounded(join(folder, name), room);
    } catch {
      return undefined;
    }
    if (sha256(bytes) !== hash || credentials.holds(bytes)) return undefined;
    room -= bytes.length;
    if (!redactor.holds(bytes)) packed.push([name, bytes.toString("base64")]);
  }
  return JSON.stringify(packed);
}

/** Writes the stored files of the skill with this digest into a folder. */
export function unpackCode(database: Database, digest: string, folder: string): void {
  const files = new HistoryTable(database).code(digest);
  if (files === undefined) {
    throw new SkillcellError(
      "not_found",
      "The skill has changed since this run, and its files of that time were not kept.",
      {
        hint: "Add `--current` to run today's code against the journal.",
      },
    );
  }
  for (const [name, content] of JSON.parse(files) as [string, string][]) {
    if (isInside(folder, join(folder, name))) writeAtomically(join(folder, name), Buffer.from(content, "base64"));
  }
}
