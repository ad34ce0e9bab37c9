export const TIMEZONE_HINT = "Give an IANA name, such as `Europe/Berlin` or `UTC`.";

/** `Intl` accepts these abbreviations, but reads `CST` as Chicago, `BST` as Dhaka and `EST` as a zone with no summer time. */
const ABBREVIATION = /^(?!GMT|UCT|[CEMW]ET)[a-z]{2}T$/i;

export function timezoneProblem(timeZone: string): string | undefined {
  if (ABBREVIATION.test(timeZone)) return `\`${timeZone}\` is an abbreviation, and may not be the zone that you mean.`;
  try {
    new Intl.DateTimeFormat("en", { timeZone }).format();
    return undefined;
  } catch {
    return `\`${timeZone}\` is not a time zone.`;
  }
}
