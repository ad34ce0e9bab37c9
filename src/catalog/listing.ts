import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type Contract, entryPoints, type Kind, type Scope, type Skill } from "../contract/contract.js";
import { systemCode } from "../contract/errors.js";
import { formatPermission } from "../contract/permission.js";
import type { Problem } from "../contract/problem.js";
import { hasOwnManifest, SCRIPT_PERMISSIONS, scriptsOf } from "../manifest/script-skill.js";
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
  /** What its entry points declare, and a script skill's default grant. */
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

const NOT_SHIPPED = /^(?:\.git|node_modules|__pycache__|\.?venv)$/;

function filesUnder(folder: string, prefix = ""): string[] {
  try {
    return readdirSync(join(folder, prefix), { withFileTypes: true }).flatMap((item) => {
      if (!item.isDirectory()) return prefix + item.name;
      return NOT_SHIPPED.test(item.name) ? [] : filesUnder(folder, `${prefix}${item.name}/`);
    });
  } catch (error) {
    // The skill is still listed. A call of it says what cannot be read.
    if (systemCode(error) === undefined) throw error;
    return [];
  }
}

/** By a skill's `sources`, which each scan makes anew. Hashing every skill's files would make a listing slow. */
const listedScripts = new WeakMap<Skill["sources"], string[]>();

function scriptsFor(skill: Pick<Skill, "contract" | "sources" | "path" | "scope">): string[] {
  if (skill.scope === "worker" || hasOwnManifest(skill)) return [];
  const scripts = listedScripts.get(skill.sources) ?? scriptsOf(skill, filesUnder(skill.path));
  listedScripts.set(skill.sources, scripts);
  return scripts;
}

/** Such as "3 scripts". */
export function countScripts(scripts: string[]): string {
  return `${scripts.length} ${scripts.length === 1 ? "script" : "scripts"}`;
}

export function summarize(
  { path, scope, sources }: Pick<CatalogEntry, "path" | "scope" | "sources">,
  contract: Contract,
): SkillSummary {
  const { name, version, kind, description } = contract;
  const actions = contract.actions.map((action) => action.name ?? "");
  const scripts = scriptsFor({ contract, path, scope, sources });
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
