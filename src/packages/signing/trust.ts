import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { matchesWildcard } from "../../contract/wildcard.js";
import { writeAtomically } from "../../disk/files.js";
import { formatRecord, readRecord } from "../locks/records.js";

/** The user's decision on one public key. */
export interface KnownKey {
  id: string;
  name: string;
  /** Patterns of the skill names that the key may sign, where `*` is any text. */
  skills: string[];
  isRevoked: boolean;
}

export function trustFolder(home: string): string {
  return join(home, "trust");
}

export function knownKey(home: string, id: string): KnownKey | undefined {
  const stored = readRecord<KnownKey>(
    join(trustFolder(home), `${id}.json`),
    "Delete that file, and trust or revoke the key again.",
  );
  return stored && { id, name: stored.name, skills: stored.skills ?? [], isRevoked: stored.isRevoked !== false };
}

export function knownKeys(home: string): KnownKey[] {
  const names = existsSync(trustFolder(home)) ? readdirSync(trustFolder(home)) : [];
  const keys = names.flatMap((name) => (name.endsWith(".json") && knownKey(home, name.slice(0, -5))) || []);
  return keys.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Each key has its own file, so that two concurrent commands cannot lose a revocation. */
export function saveKey(home: string, key: KnownKey): void {
  writeAtomically(join(trustFolder(home), `${key.id}.json`), formatRecord(key));
}

export function maySign({ skills }: KnownKey, name: string): boolean {
  return skills.some((pattern) => matchesWildcard(pattern, name));
}
