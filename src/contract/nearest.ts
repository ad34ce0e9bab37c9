import { distance } from "fastest-levenshtein";

/** The known word for which `word` is most likely a typo, if any is close. */
function nearest(word: string, known: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bestDistance = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const candidate of known) {
    if (Math.abs(candidate.length - word.length) >= bestDistance) continue;
    const gap = distance(word.toLowerCase(), candidate.toLowerCase());
    if (gap < bestDistance) [best, bestDistance] = [candidate, gap];
  }
  return best;
}

export function didYouMean(word: string, known: Iterable<string>): string | undefined {
  const match = nearest(word, known);
  return match === undefined ? undefined : `Did you mean \`${match}\`?`;
}

/** Literals as messages show them: `a`, `b`, `c`. */
export function listOf(words: Iterable<string>): string {
  return Array.from(words, (word) => `\`${word}\``).join(", ");
}
