import { mayUse } from "../../../callers/callers.js";
import { byScope, FACETS, facetsOf, filterSkills, searched } from "../../../catalog/browse.js";
import type { Catalog } from "../../../catalog/catalog.js";
import { type Listing, listSkills, type SkillSummary, summarize, winningSkills } from "../../../catalog/listing.js";
import type { Searchable, SearchIndex } from "../../../catalog/search.js";
import { CacheKind } from "../../../contract/caches.js";
import { countOf } from "../../../history/read-filter.js";
import { readSkillFilter } from "../../../inspect/skill-filter.js";
import { currentOffer, type ToolCatalog } from "../../../inspect/tool-offer.js";
import { json } from "../answers.js";
import type { RequestContext, RouteContext } from "../context.js";
import { queryOf } from "../query.js";

export type ListedSkill = Omit<SkillSummary, "path"> & { path?: string; approved: boolean };

/**
 * The listing and the search index for one state of the catalog. They are cached, so that a large catalog stays fast.
 */
interface CatalogView {
  listing: Omit<Listing, "skills"> & { skills: ListedSkill[] };
  search?: { items: Searchable[]; index: SearchIndex<Searchable> };
}

const VIEWS = new CacheKind<ToolCatalog, CatalogView>();

async function catalogViewOf({ server }: RequestContext, offer: ToolCatalog): Promise<CatalogView> {
  const { caches, catalog } = await server.host.setup();
  const views = caches.of(VIEWS);
  const known = views.get(offer);
  if (known) return known;
  const callable = new Set(offer.tools.map(({ source }) => source.contract.name));
  const listing = await listSkills(catalog);
  const skills = listing.skills.map((skill) => ({ ...skill, approved: callable.has(skill.name) }));
  const view = { listing: { ...listing, skills } };
  views.set(offer, view);
  return view;
}

function callersSkills({ account }: RequestContext, catalog: Catalog, { tools }: ToolCatalog): ListedSkill[] {
  const callable = new Set(tools.filter(({ skill }) => mayUse(account, skill)).map(({ source }) => source));
  return Array.from(callable, (skill) => {
    const { path, actions, ...summary } = summarize(catalog, skill, skill.contract);
    return {
      ...summary,
      actions: actions.filter((each) => mayUse(account, `${summary.name}:${each}`)),
      approved: true,
    };
  });
}

async function search(
  { server }: RequestContext,
  view: CatalogView,
  skills: ListedSkill[],
  text: string,
): Promise<ListedSkill[]> {
  if (!view.search) {
    const { SearchIndex, searchableOf } = await import("../../../catalog/search.js");
    const { catalog } = await server.host.setup();
    const items = winningSkills(catalog, await catalog.scan()).map(({ contract }) => searchableOf(contract));
    view.search = { items, index: new SearchIndex(items) };
  }
  const named = new Map(skills.map((skill) => [skill.name, skill]));
  return searched(view.search.items, view.search.index, text).flatMap(({ name }) => named.get(name) ?? []);
}

/** The operator sees all that `list` does. A caller sees what it can call, and nothing of this machine. */
export async function listRoute({ env: context }: RouteContext): Promise<Response> {
  const { q = "", limit, page = "1", ...others } = queryOf(context, ["q", ...FACETS, "limit", "page"]);
  const wanted = readSkillFilter(others);
  const offer = await currentOffer(context.server.host);
  const view = await catalogViewOf(context, offer);
  const { catalog } = await context.server.host.setup();
  const listing = context.account ? { skills: callersSkills(context, catalog, offer), problems: [] } : view.listing;
  const matching = filterSkills<ListedSkill>(listing.skills, wanted);
  const isSearch = q.trim() !== "";
  const found = isSearch ? await search(context, view, matching, q.trim()) : matching;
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
