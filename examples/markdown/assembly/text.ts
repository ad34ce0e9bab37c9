export function escapeHtml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll('"', "&quot;");
}

/** The position of the first character, from `start` on, that is not one of `characters`. */
export function skip(text: string, start: i32, characters: string): i32 {
  let at = start;
  while (at < text.length && characters.includes(text.charAt(at))) at++;
  return at;
}
