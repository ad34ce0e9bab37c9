import { mayUse } from "../../../callers/callers.js";
import { byScope, FACETS, facetsOf, filterSkills, searched } from "../../../catalog/browse.js";
import { type Listing, listSkills, type SkillSummary, summarize, winningSkills } from "../../../catalog/listing.js";
import type { Searchable, SearchIndex } from "../../../catalog/search.js";
import { CacheKind } from "../../../contract/caches.js";
import { countOf } from "../../../history/read-filter.js";
import { readSkillFilter } from "../../../inspect/skill-filter.js";
import { currentOffer, type ToolCatalog } from "../../../inspect/tool-offer.js";
import { json } from "../answers.js";
import type { Exchange, RequestContext } from "../context.js";
import { queryOf } from "../query.js";

export type ListedSkill = Omit<SkillSummary, "path"> & { path?: string; approved: boolean };

/** What follows from one state of the skills, kept so that a large catalog costs a request little. */
interface Shelf {
  listing: Omit<Listing, "skills"> & { skills: ListedSkill[] };
  search?: { items: Searchable[]; index: SearchIndex<Searchable> };
}

const SHELVES = new CacheKind<ToolCatalog, Shelf>();

async function shelfOf({ site }: RequestContext, offer: ToolCatalog): Promise<Shelf> {
  const { caches, catalog } = await site.host.setup();
  const shelves = caches.of(SHELVES);
  const known = shelves.get(offer);
  if (known) return known;
  const callable = new Set(offer.tools.map(({ source }) => source.contract.name));
  const listing = await listSkills(catalog);
  const skills = listing.skills.map((skill) => ({ ...skill, approved: callable.has(skill.name) }));
  const shelf = { listing: { ...listing, skills } };
  shelves.set(offer, shelf);
  return shelf;
}

function callersSkills({ account }: RequestContext, { tools }: ToolCatalog): ListedSkill[] {
  const callable = new Set(tools.filter(({ skill }) => mayUse(account, skill)).map(({ source }) => source));
  return Array.from(callable, (skill) => {
    const { path, actions, ...summary } = summarize(skill, skill.contract);
    return {
      ...summary,
      actions: actions.filter((each) => mayUse(account, `${summary.name}:${each}`)),
      approved: true,
    };
  });
}

async function search(
  { site }: RequestContext,
  shelf: Shelf,
  skills: ListedSkill[],
  text: string,
): Promise<ListedSkill[]> {
  if (!shelf.search) {
    const { SearchIndex, searchableOf } = await import("../../../catalog/search.js");
    const { catalog } = await site.host.setup();
    const items = winningSkills(catalog, await catalog.scan()).map(({ contract }) => searchableOf(contract));
    shelf.search = { items, index: new SearchIndex(items) };
  }
  const named = new Map(skills.map((skill) => [skill.name, skill]));
  return searched(shelf.search.items, shelf.search.index, text).flatMap(({ name }) => named.get(name) ?? []);
}

/** The operator sees all that `list` does. A caller sees what it can call, and nothing of this machine. */
export async function listRoute({ env: visit }: Exchange): Promise<Response> {
  const { q = "", limit, page = "1", ...others } = queryOf(visit, ["q", ...FACETS, "limit", "page"]);
  const wanted = readSkillFilter(others);
  const offer = await currentOffer(visit.site.host);
  const shelf = await shelfOf(visit, offer);
  const listing = visit.account ? { skills: callersSkills(visit, offer), problems: [] } : shelf.listing;
  const kept = filterSkills<ListedSkill>(listing.skills, wanted);
  const isSearch = q.trim() !== "";
  const found = isSearch ? await search(visit, shelf, kept, q.trim()) : kept;
  if (limit === undefined) return json({ ...listing, skills: found });
  const size = countOf("limit", limit, 1000);
  const start = (countOf("page", page, 1e6) - 1) * size;
  return json({
    skills: (isSearch ? found : byScope(found)).slice(start, start + size),
    total: found.length,
    facets: facetsOf(listing.skills),
    problems: listing.problems,
  });
}
