import type { RunRecord } from "../contract/record.js";
import { looksSecret } from "../policy/sensitive-paths.js";
import type { HistoryTable } from "../storage/history-table.js";
import { CredentialRedactor } from "./credentials.js";
import { decodeJournal, type JournalExchange } from "./journal.js";

/*
 * Release 0.1.0 stored records with their credentials. The hash chain covers those rows, so they stay as they are, and
 * are redacted each time that they are read.
 */

export const isUnredacted = (record: RunRecord): boolean => !record.environment?.hidesCredentials;

/** Returns a redactor that knows the credentials in a run's input, output and journal, and the secret files that it read. */
export function redactorFor(
  table: HistoryTable,
  seq: number,
  id: string,
  redactor = new CredentialRedactor(),
): CredentialRedactor {
  const { input, output, journaled } = table.payload(seq) ?? {};
  for (const json of [input, output]) if (json) redactor.scan(JSON.parse(json));
  const journal = journaled === 1 ? table.journal(id) : undefined;
  learnExchanges(redactor, journal === undefined ? [] : decodeJournal(journal).exchanges);
  return redactor;
}

function learnExchanges(redactor: CredentialRedactor, exchanges: JournalExchange[]): void {
  for (const { operation, args, value, error } of exchanges) {
    redactor.scan([args, value, error]);
    const isSecretRead = /^fs\.read(?:File|Chunk)$/.test(operation) && looksSecret(String(args.path));
    if (!isSecretRead || !(typeof value === "string" || value instanceof Uint8Array)) continue;
    redactor.addFile(args.encoding === "base64" ? Buffer.from(String(value), "base64") : value);
  }
}

/** Hides credentials in the parts of a record that hold a skill's or a caller's text. */
export function redacted<Each extends RunRecord & { input?: unknown; output?: unknown }>(
  record: Each,
  redactor: CredentialRedactor,
): Each {
  const parts = (["error", "effects", "logs", "notes", "input", "output"] as const).filter((key) => key in record);
  return { ...record, ...redactor.hide(Object.fromEntries(parts.map((key) => [key, record[key]]))) };
}

/** A run's journal without credentials. `stored` is the run as it was stored. */
export function redactedExchanges(
  stored: RunRecord & { input?: unknown },
  exchanges: JournalExchange[],
): JournalExchange[] {
  if (!isUnredacted(stored)) return exchanges;
  const redactor = new CredentialRedactor();
  redactor.scan(stored.input);
  learnExchanges(redactor, exchanges);
  return exchanges.map((each) => ({
    ...each,
    ...redactor.hide({ args: each.args, value: each.value, error: each.error }),
  }));
}
