export interface Entry {
  key: string;
  /** The entries that it takes fields from, which are used whenever it is. */
  parents: string[];
}

const NOTES = String.raw`(?:\s*(?:\[[^\]]*\]|\([^)]*\)))*`;
const KEYS = String.raw`${NOTES}\s*\{[^{}]*\}`;
const CITE = new RegExp(
  String.raw`\\[a-zA-Z]*[cC]ites\*?((?:${KEYS})+)|\\([a-zA-Z]*[cC]ite[a-zA-Z]*)\*?(${KEYS})`,
  "g",
);
/** These have `cite` in their names, and take no keys. */
const NOT_A_CITE = /style|text$|font|format|color|^Declare|^At|^cite(?:form|left|right|mid|punct|dash)$/;
const ENTRY = /^@\s*(?!(?:comment|string|preamble)\b)\w+\s*[{(]\s*([^\s,{}]+)\s*[,}]/i;

function namesIn(list: string): string[] {
  return list
    .split(",")
    .map((name) => name.trim())
    .filter((name) => name !== "" && !/[#\\]/.test(name));
}

/** The keys of LaTeX's, natbib's and biblatex's commands. `\nocite{*}` yields `*`. */
export function citedKeys(text: string): string[] {
  return [...text.matchAll(CITE)].flatMap(([, several, command = "", one = ""]) => {
    if (NOT_A_CITE.test(command)) return [];
    const groups = (several ?? one).matchAll(/\[[^\]]*\]|\([^)]*\)|\{([^{}]*)\}/g);
    return [...groups].flatMap(([, list = ""]) => namesIn(list));
  });
}

export function bibliographyNames(text: string): string[] {
  const lists = text.matchAll(/\\(?:bibliography|addbibresource)\s*(?:\[[^\]]*\])?\{([^{}]*)\}/g);
  return [...lists].flatMap(([, list = ""]) => namesIn(list)).map((name) => name.replace(/(?:\.bib)?$/, ".bib"));
}

/** The entries of a `thebibliography` environment. */
export function itemsIn(text: string): Entry[] {
  const items = text.matchAll(/\\bibitem\s*(?:\[[^\]]*\])?\s*\{([^{}]+)\}/g);
  return [...items].map(([, key = ""]) => ({ key: key.trim(), parents: [] }));
}

/** An entry starts at an `@` outside all braces, so one in a field or a `@comment` is text. */
export function entriesIn(bib: string): Entry[] {
  const text = bib.replace(/^[ \t]*%.*/gm, "");
  const starts: number[] = [];
  let depth = 0;
  for (const { 0: mark, index } of text.matchAll(/[@{}]/g)) {
    if (mark !== "@") depth = Math.max(0, depth + (mark === "{" ? 1 : -1));
    else if (depth === 0) starts.push(index);
  }
  return starts.flatMap((start, at) => {
    const body = text.slice(start, starts[at + 1]);
    const key = ENTRY.exec(body)?.[1];
    const links = body.matchAll(/\b(?:crossref|xref|xdata)\s*=\s*[{"]([^{}"]*)/gi);
    return key ? [{ key, parents: [...links].flatMap(([, list = ""]) => namesIn(list)) }] : [];
  });
}

export function compare(
  keys: string[],
  entries: Entry[],
  warnings: string[],
): { uncitedReferences: string[]; missingCitations: string[] } {
  const known = new Map<string, Entry>();
  for (const entry of entries) {
    if (known.has(entry.key)) warnings.push(`The key \`${entry.key}\` is defined twice.`);
    known.set(entry.key, entry);
  }
  const used = new Set(keys);
  const missingCitations = [...used].filter((key) => key !== "*" && !known.has(key));
  for (const key of used) for (const parent of known.get(key)?.parents ?? []) used.add(parent);
  const uncitedReferences = used.has("*") ? [] : [...known.keys()].filter((key) => !used.has(key));
  return { uncitedReferences, missingCitations };
}
