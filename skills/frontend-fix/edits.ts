export interface Edit {
  line: number;
  old: string;
  new: string;
}

/** Finds the occurrence of `old` nearest to the edit's line. Returns undefined if there is none, or a tie. */
function placeOf(text: string, { line, old }: Edit): { start: number; line: number } | undefined {
  const places: { start: number; line: number }[] = [];
  let [counted, lines] = [0, 1];
  for (let start = old ? text.indexOf(old) : -1; start >= 0; start = text.indexOf(old, start + 1)) {
    lines += text.slice(counted, start).split("\n").length - 1;
    counted = start;
    places.push({ start, line: lines });
  }
  const distance = (place: { line: number }) => Math.abs(place.line - line);
  const [best, next] = places.sort((a, b) => distance(a) - distance(b));
  return best && next && distance(best) === distance(next) ? undefined : best;
}

/** An edit is skipped if its text is not there, could mean two places, or overlaps an earlier edit. */
export function applyEdits(text: string, edits: Edit[]): { text: string; applied: Edit[]; skipped: Edit[] } {
  const inFilesEnds = (piece: string) => piece.replace(/\r?\n/g, text.includes("\r\n") ? "\r\n" : "\n");
  const spans: { start: number; end: number; edit: Edit }[] = [];
  const skipped: Edit[] = [];
  for (const edit of edits) {
    const old = inFilesEnds(edit.old);
    const place = placeOf(text, { ...edit, old });
    const [start, end] = [place?.start ?? 0, (place?.start ?? 0) + old.length];
    if (!place || spans.some((span) => span.start < end && start < span.end)) skipped.push(edit);
    else spans.push({ start, end, edit: { line: place.line, old: edit.old, new: edit.new } });
  }
  spans.sort((a, b) => a.start - b.start);
  return {
    text: spans.reduceRight(
      (all, { start, end, edit }) => all.slice(0, start) + inFilesEnds(edit.new) + all.slice(end),
      text,
    ),
    applied: spans.map(({ edit }) => edit),
    skipped,
  };
}
