const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
/** `a/` and `b/`, and the letters of `diff.mnemonicPrefix`. */
const GIT_PREFIX = /^[abciow12]\//;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Undoes git's C-style quoting, in which each byte of a non-ASCII character is an octal escape. */
export function unquote(name: string): string {
  if (!name.startsWith('"') || !name.endsWith('"')) return name;
  return name.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(.)/g, (octals, letter: string | undefined) => {
    if (letter !== undefined) return ESCAPES[letter] ?? letter;
    return decoder.decode(Uint8Array.from(octals.slice(1).split("\\"), (octal) => Number.parseInt(octal, 8)));
  });
}

/** The name on a `---` or `+++` line, which a tab and a date may follow. `/dev/null` is no name. */
export function labelName(label: string): string | undefined {
  const name = unquote(label.split("\t", 1)[0] ?? "");
  return name === "/dev/null" ? undefined : name;
}

/**
 * The path in the `<prefix>path <prefix>path` of a `diff --git` line, or nothing if the two paths differ. A space may
 * be part of the path, so the line is cut where both sides agree. That also tells `--no-prefix` from a folder named `a`.
 */
export function repeatedPath(pair: string): string | undefined {
  const text = pair.startsWith('"') ? unquote(pair.replace(/^("(?:[^"\\]|\\.){0,20000})" "/, "$1 ")) : pair;
  const half = text.slice(0, text.length >> 1);
  if (text === `${half} ${half}`) return half;
  const rest = text.slice(text.indexOf("/") + 1);
  let slash = 0;
  for (let space = rest.indexOf(" "); space >= 0 && slash >= 0; space = rest.indexOf(" ", space + 1)) {
    if (slash <= space) slash = rest.indexOf("/", space);
    if (rest.length - slash - 1 === space && rest.endsWith(rest.slice(0, space))) return rest.slice(0, space);
  }
  return undefined;
}

/** The two sides of a `diff --git` line that names different files, as `--no-index` does. */
export function splitPair(pair: string): [string, string] {
  const prefixed = pair.search(/ "?[ab12]\//);
  const space = prefixed < 0 ? pair.indexOf(" ") : prefixed;
  return [unquote(pair.slice(0, space)), unquote(pair.slice(space + 1))];
}

export function withoutPrefixes(names: (string | undefined)[]): (string | undefined)[] {
  const arePrefixed = names.every((name) => name === undefined || GIT_PREFIX.test(name));
  return arePrefixed && names[0]?.[0] !== names[1]?.[0] ? names.map((name) => name?.slice(2)) : names;
}
