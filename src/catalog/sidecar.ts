import { dirname, join } from "node:path";
import { type Action, EXEC_ACTION } from "../contract/contract.js";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import type { Findings } from "../contract/problem.js";
import type { Scope } from "../contract/scope.js";
import type { ContentCache } from "../disk/content-cache.js";
import { readBounded } from "../disk/files.js";
import type { Fingerprints } from "../disk/fingerprints.js";
import { realPath } from "../disk/paths.js";
import { hasOwnManifest } from "../manifest/script-skill.js";
import { type SkillFiles, takeFile } from "../manifest/skill-files.js";
import type { InstallLayout } from "../packages/locks/layout.js";
import type { SearchPaths } from "./roots.js";
import type { CatalogEntry } from "./scan.js";

/*
 * A sidecar is the contract that `adopt` writes for an installed skill. It lies outside the skill's folder, so the skill
 * keeps its digest and its updates. It adds actions, and changes nothing else of the skill.
 */

type Folders = Pick<SearchPaths, "workspace" | "home">;

/** The `system` scope has no sidecars, because everything that its skills run must be signed. */
export function sidecarPath({ workspace, home }: Folders, scope: Scope, name: string): string | undefined {
  const base = scope === "workspace" ? join(workspace, ".skillcell") : scope === "user" ? home : undefined;
  return base && join(base, "contracts", `${name}.yaml`);
}

/** Parses and checks a sidecar's text. */
export async function readSidecarText(path: string, text: string): Promise<Findings & { actions: Action[] }> {
  const { readContract } = await import("../manifest/read-contract.js");
  const manifest = { name: path, text };
  const { contract, errors, warnings } = readContract({ ...noFiles(), manifest });
  const refuse = (message: string, hint: string) => errors.push({ path, message, hint });
  if (contract?.main)
    refuse("An installed skill's contract holds only `actions`.", "Move what runs into an action of its own.");
  for (const { name, body } of contract?.actions ?? []) {
    if (name === EXEC_ACTION) refuse("The name `exec` is taken by `skillcell exec`.", "Give this action another name.");
    if (body.kind !== "process")
      refuse(`The action \`${name}\` has no \`command\`.`, "Any other kind of action needs a skill of its own.");
  }
  return { actions: contract?.actions ?? [], errors, warnings };
}

function noFiles(): SkillFiles {
  return { folder: "", ignored: [], companions: [], hashes: {}, errors: [] };
}

async function withSidecar(
  entry: CatalogEntry,
  folders: Folders,
  layouts: InstallLayout[],
  cache: ContentCache,
  fingerprints: Fingerprints,
): Promise<CatalogEntry> {
  const { installation, contract, sources } = entry;
  // A skill that is named by its path takes its caller's scope, so find the scope from where the skill is installed.
  const scope = installation && layouts.find(({ root }) => root === dirname(installation.installPath))?.scope;
  const path = scope && sidecarPath(folders, scope, installation.name);
  if (!path || !contract || entry.sidecar) return entry;
  if (!fingerprints.add(path)) return { ...entry, sidecar: { path } };
  if (hasOwnManifest({ contract, sources })) {
    const message = `This contract is ignored, since \`${entry.name}\` has a manifest of its own.`;
    return { ...entry, warnings: [...entry.warnings, { path, message, hint: "Delete it." }] };
  }
  // Error messages quote the file to any caller, so a link in a cloned project must not lead to a private file.
  if (scope === "workspace" && realPath(path) !== path) {
    const problem = { path, message: "A contract cannot be reached through a link.", hint: "Copy the file there." };
    return { ...entry, contract: undefined, errors: [problem] };
  }
  const files = noFiles();
  const text = takeFile(files, path, () => readBounded(path, MAX_MANIFEST_BYTES))?.text;
  if (text === undefined) return { ...entry, contract: undefined, errors: files.errors };
  const { actions, errors, warnings } = await cache.remember(["sidecar", path, text], () =>
    readSidecarText(path, text),
  );
  return {
    ...entry,
    contract: errors.length === 0 ? { ...contract, actions } : undefined,
    sidecar: { path, hash: files.hashes[path] },
    errors,
    warnings: [...entry.warnings, ...warnings],
  };
}

/** Adds the actions of its sidecar to each installed skill. */
export function withSidecars(
  entries: CatalogEntry[],
  folders: Folders,
  layouts: InstallLayout[],
  cache: ContentCache,
  fingerprints: Fingerprints,
): Promise<CatalogEntry[]> {
  return Promise.all(entries.map((entry) => withSidecar(entry, folders, layouts, cache, fingerprints)));
}
