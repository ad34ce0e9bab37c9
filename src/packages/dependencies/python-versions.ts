/* Compares plain release numbers as in https://peps.python.org/pep-0440/. Every other kind of version is left to pip. */

const RELEASE = /^\d+(?:\.\d+)*$/;

export function compareReleases(a: string, b: string): number {
  const [one, other] = [a.split(".").map(Number), b.split(".").map(Number)];
  for (let at = 0; at < Math.max(one.length, other.length); at++) {
    const difference = (one[at] ?? 0) - (other[at] ?? 0);
    if (difference !== 0) return difference;
  }
  return 0;
}

function hasPrefix(version: string, prefix: string[]): boolean {
  return compareReleases(version.split(".").slice(0, prefix.length).join("."), prefix.join(".")) === 0;
}

function meets(version: string, clause: string): boolean {
  const [, operator, bound = "", wildcard] = /^([<>=!~]+)(\d+(?:\.\d+)*)(\.\*)?$/.exec(clause) ?? [];
  const order = compareReleases(version, bound);
  const isEqual = wildcard ? hasPrefix(version, bound.split(".")) : order === 0;
  const answers: Record<string, boolean> = {
    "==": isEqual,
    "===": version === bound,
    "!=": !isEqual,
    "<": order < 0,
    "<=": order <= 0,
    ">": order > 0,
    ">=": order >= 0,
    "~=": order >= 0 && hasPrefix(version, bound.split(".").slice(0, -1)),
  };
  return answers[operator ?? ""] ?? false;
}

/** True only where the version is sure to lie in the range, such as `>=1.2,<2`. An empty range holds every version. */
export function isInRange(version: string, range: string): boolean {
  const clauses = range
    .replace(/[\s()]/g, "")
    .split(",")
    .filter(Boolean);
  return clauses.every((clause) => RELEASE.test(version) && meets(version, clause));
}

/** An interpreter's version has no pre-release part, so a bound such as `3.13.0rc1` counts as `3.13.0`. */
export function isPythonInRange(version: string, range = ""): boolean {
  return isInRange(version, range.replace(/(?<=\d)\.?(?:a|b|rc|dev|post)\d*/g, ""));
}
