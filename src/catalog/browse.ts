import { SCOPES } from "../contract/scope.js";
import type { SkillSummary } from "./listing.js";
import type { Searchable, SearchIndex } from "./search.js";

export const FACETS = ["kind", "scope", "permission"] as const;
export type Facet = (typeof FACETS)[number];
export type SkillFilter = Partial<Record<Facet, string>>;
type Faceted = Pick<SkillSummary, "kind" | "scope" | "permissions">;

/** A permission counts by its kind, and a skill that asks for nothing has `none`. */
function valuesOf(skill: Faceted, facet: Facet): string[] {
  if (facet !== "permission") return [skill[facet]];
  const kinds = skill.permissions.map((each) => each.split(":")[0] as string);
  return kinds.length > 0 ? [...new Set(kinds)] : ["none"];
}

export function filterSkills<Item extends Faceted>(skills: Item[], wanted: SkillFilter): Item[] {
  const given = FACETS.filter((facet) => wanted[facet] !== undefined);
  return skills.filter((skill) => given.every((facet) => valuesOf(skill, facet).includes(wanted[facet] as string)));
}

/** Counts the skills for each value of each facet. */
export function facetsOf(skills: Faceted[]): Record<Facet, Record<string, number>> {
  const facets: Record<Facet, Record<string, number>> = { kind: {}, scope: {}, permission: {} };
  for (const skill of skills)
    for (const facet of FACETS)
      for (const value of valuesOf(skill, facet)) facets[facet][value] = (facets[facet][value] ?? 0) + 1;
  return facets;
}

/** Sorts by scope, with the workspace's skills first. */
export function byScope<Item extends Faceted>(skills: Item[]): Item[] {
  return SCOPES.flatMap((scope) => skills.filter((skill) => skill.scope === scope));
}

/**
 * Names that contain the text come first, shortest first, because the text may be half typed. Full-text matches follow.
 */
export function searched<Item extends Searchable>(items: Item[], index: SearchIndex<Item>, text: string): Item[] {
  const part = text.normalize("NFC").toLowerCase();
  const named = items.filter(({ name }) => name.toLowerCase().includes(part));
  named.sort((a, b) => a.name.length - b.name.length);
  return [...new Set([...named, ...index.search(text).map(({ item }) => item)])];
}
