import { dirname, sep } from "node:path";
import type { Cancellation } from "../../../contract/cancellation.js";
import { SkillcellError, systemCode } from "../../../contract/errors.js";
import { isFilePermission } from "../../../contract/permission.js";
import { readlinkSync } from "../../../disk/any-name.js";
import type { ContentCache } from "../../../disk/content-cache.js";
import { unlessSystemError } from "../../../disk/file-errors.js";
import { Fingerprints } from "../../../disk/fingerprints.js";
import { isInside, realPath, statOf } from "../../../disk/paths.js";
import { TimeSlices } from "../../../disk/time-slices.js";
import { forbids } from "../../../policy/coverage.js";
import { isMaskedAs, shownPath } from "../../../policy/file-access.js";
import { type Grant, isUpload } from "../../../policy/grant.js";
import { ProtectedPaths } from "../../../policy/protected-paths.js";
import { linksAbove, secretBehind } from "../../../policy/secret-links.js";
import { MAY_BE_SENSITIVE, protectedName, SECRETS_FOLDER, suspectKind } from "../../../policy/sensitive-paths.js";
import { isGenerated, isPackage } from "./generated-folders.js";
import { type ListedFolder, type ListedItem, Listings } from "./listings.js";

const MAX_ITEMS = 2_000_000;

/** What a walk of the granted folders found, just before a jail starts. */
export interface Survey {
  /** Each folder that was listed, and when. Later changes are detected against this. */
  folders: Map<string, ListedFolder>;
  /** Secrets, sockets and pipes, which lead to programs outside, and folders that could not be listed. */
  hidden: { path: string; isFolder: boolean }[];
  /** The topmost protected files and folders that exist. */
  protectedPaths: string[];
  /** Protected names that are links, with their text. A mount cannot cover a link. */
  protectedLinks: Map<string, string>;
  guarded: ProtectedPaths;
  fingerprints: Fingerprints;
}

/** Hides the target of a link with a secret's name, such as an `.env` that leads to `env/development`. */
function hideTarget(survey: Survey, grant: Grant, link: string, target: string): void {
  const isGranted = grant.permissions.filter(isFilePermission).some(({ target: root = "" }) => isInside(root, target));
  if (isGranted && isMaskedAs(grant, target, link))
    survey.hidden.push({ path: target, isFolder: statOf(target)?.isDirectory() === true });
}

/** A path may have been found twice, or before a link hid its folder. */
function topmost(hidden: Survey["hidden"]): Survey["hidden"] {
  const folders = hidden.filter(({ isFolder }) => isFolder);
  const distinct = [...new Map(hidden.map((each) => [each.path, each])).values()];
  return distinct.filter(({ path }) => !folders.some((folder) => isInside(folder.path, dirname(path))));
}

function noteSensitive(survey: Survey, grant: Grant, path: string, item: ListedItem): "hidden" | undefined {
  const { guarded } = survey;
  const isTopmost = () => !guarded.has(dirname(path));
  // A warm jail must end once such a file gains a credential, which an edit in place does not show in its folder.
  if (item.kind !== "folder" && suspectKind(path)) survey.fingerprints.add(path);
  if (item.kind === "link") {
    const secret = secretBehind(grant.workspace, path);
    if (secret) hideTarget(survey, grant, path, secret);
    if (!guarded.has(path, true) || !isTopmost()) return undefined;
    survey.protectedLinks.set(path, readlinkSync(path));
    const isOnlySecret = secret && !protectedName(shownPath(grant, path));
    if (!isOnlySecret && guarded.has(path)) survey.protectedPaths.push(realPath(path));
  } else if (item.isSocketOrPipe || isMaskedAs(grant, path)) {
    survey.hidden.push({ path, isFolder: item.kind === "folder" });
    return "hidden";
  } else if (guarded.has(path) && (item.name === ".git" || isTopmost())) survey.protectedPaths.push(path);
  return undefined;
}

/** Walks the granted folders, and `extra` ones. `ownFolder` is the skill's, whose files are its own to read. */
export async function surveyGrant(
  grant: Grant,
  extra: string[],
  ownFolder: string,
  cancellation: Cancellation,
  { guarded = new ProtectedPaths(grant), cache }: { guarded?: ProtectedPaths; cache?: ContentCache } = {},
): Promise<Survey> {
  const roots = [...grant.permissions.filter(isFilePermission).map(({ target = "" }) => target), ...extra];
  const survey: Survey = {
    folders: new Map(),
    hidden: [],
    protectedPaths: [],
    protectedLinks: new Map(),
    guarded,
    fingerprints: new Fingerprints(),
  };
  const isClosed = (target: string) =>
    (grant.sealed.some((folder) => isInside(folder, target)) && !isUpload(grant, target)) ||
    grant.denials.some((denial) => forbids(denial, { kind: "fs-read", target })) ||
    (target === ownFolder && !isInside(ownFolder, grant.workspace));
  // The skill's folder is shown without a permission, and a workspace within it must still be masked.
  const masking = {
    ...grant,
    permissions: [...grant.permissions, ...extra.map((target) => ({ kind: "fs-read" as const, target }))],
  };
  const pending = new Set(roots.filter((root) => root !== sep && !isClosed(root)));
  const generated = new Set<string>();
  const slices = new TimeSlices();
  const listings = new Listings(grant.workspace, cache);
  let count = 0;
  for (const folder of pending) {
    if (slices.isDue) await slices.pause();
    cancellation.throwIfCancelled();
    try {
      const stats = survey.fingerprints.add(folder);
      if (!stats?.isDirectory()) continue;
      const listed = listings.of(folder, stats);
      survey.folders.set(folder, listed);
      count += listed.count;
      const isAllSuspect = guarded.repositories.includes(folder) || SECRETS_FOLDER.test(folder);
      for (const item of isAllSuspect ? listed.items() : listed.notableItems()) {
        const { name } = item;
        const isSuspect = isAllSuspect || MAY_BE_SENSITIVE.test(name) || item.isSocketOrPipe;
        const path = folder + sep + name;
        if ((isSuspect && noteSensitive(survey, masking, path, item)) || item.kind !== "folder") continue;
        if (!isClosed(path)) (isGenerated(path, name) ? generated : pending).add(path);
      }
    } catch (error) {
      if (systemCode(error) === undefined) throw error;
      if (statOf(folder)) survey.hidden.push({ path: folder, isFolder: true });
    }
    if (count > MAX_ITEMS) throw tooMany(`more than ${MAX_ITEMS} files to search for secrets`, folder);
  }
  for (const folder of generated) {
    if (slices.isDue) await slices.pause();
    cancellation.throwIfCancelled();
    const stats = survey.fingerprints.add(folder);
    const listed = stats && unlessSystemError(() => listings.of(folder, stats));
    const holdsPackages = folder.endsWith("node_modules");
    for (const item of listed?.notableItems() ?? []) {
      const isSuspect = MAY_BE_SENSITIVE.test(item.name) && item.kind !== "link";
      const mayHoldMore = holdsPackages && item.kind === "folder";
      if (!isSuspect && !mayHoldMore) continue;
      const path = folder + sep + item.name;
      if (mayHoldMore && isPackage(path, item.name)) continue;
      if (isSuspect && isMaskedAs(masking, path)) survey.hidden.push({ path, isFolder: item.kind === "folder" });
      else if (mayHoldMore && !isClosed(path)) generated.add(path);
    }
  }
  // A link above a granted folder may lead into it.
  for (const link of roots.flatMap((root) => linksAbove(grant.workspace, root))) {
    const secret = secretBehind(grant.workspace, link);
    if (secret) hideTarget(survey, masking, link, secret);
  }
  survey.hidden = topmost(survey.hidden);
  listings.save(roots);
  return survey;
}

export function tooMany(what: string, example: string): SkillcellError {
  return new SkillcellError("sandbox_unavailable", `A jail cannot be given folders that hold ${what}.`, {
    hint: `Grant a narrower folder, or close a large one with \`--deny fs-read:<folder>\`. The limit was passed in \`${dirname(example)}\`.`,
  });
}
