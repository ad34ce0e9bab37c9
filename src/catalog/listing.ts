import { type Contract, entryPoints, type Kind, type Skill } from "../contract/contract.js";
import { formatPermission } from "../contract/permission.js";
import type { Problem } from "../contract/problem.js";
import type { Scope } from "../contract/scope.js";
import { SCRIPT_PERMISSIONS } from "../manifest/script-skill.js";
import { type Catalog, toSkill } from "./catalog.js";
import { type CatalogEntry, hidingWarning, type Scan } from "./scan.js";

export interface SkillSummary {
  name: string;
  version: string;
  kind: Kind;
  description: string;
  path: string;
  scope: Scope;
  actions: string[];
  /** The code that a script skill ships, which `exec` runs. */
  scripts?: string[];
  /** What the skill's entry points declare, and a script skill's default grant. */
  permissions: string[];
}

export interface Listing {
  skills: SkillSummary[];
  /** Errors that keep a skill from loading. */
  problems: Problem[];
  warnings: Problem[];
  /** Skills that are hidden by another of the same name, with the path of the one that wins. */
  hidden: (SkillSummary & { hiddenBy: string })[];
}

/** Such as "3 scripts". */
export function countScripts(scripts: string[]): string {
  return `${scripts.length} ${scripts.length === 1 ? "script" : "scripts"}`;
}

/** A skill's description for a table, after a notice if the skill ships scripts. */
export function describeWithScripts({ description, scripts }: Pick<SkillSummary, "description" | "scripts">): string {
  if (!scripts) return description;
  return `(ships ${countScripts(scripts)}, which could change files in the workspace) ${description}`;
}

export function summarize(
  catalog: Catalog,
  { path, scope, sources }: Pick<CatalogEntry, "path" | "scope" | "sources">,
  contract: Contract,
): SkillSummary {
  const { name, version, kind, description } = contract;
  const actions = contract.actions.map((action) => action.name ?? "");
  const scripts = catalog.scriptsOf({ contract, path, scope, sources });
  const declared = entryPoints(contract).flatMap((action) => action.permissions);
  const permissions = [
    ...new Set([...declared, ...(scripts.length > 0 ? SCRIPT_PERMISSIONS : [])].map(formatPermission)),
  ];
  return {
    name,
    version,
    kind,
    description,
    path,
    scope,
    actions,
    ...(scripts.length > 0 && { scripts }),
    permissions,
  };
}

export async function listSkills(catalog: Catalog): Promise<Listing> {
  const { entries, problems } = await catalog.scan();
  const listing: Listing = { skills: [], problems: [...problems], warnings: [], hidden: [] };
  const winners = new Map<string, CatalogEntry>();
  for (const entry of entries.filter((each) => !catalog.isDisabled(each))) {
    listing.problems.push(...entry.errors);
    listing.warnings.push(...entry.warnings);
    const winner = winners.get(entry.name);
    const summary = entry.contract && summarize(catalog, entry, entry.contract);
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

/** For each name, the skill that a lookup finds. Sorted by name. */
export function winningSkills(catalog: Catalog, { entries }: Scan): Skill[] {
  const usable = entries.filter((entry) => !catalog.isDisabled(entry));
  const winners = [...new Map(usable.toReversed().map((entry) => [entry.name, entry])).values()];
  return winners
    .filter(({ contract }) => contract)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(toSkill);
}
