import { spellingsOf } from "../contract/spellings.js";
import { sha256 } from "../disk/files.js";
import { CacheTable } from "../storage/cache-table.js";
import type { Database } from "../storage/database.js";
import { credentialsOfVariable, SHORTEST } from "./redactor.js";

/*
 * A run may write a granted variable into a file, and `runs diff` shows that file in another process, which lacks the
 * variable. So a run that changes files stores a fingerprint of each value, from which the value can be recognized but
 * not read. Fingerprints are encrypted too, since a weak password could be guessed from its hash.
 */

/** The sum of the characters is cheap to slide along a text, so only a few places need the hash. */
type Fingerprint = [length: number, sum: number, hash: string];

const OWNER = "history:fingerprints";
const MAX_FOR_EACH_VARIABLE = 2000;

const hashOf = (text: string): string => sha256(text).slice(0, 16);

function fingerprintOf(text: string): Fingerprint {
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum += text.charCodeAt(at);
  return [text.length, sum, hashOf(text)];
}

/** A diff is searched line by line. */
function formsOf(variable: string, value: string): string[] {
  const parts = credentialsOfVariable(variable, value);
  const long = [value.trim(), ...parts].filter(({ length }) => length >= SHORTEST);
  const lines = long.flatMap((each) => [...each.split(/\r?\n/), ...spellingsOf(each)]);
  return [...parts, ...lines.filter(({ length }) => length >= SHORTEST)];
}

export function storeFingerprints(database: Database, variable: string, value: string, ttlMs: number): void {
  const added = formsOf(variable, value).map(fingerprintOf);
  if (added.length === 0) return;
  new CacheTable(database).update(OWNER, variable, (stored = "[]") => {
    const all = new Map([...added, ...(JSON.parse(stored) as Fingerprint[])].map((each) => [each[2], each]));
    return { value: JSON.stringify([...all.values()].slice(0, MAX_FOR_EACH_VARIABLE)), ttlMs };
  });
}

interface Span {
  start: number;
  end: number;
  variable: string;
}

/** Returns a function that replaces, in one line, each value that these variables had in a run that changed files. */
export function variableHider(database: Database, variables: Iterable<string>): (line: string) => string {
  const table = new CacheTable(database);
  const sums = new Map<number, Set<number>>();
  const names = new Map<string, string>();
  for (const variable of variables) {
    for (const [length, sum, hash] of JSON.parse(table.get(OWNER, variable) ?? "[]") as Fingerprint[]) {
      sums.set(length, (sums.get(length) ?? new Set<number>()).add(sum));
      names.set(hash, variable);
    }
  }

  function spansIn(line: string): Span[] {
    const spans: Span[] = [];
    for (const [length, wanted] of sums) {
      for (let end = 1, sum = 0; end <= line.length && length <= line.length; end++) {
        const start = end - length;
        sum += line.charCodeAt(end - 1) - (start > 0 ? line.charCodeAt(start - 1) : 0);
        if (start < 0 || !wanted.has(sum)) continue;
        const isInWord = length < SHORTEST && /\w/.test((line[start - 1] ?? "") + (line[end] ?? ""));
        const variable = isInWord ? undefined : names.get(hashOf(line.slice(start, end)));
        if (variable) spans.push({ start, end, variable });
      }
    }
    return spans.sort((a, b) => a.start - b.start || b.end - a.end);
  }

  return (line) => {
    let [result, from] = ["", 0];
    for (const { start, end, variable } of spansIn(line)) {
      if (start >= from) result += `${line.slice(from, start)}<hidden:${variable}>`;
      from = Math.max(from, end);
    }
    return result + line.slice(from);
  };
}
