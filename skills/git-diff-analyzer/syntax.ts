export type FileKind = "code" | "markup" | "settings" | "prose" | "unknown";

const KINDS: [FileKind, RegExp][] = [
  ["code", /\.(?:[cm]?[jt]sx?|py|rb|php|go|rs|java|kts?|scala|swift|dart|lua|pl|exs?|cs|cc?|[ch]pp|h|coffee)$/i],
  ["markup", /\.(?:html?|vue|svelte|astro|ejs|erb|hbs)$/i],
  ["prose", /\.(?:mdx?|markdown|txt|rst|adoc|po|csv|json[cl]?|map|lock|patch|diff)$/i],
  ["settings", /\.(?:ya?ml|toml|ini|cfg|co?nf|properties|env)$|(?:^|\/)\.env\.[^/]*$/i],
];

export function kindOf(path: string): FileKind {
  const end = path.slice(-64);
  return KINDS.find(([, pattern]) => pattern.test(end))?.[0] ?? "unknown";
}

/**
 * Returns a function that tells what encloses a position in a line: a string (its quote), a comment (`#`) or code (the
 * empty string). Call it with increasing positions. It sees only this line, so a quote that is never closed starts no
 * string.
 */
export function enclosures(line: string): (index: number) => string {
  const lastQuotes = new Map([..."\"'`"].map((quote) => [quote, line.lastIndexOf(quote)]));
  let closer = /^\s*\*(?:\s|$)/.test(line) ? "*/" : "";
  let at = 0;

  function closerFor(character: string): string {
    const [before = " ", after = " "] = [line[at - 1], line[at + 1]];
    if (at < (lastQuotes.get(character) ?? -1)) return character;
    if (character === "/" && after === "*") return "*/";
    if (character === "/" && after === "/" && before !== ":") return "\n";
    if (character === "<" && line.startsWith("!--", at + 1)) return "-->";
    return character === "#" && /\s/.test(before) && /[\s#]/.test(after) ? "\n" : "";
  }

  return (index) => {
    for (; at < index; at++) {
      const character = line.charAt(at);
      if (character === "\\") at++;
      else if (closer === "") closer = closerFor(character);
      else if (line.startsWith(closer, at)) {
        at += closer.length - 1;
        closer = "";
      }
    }
    return closer === "" || lastQuotes.has(closer) ? closer : "#";
  };
}
