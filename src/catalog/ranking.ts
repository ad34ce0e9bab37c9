import { type Searchable, SearchIndex, termsOf } from "./search.js";
import { Triggers } from "./triggers.js";

/** The best score must exceed the next by this factor to be a clear winner. */
const LEAD = 1.5;

export interface Ranked<Item> {
  item: Item;
  /** The trigger that matched. */
  trigger?: string;
  priority: number;
  score: number;
}

export interface Ranking<Item> {
  /** The best first: those with a matching trigger by priority, then all by score. */
  ranked: Ranked<Item>[];
  /** The best match, and any that are too close to it to tell apart. */
  leaders: Ranked<Item>[];
  /** False for a tie, and for a lone match that rests on a word or two. */
  isClear: boolean;
}

/** Whether the request names the skill, or is mostly made of the skill's own words. */
function isAbout(request: string, { name, description, triggers }: Searchable): boolean {
  const asked = termsOf(request);
  const known = termsOf([name, description, ...triggers].join(" "));
  const named = [...termsOf(name)];
  const shared = [...asked].filter((term) => known.has(term));
  return (named.length > 0 && named.every((term) => asked.has(term))) || shared.length > asked.size / 2;
}

/**
 * Ranks items for a request. Equal items keep their order, but are reported as a tie, so order never picks a winner.
 */
export async function rank<Item extends Searchable & { priority?: number }>(
  items: Item[],
  request: string,
): Promise<Ranking<Item>> {
  const [found] = await new Triggers(items.flatMap(({ triggers }) => triggers)).matching([request]);
  const matched = new Set(found);
  const scores = new Map(new SearchIndex(items).search(request).map(({ item, score }) => [item, score]));
  const ranked = items
    .map((item): Ranked<Item> => {
      const trigger = item.triggers.find((each) => matched.has(each));
      return { item, trigger, priority: item.priority ?? 0, score: scores.get(item) ?? 0 };
    })
    .filter(({ trigger, score }) => trigger !== undefined || score > 0);
  const byTrigger = (a: Ranked<Item>, b: Ranked<Item>) =>
    Number(b.trigger !== undefined) - Number(a.trigger !== undefined) ||
    (a.trigger === undefined ? 0 : b.priority - a.priority);
  ranked.sort((a, b) => byTrigger(a, b) || b.score - a.score);
  const [best] = ranked;
  if (!best) return { ranked, leaders: [], isClear: false };
  const leaders = ranked.filter((each) => byTrigger(best, each) === 0 && each.score * LEAD >= best.score);
  return {
    ranked,
    leaders,
    isClear: leaders.length === 1 && (best.trigger !== undefined || isAbout(request, best.item)),
  };
}
