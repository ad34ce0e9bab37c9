import { join } from "node:path";
import type { Cancellation } from "../../contract/cancellation.js";
import { systemCode } from "../../contract/errors.js";
import { realPath, statOf } from "../../disk/paths.js";
import { hashFile } from "../../packages/snapshot.js";
import type { Facilities, Subject } from "../runner.js";
import type { Bundle } from "./bundler.js";
import type { Sources } from "./import-fence.js";

export type CachedBundle = Omit<Bundle, "map"> & { loadMap(): string | undefined };

/** The project's packages serve workspace skills alone, and only from the workspace's own `node_modules`. */
export function projectPackages({ skill }: Pick<Subject, "skill">, workspace: string): string | undefined {
  const folder = join(workspace, "node_modules");
  return skill.scope === "workspace" && statOf(folder)?.isDirectory() && realPath(folder) === folder
    ? folder
    : undefined;
}

function isCurrent(borrowed: Bundle["borrowed"]): boolean {
  try {
    return Object.entries(borrowed).every(([path, hash]) => hashFile(path) === hash);
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return false;
  }
}

/** A skill's bundle, cached by the content that went into it. The source map is read only when a call fails. */
export async function bundleOf(
  subject: Omit<Subject, "borrowed">,
  entry: string,
  installed: string | undefined,
  { workspace, contentCache }: Facilities,
  cancellation: Cancellation,
): Promise<CachedBundle> {
  const { skill, action, snapshot } = subject;
  const project = projectPackages(subject, workspace);
  const place = skill.scope === "bundled" ? [] : [skill.path, workspace, project];
  const key = [snapshot.digest, entry, action.dependencies, installed, place];
  const known = contentCache.get<Omit<Bundle, "map">>(["bundle", key]);
  if (known && isCurrent(known.borrowed)) return { ...known, loadMap: () => contentCache.get<string>(["map", key]) };

  const declared = Object.keys(action.dependencies);
  const sources: Sources = { folder: skill.path, files: snapshot.files, workspace, project, declared, installed };
  const { map, ...made } = await (await import("./bundler.js")).bundle(entry, sources, cancellation);
  contentCache.set(["map", key], map);
  contentCache.set(["bundle", key], made);
  return { ...made, loadMap: () => map };
}
