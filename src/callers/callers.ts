import { randomBytes } from "node:crypto";
import { SkillcellError } from "../contract/errors.js";
import { looseName } from "../contract/reference.js";
import { matchesWildcard } from "../contract/wildcard.js";
import { sha256 } from "../disk/files.js";
import type { Database } from "../storage/database.js";

export interface CallerLimits {
  /** Names, in which `*` stands for any text. `pdf` covers its actions, and `pdf:merge` is only that one. */
  skills: string[];
  rate?: { calls: number; perMs: number };
  dailyCalls?: number;
  dailyCost?: number;
  /** Whether it may read `/metrics`, which tells of every caller's calls. */
  metrics?: boolean;
}

export interface Caller extends CallerLimits {
  name: string;
  createdAt: string;
  revokedAt?: string;
}

interface Row {
  name: string;
  terms: string;
  created_at: number;
  revoked_at: number | null;
}

const SELECT = "SELECT name, terms, created_at, revoked_at FROM callers";

function callerOf({ name, terms, created_at, revoked_at }: Row): Caller {
  const revokedAt = revoked_at === null ? undefined : new Date(revoked_at).toISOString();
  return { name, ...(JSON.parse(terms) as CallerLimits), createdAt: new Date(created_at).toISOString(), revokedAt };
}

const found = (row: Row | undefined): Caller | undefined => row && callerOf(row);

export function newToken(): string {
  return `skc_${randomBytes(32).toString("base64url")}`;
}

export function listCallers(database: Database): Caller[] {
  return database.all<Row>(`${SELECT} ORDER BY name`).map(callerOf);
}

export function callerNamed(database: Database, name: string): Caller | undefined {
  return found(database.get<Row>(`${SELECT} WHERE name = ?`, name));
}

/** A token is 256 random bits, so a plain hash keeps it safe. */
export function callerWithToken(database: Database, token: string): Caller | undefined {
  return found(database.get<Row>(`${SELECT} WHERE token_hash = ?`, sha256(token)));
}

export function getCaller(database: Database, name: string): Caller {
  const caller = callerNamed(database, name);
  if (caller) return caller;
  throw new SkillcellError("not_found", `There is no caller \`${name}\`.`, { hint: "See `skillcell caller list`." });
}

/** Gives its token, which cannot be had again. A revoked name stays taken, since runs are recorded under it. */
export function addCaller(database: Database, name: string, terms: CallerLimits): string {
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.@-]{0,63}$/u.test(name)) {
    throw new SkillcellError("usage", `\`${name.slice(0, 80)}\` cannot name a caller.`, {
      hint: "Use up to 64 letters, digits, `-`, `_`, `.` and `@`.",
    });
  }
  const token = newToken();
  const sql = "INSERT OR IGNORE INTO callers (name, token_hash, terms, created_at) VALUES (?, ?, ?, ?)";
  if (database.run(sql, name, sha256(token), JSON.stringify(terms), Date.now()) > 0) return token;
  throw new SkillcellError("conflict", `There is already a caller \`${name}\`.`, {
    hint: "`skillcell caller rotate` gives it a new token, and `skillcell caller update` changes its limits.",
  });
}

export function updateCaller(database: Database, name: string, changes: Partial<CallerLimits>): void {
  database.transaction(() => {
    const { skills, rate, dailyCalls, dailyCost, metrics } = { ...getCaller(database, name), ...changes };
    const terms = JSON.stringify({ skills, rate, dailyCalls, dailyCost, metrics });
    database.run("UPDATE callers SET terms = ?, rested_at = 0 WHERE name = ?", terms, name);
  });
}

/** It also brings back a caller that was revoked. */
export function rotateCaller(database: Database, name: string): string {
  const token = newToken();
  const sql = "UPDATE callers SET token_hash = ?, revoked_at = NULL WHERE name = ?";
  database.run(sql, sha256(token), getCaller(database, name).name);
  return token;
}

export function revokeCaller(database: Database, name: string): void {
  const sql = "UPDATE callers SET token_hash = NULL, revoked_at = coalesce(revoked_at, ?) WHERE name = ?";
  database.run(sql, Date.now(), getCaller(database, name).name);
}

/** Without a caller, it is the operator who asks. */
export function mayUse(caller: Pick<Caller, "skills"> | undefined, qualified: string): boolean {
  const whole = looseName(qualified);
  const [name = ""] = whole.split(":");
  return caller?.skills.some((each) => matchesWildcard(looseName(each), each.includes(":") ? whole : name)) ?? true;
}

/** `exec` runs any command, so no wildcard and no skill's bare name gives it. */
export function mayExec(caller: Pick<Caller, "skills"> | undefined, qualified: string): boolean {
  return caller?.skills.some((each) => looseName(each) === looseName(qualified)) ?? false;
}
