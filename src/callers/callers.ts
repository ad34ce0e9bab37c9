import { randomBytes } from "node:crypto";
import { SkillcellError } from "../contract/errors.js";
import { looseName } from "../contract/reference.js";
import { matchesWildcard } from "../contract/wildcard.js";
import { sha256 } from "../disk/files.js";
import { type CallerRow, CallerTable } from "../storage/caller-table.js";
import type { Database } from "../storage/database.js";

/*
 * A caller is an identity with its own token and limits. This file manages callers and decides which skills each may
 * use. `quota.ts` applies the rate and daily limits, and `restricted-view.ts` hides nested skills from a caller who may
 * not use them.
 */

export interface CallerLimits {
  /** Skill names, where `*` matches any text. `pdf` covers all its actions, and `pdf:merge` covers only that action. */
  skills: string[];
  rate?: { calls: number; perMs: number };
  dailyCalls?: number;
  dailyCost?: number;
  /** Whether the caller may read `/metrics`, which covers every caller's calls. */
  metrics?: boolean;
}

export interface Caller extends CallerLimits {
  name: string;
  createdAt: string;
  revokedAt?: string;
}

function callerOf({ name, terms, created_at, revoked_at }: CallerRow): Caller {
  const revokedAt = revoked_at === null ? undefined : new Date(revoked_at).toISOString();
  return { name, ...(JSON.parse(terms) as CallerLimits), createdAt: new Date(created_at).toISOString(), revokedAt };
}

const found = (row: CallerRow | undefined): Caller | undefined => row && callerOf(row);

export function newToken(): string {
  return `skc_${randomBytes(32).toString("base64url")}`;
}

export function listCallers(database: Database): Caller[] {
  return new CallerTable(database).all().map(callerOf);
}

export function callerNamed(database: Database, name: string): Caller | undefined {
  return found(new CallerTable(database).findByName(name));
}

/** A token is 256 random bits, so an unsalted hash is enough to protect it. */
export function callerWithToken(database: Database, token: string): Caller | undefined {
  return found(new CallerTable(database).findByToken(sha256(token)));
}

export function isRevokedToken(database: Database, token: string): boolean {
  return new CallerTable(database).isRevoked(sha256(token));
}

export function getCaller(database: Database, name: string): Caller {
  const caller = callerNamed(database, name);
  if (caller) return caller;
  throw new SkillcellError("not_found", `There is no caller \`${name}\`.`, { hint: "See `skillcell caller list`." });
}

/** Returns the new token, of which only a hash is stored. A revoked name stays taken, since runs are recorded under it. */
export function addCaller(database: Database, name: string, limits: CallerLimits): string {
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.@-]{0,63}$/u.test(name)) {
    throw new SkillcellError("usage", `\`${name.slice(0, 80)}\` cannot name a caller.`, {
      hint: "Use up to 64 letters, digits, `-`, `_`, `.` and `@`.",
    });
  }
  const token = newToken();
  if (new CallerTable(database).add(name, sha256(token), JSON.stringify(limits))) return token;
  throw new SkillcellError("conflict", `There is already a caller \`${name}\`.`, {
    hint: "`skillcell caller rotate` gives it a new token, and `skillcell caller update` changes its limits.",
  });
}

export function updateCaller(database: Database, name: string, changes: Partial<CallerLimits>): void {
  database.transaction(() => {
    const { skills, rate, dailyCalls, dailyCost, metrics } = { ...getCaller(database, name), ...changes };
    const limits = JSON.stringify({ skills, rate, dailyCalls, dailyCost, metrics });
    new CallerTable(database).setLimits(name, limits);
  });
}

/** Replaces a caller's token and returns the new one. This also restores a revoked caller. */
export function rotateCaller(database: Database, name: string): string {
  const token = newToken();
  new CallerTable(database).setToken(getCaller(database, name).name, sha256(token));
  return token;
}

export function revokeCaller(database: Database, name: string): void {
  new CallerTable(database).revoke(getCaller(database, name).name);
}

/** A request with no caller comes from the operator, who may use every skill. */
export function mayUse(caller: Pick<Caller, "skills"> | undefined, qualified: string): boolean {
  const whole = looseName(qualified);
  const [name = ""] = whole.split(":");
  return caller?.skills.some((each) => matchesWildcard(looseName(each), each.includes(":") ? whole : name)) ?? true;
}

/** `exec` runs any command, so a caller needs it listed exactly. A wildcard or the skill's bare name does not cover it. */
export function mayExec(caller: Pick<Caller, "skills"> | undefined, qualified: string): boolean {
  return caller?.skills.some((each) => looseName(each) === looseName(qualified)) ?? false;
}
