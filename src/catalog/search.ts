import MiniSearch from "minisearch";
import { stemmer } from "stemmer";
import type { Contract } from "../contract/contract.js";

export interface Searchable {
  name: string;
  description: string;
  triggers: string[];
}

const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]+/gu;
const FILLER = new Set(
  `a about am an and are as at be by can could did do does for from how i in into is it its me my of on or our please s
  should that the there this to use was we were what when where which who why will with would you your
  的 了 一 下 一下 请 我 帮 把 个 这 什 么 什么 吗 呢`.split(/\s+/),
);
const MAX_QUERY = 1000;

/** Chinese has no spaces, so each character and each adjacent pair is a term. That needs no dictionary. */
function tokenize(written: string): string[] {
  const text = written.normalize("NFKC");
  const pieces = (text.match(UNSPACED) ?? []).flatMap((run) => {
    const characters = [...run];
    return [...characters, ...characters.slice(1).map((each, at) => characters[at] + each)];
  });
  return [...(text.replace(UNSPACED, " ").match(/[\p{L}\p{M}\p{N}]+/gu) ?? []), ...pieces];
}

function processTerm(term: string): string | null {
  const word = term
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "");
  return FILLER.has(word) ? null : stemmer(word);
}

/** The meaningful terms of a text: no stop words, and no single letters or Chinese characters. */
export function termsOf(text: string): Set<string> {
  return new Set(
    tokenize(text)
      .flatMap((term) => processTerm(term) ?? [])
      .filter((term) => term.length > 1),
  );
}

/** The searchable text of a skill includes the names and descriptions of its actions. */
export function searchableOf({ name, description, triggers, actions }: Contract): Searchable {
  const more = actions.map(
    (action) => `${action.name} ${action.description === description ? "" : action.description}`,
  );
  return { name, description: [description, ...more].join(" "), triggers };
}

/** Ranks by name, triggers and description. */
export class SearchIndex<Item extends Searchable> {
  readonly #items: Item[];
  readonly #index = new MiniSearch({ fields: ["name", "triggers", "description"], tokenize, processTerm });

  constructor(items: Item[]) {
    this.#items = items;
    this.#index.addAll(
      items.map(({ name, description, triggers }, id) => ({ id, name, description, triggers: triggers.join(" ") })),
    );
  }

  /** Returns the best match first. Equal scores keep the order of the items. */
  search(query: string): { item: Item; score: number }[] {
    const text = query.slice(0, MAX_QUERY);
    const hasPairs = /\p{Script=Han}{2}/u.test(text);
    const found = this.#index.search(text, {
      boost: { name: 3, triggers: 2 },
      prefix: (term) => term.length >= 3,
      fuzzy: (term) => (term.length >= 5 ? 1 : false),
      // If the query has Chinese words, a match on a single character is probably a coincidence.
      filter: ({ terms }) => !hasPairs || terms.some((term) => [...term].length > 1),
    });
    return found
      .sort((a, b) => b.score - a.score || a.id - b.id)
      .map(({ id, score }) => ({ item: this.#items[id] as Item, score }));
  }
}
