import { lstatSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { listItems } from "../disk/any-name.js";
import { unlessSystemError } from "../disk/file-errors.js";
import { type Fingerprint, fingerprintOf, isSettled, sameFile } from "../disk/fingerprints.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import { isSecretFile } from "./secret-files.js";
import { MAY_BE_SENSITIVE } from "./sensitive-paths.js";

/*
 * A link with a secret's name makes its target a secret, whatever that is called. A jail's survey meets every link. A cell's
 * request cannot wait for such a walk, so it looks for links in the folders above its path, and near the top of the workspace.
 */

/** Where a monorepo keeps its projects, each of which may have an `.env`. */
const HOLDS_PROJECTS = /^(?:apps|packages|services)$/;
const MAX_TOP_FOLDERS = 64;
/** A large top is searched less often, so that the search stays a small share of the time. */
const FEW_FOLDERS = 16;
const REST_MS_FOR_EACH_FOLDER = 0.25;
const MAX_REMEMBERED = 20_000;

interface Listing {
  stats?: Fingerprint;
  links: string[];
  folders: string[];
}

const listings = new Map<string, Listing>();
const tops = new Map<string, { secrets: string[]; restUntil: number }>();
/** Answers that hold until the event loop next turns, so that the files of one glob share them. */
const current = new Map<string, string[]>();

function listingOf(folder: string): Listing {
  const [stats, known] = [statOf(folder), listings.get(folder)];
  if (!stats?.isDirectory()) return { links: [], folders: [] };
  if (known && sameFile(known.stats, stats)) return known;
  const listing: Listing = { stats: isSettled(stats) ? fingerprintOf(stats) : undefined, links: [], folders: [] };
  for (const item of unlessSystemError(() => listItems(folder)) ?? []) {
    const { name } = item;
    if (item.isSymbolicLink() && MAY_BE_SENSITIVE.test(name)) listing.links.push(join(folder, name));
    else if (
      item.isDirectory() &&
      listing.folders.length < MAX_TOP_FOLDERS &&
      name !== "node_modules" &&
      name !== ".git"
    )
      listing.folders.push(name);
  }
  if (listings.size >= MAX_REMEMBERED) listings.clear();
  listings.set(folder, listing);
  return listing;
}

/** Where a link leads, if only the name of the link marks that as a secret. */
export function secretBehind(workspace: string, link: string): string | undefined {
  if (!statOf(link, lstatSync)?.isSymbolicLink()) return undefined;
  const target = realPath(link);
  const base = isInside(workspace, link) ? workspace : dirname(dirname(link));
  if (!statOf(target) || isInside(target, link) || isInside(target, workspace)) return undefined;
  return isSecretFile(base, target, link) && !isSecretFile(dirname(target), target) ? target : undefined;
}

const secretsBehind = (workspace: string, links: string[]): string[] =>
  links.flatMap((link) => secretBehind(workspace, link) ?? []);

/** The links that may be secret, in the workspace's folders above a path. */
export function linksAbove(workspace: string, path: string): string[] {
  if (path === workspace || !isInside(workspace, path)) return [];
  return [...listingOf(dirname(path)).links, ...linksAbove(workspace, dirname(path))];
}

function searchTop(workspace: string): { links: string[]; folders: Set<string> } {
  const folders = new Set([workspace]);
  const links: string[] = [];
  for (const folder of folders) {
    const listing = listingOf(folder);
    links.push(...listing.links);
    const isEntered = folder === workspace || HOLDS_PROJECTS.test(basename(folder));
    for (const name of isEntered ? listing.folders.slice(0, MAX_TOP_FOLDERS - folders.size) : [])
      folders.add(join(folder, name));
  }
  return { links, folders };
}

/**
 * Returns a function that gives the other paths of a file, through links that may be secret. The file need not exist, and nor
 * need the links in `more`.
 */
export function aliasFinder(workspace: string, more: { link: string; target: string }[]): (path: string) => string[] {
  const atTop = searchTop(workspace).links;
  const known = new Map<string, { link: string; target: string }[]>();
  return (path) => {
    const links =
      known.get(dirname(path)) ??
      [...new Set([...atTop, ...linksAbove(workspace, path)])]
        .map((link) => ({ link, target: realPath(link) }))
        .concat(more)
        .filter(({ link, target }) => !isInside(target, link));
    known.set(dirname(path), links);
    return links.flatMap(({ link, target }) => (isInside(target, path) ? link + path.slice(target.length) : []));
  };
}

function secretsAtTop(workspace: string): string[] {
  const known = tops.get(workspace);
  if (known && performance.now() < known.restUntil) return known.secrets;
  const { links, folders } = searchTop(workspace);
  const restMs = folders.size > FEW_FOLDERS ? folders.size * REST_MS_FOR_EACH_FOLDER : 0;
  const secrets = secretsBehind(workspace, links);
  if (tops.size >= MAX_REMEMBERED) tops.clear();
  tops.set(workspace, { secrets, restUntil: performance.now() + restMs });
  return secrets;
}

function secretsFrom(workspace: string, top: string, folder: string): string[] {
  const key = `${workspace}\0${top}\0${folder}`;
  let secrets = current.get(key);
  if (secrets) return secrets;
  const isTop = folder === top || folder === dirname(folder);
  const others = isTop ? secretsAtTop(workspace) : secretsFrom(workspace, top, dirname(folder));
  secrets = [...others, ...secretsBehind(workspace, listingOf(folder).links)];
  if (current.size === 0) queueMicrotask(() => current.clear());
  current.set(key, secrets);
  return secrets;
}

/** The targets of secret links that are a real path, or hold it. `root` is the granted folder that the path lies in. */
export function linkedSecretsAround(workspace: string, root: string, real: string): string[] {
  const top = isInside(workspace, root) ? workspace : root;
  return secretsFrom(workspace, top, dirname(real)).filter((secret) => isInside(secret, real));
}

/** Whether a real path is secret for any reason: its name, its content, or a link that leads to it. */
export function holdsSecrets(workspace: string, real: string): boolean {
  if (real === workspace) return false;
  const isOwn = isInside(workspace, real);
  if (isSecretFile(isOwn ? workspace : dirname(dirname(real)), real)) return true;
  return linkedSecretsAround(workspace, isOwn ? workspace : dirname(real), real).length > 0;
}
