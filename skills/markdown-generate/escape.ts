/** An underscore inside a word, and an ampersand that starts no entity, mean nothing and stay readable. */
const INLINE_SYNTAX = /[\\`*[\]|~$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu;

/** Any value as one line of Markdown that shows just that value. A list or an object shows as JSON. */
export function inline(value: unknown): string {
  const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  return text
    .trim()
    .replace(/&(?=#?\w{1,32};)/g, "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replace(INLINE_SYNTAX, "\\$&")
    .replace(/\r\n?|\n/g, "<br>");
}

/** At the start of a line, more characters have a meaning. */
export function paragraph(value: unknown): string {
  return inline(value)
    .replace(/^[#+=-]/, "\\$&")
    .replace(/^(\d{1,9})([.)])(?=\s|$)/, "$1\\$2");
}

export function heading(text: string, level: number): string {
  return `${"#".repeat(Math.min(level, 6))} ${inline(text).replace(/#$/, "\\#")}`;
}
