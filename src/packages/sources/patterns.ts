import { isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import { matchesWildcard } from "../../contract/wildcard.js";
import { absolutePath, realPath, toPosix } from "../../disk/paths.js";
import { githubServer } from "./address.js";
import { isLocal } from "./kinds.js";
import type { Source } from "./source.js";

/*
 * Matches sources against a policy's patterns. Both become a list of segments: a host and its path, `npm:` or `pypi:` and a
 * package's name, or `file:` and a path. A pattern covers all that lies under it, and `*` stays within one segment.
 */

type Segments = string[];

const pathSegments = (path: string): Segments => ["file:", ...toPosix(realPath(path)).split("/").filter(Boolean)];

/** Returns `undefined` for an address that a server or a client could read as another place than it seems to name. */
function addressSegments(address: string): Segments | undefined {
  const [, scheme = "", host = "", path = ""] =
    /^([a-z+]+):\/\/(?:[\w.~%-]+@)?([\w.*:[\]-]+)(\/[^?#]*)?(?:\?.*)?$/i.exec(address) ??
    /^()(?:[\w.-]+@)?([\w.*-]+):(.*)$/.exec(address) ??
    [];
  const names = path
    .replace(/\.git\/*$/, "")
    .split("/")
    .filter(Boolean);
  if (!host || /\\|%(?:2[ef5]|5c)/i.test(path) || names.some((name) => /^\.\.?(?:;|$)/.test(name))) return undefined;
  // Anyone on the way can answer for `http:` or `git:`, so only a pattern with that scheme allows it.
  const origin = /^(?:https|ssh|)$/i.test(scheme) ? host.replace(/:(?:443|22)$/, "") : `${scheme}://${host}`;
  const isCaseless = /^git(?:hub|lab)\.com$/i.test(origin);
  return [origin.toLowerCase(), ...names.map((name) => (isCaseless ? name.toLowerCase() : name))];
}

function patternSegments(pattern: string): Segments | undefined {
  if (isAbsolute(pattern)) return pathSegments(pattern);
  if (/^file:\/\/\//i.test(pattern)) return pathSegments(fileURLToPath(pattern));
  if (/^(?:npm:|@)/.test(pattern)) return ["npm:", ...pattern.replace(/^npm:/, "").split("/").filter(Boolean)];
  if (pattern.startsWith("pypi:"))
    return [
      "pypi:",
      pattern
        .slice(5)
        .toLowerCase()
        .replace(/[-_.]+/g, "-"),
    ];
  if (/^(?:[a-z+]+:\/\/|[\w.-]+@)/i.test(pattern)) return addressSegments(pattern.replace(/^git\+/, ""));
  if (pattern.startsWith("gitlab:")) return addressSegments(pattern.replace("gitlab:", "https://gitlab.com/"));
  const isOwner = pattern.startsWith("github:") || !/^[^/]*[.:]/.test(pattern);
  return addressSegments(isOwner ? `${githubServer()}/${pattern.replace(/^github:/, "")}` : `https://${pattern}`);
}

/** The places that must each be allowed. A package's name means nothing in another registry, so a named one counts too. */
function placesOf(source: Source, base: string): (Segments | undefined)[] {
  const { type, location, registry, path = "" } = source;
  if (type === "npm") return [["npm:", ...location.split("/")], ...(registry ? [addressSegments(registry)] : [])];
  if (type === "pypi") return [["pypi:", location]];
  if (!isLocal(source)) return [addressSegments(location)];
  if (!/^file:/i.test(location))
    return [pathSegments(absolutePath(absolutePath(base, location), type === "folder" ? path : ""))];
  return [/^file:\/\/\/(?!.*%(?:2f|5c|[^0-9a-f]))/i.test(location) ? pathSegments(fileURLToPath(location)) : undefined];
}

function covers(pattern: Segments, place: Segments): boolean {
  const isSameScheme = pattern[0]?.includes("://") === place[0]?.includes("://");
  return isSameScheme && pattern.every((part, at) => at < place.length && matchesWildcard(part, place[at] as string));
}

/** `base` is where the source's relative path starts. A pattern's path must already be absolute. */
export function matchesSource(patterns: string[], source: Source, base: string): boolean {
  const known = patterns.map(patternSegments).filter((each) => each !== undefined);
  return placesOf(source, base).every((place) => place && known.some((pattern) => covers(pattern, place)));
}
