import { type Contract, entryPoints, type Kind, type Scope, type Skill } from "../contract/contract.js";
import { formatPermission } from "../contract/permission.js";
import type { Problem } from "../contract/problem.js";
import { type Catalog, toSkill } from "./catalog.js";
import { type Entry, hidingWarning, type Scan } from "./scan.js";

export interface SkillSummary {
  name: string;
  version: string;
  kind: Kind;
  description: string;
  path: string;
  scope: Scope;
  actions: string[];
  /** What its entry points declare. */
  permissions: string[];
}

export interface Listing {
  skills: SkillSummary[];
  /** Faults that keep a skill from loading. */
  problems: Problem[];
  warnings: Problem[];
  /** Skills whose name an earlier one has taken, with that one's path. */
  hidden: (SkillSummary & { hiddenBy: string })[];
}

export function summarize({ path, scope }: Pick<Entry, "path" | "scope">, contract: Contract): SkillSummary {
  const { name, version, kind, description } = contract;
  const actions = contract.actions.map((action) => action.name ?? "");
  const permissions = [...new Set(entryPoints(contract).flatMap((action) => action.permissions.map(formatPermission)))];
  return { name, version, kind, description, path, scope, actions, permissions };
}

export async function listSkills(catalog: Catalog): Promise<Listing> {
  const { entries, problems } = await catalog.scan();
  const listing: Listing = { skills: [], problems: [...problems], warnings: [], hidden: [] };
  const winners = new Map<string, Entry>();
  for (const entry of entries.filter((each) => !catalog.isDisabled(each))) {
    listing.problems.push(...entry.errors);
    listing.warnings.push(...entry.warnings);
    const winner = winners.get(entry.name);
    const summary = entry.contract && summarize(entry, entry.contract);
    if (!winner) {
      winners.set(entry.name, entry);
      if (summary) listing.skills.push(summary);
      continue;
    }
    if (summary) listing.hidden.push({ ...summary, hiddenBy: winner.path });
    listing.warnings.push(hidingWarning(winner.path, entry));
  }
  listing.skills.sort((a, b) => (a.name < b.name ? -1 : 1));
  return listing;
}

/** The skills that their names lead to, by name. */
export function winningSkills(catalog: Catalog, { entries }: Scan): Skill[] {
  const usable = entries.filter((entry) => !catalog.isDisabled(entry));
  const winners = [...new Map(usable.toReversed().map((entry) => [entry.name, entry])).values()];
  return winners
    .filter(({ contract }) => contract)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(toSkill);
}
