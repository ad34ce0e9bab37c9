import { join } from "node:path";
import { Cancellation } from "../../contract/cancellation.js";
import { declaresJail } from "../../contract/contract.js";
import { SkillcellError, systemCode } from "../../contract/errors.js";
import { setName } from "../../contract/installation.js";
import { realPath, statOf } from "../../disk/paths.js";
import { hashBorrowed } from "../../packages/snapshot.js";
import { changedError } from "../../packages/verified-file.js";
import type { Facilities, Preparation, Subject } from "../runner.js";
import type { Bundle } from "./bundler.js";
import type { BundleSources } from "./import-fence.js";

export type CachedBundle = Omit<Bundle, "map"> & { installed?: string; loadMap(): string | undefined };

/** The project's packages serve workspace skills alone, and only from the workspace's own `node_modules`. */
export function projectPackages({ skill }: Pick<Subject, "skill">, workspace: string): string | undefined {
  const folder = join(workspace, "node_modules");
  return skill.scope === "workspace" && statOf(folder)?.isDirectory() && realPath(folder) === folder
    ? folder
    : undefined;
}

function isCurrent(borrowed: Bundle["borrowed"]): boolean {
  try {
    return Object.entries(borrowed).every(([path, hash]) => hashBorrowed(path) === hash);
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
  const isProgram = action.body.kind === "process";
  const isJailed = declaresJail(action);
  const key = [snapshot.digest, entry, action.dependencies, installed, place, action.isolation, isProgram];
  const known = contentCache.get<Omit<Bundle, "map">>(["bundle", key]);
  if (known && isCurrent(known.borrowed))
    return { ...known, installed, loadMap: () => contentCache.get<string>(["map", key]) };

  const { bundle } = await import("./bundler.js");
  const sources = {
    folder: skill.path,
    files: snapshot.files,
    workspace,
    project,
    declared: Object.keys(action.dependencies),
    installed,
  };
  const make = (format: BundleSources["format"]) => bundle(entry, { ...sources, format }, cancellation);
  let made = await make(isJailed ? "esm" : "cell");
  const needsNode = isJailed ? undefined : made.needsNode;
  if (needsNode && action.isolation === "cell") {
    throw new SkillcellError(
      "incompatible",
      `\`${join(skill.path, entry)}\` ${needsNode}, so it cannot run in a cell.`,
      {
        hint: "Take `isolation: cell` out of the manifest. Or export `execute`, and use `context` in place of Node's modules.",
      },
    );
  }
  if (needsNode) made = await make("esm");
  // Only as CommonJS does a program find that it is `require.main`.
  if (made.isCommonJs && (isProgram || !made.hasExports)) made = await make("cjs");
  const { map, ...cached } = { ...made, needsNode };
  contentCache.set(["map", key], map);
  contentCache.set(["bundle", key], cached);
  return { ...cached, installed, loadMap: () => map };
}

/**
 * Returns undefined for code that does not bundle. The error is reported later, when the authorized skill is prepared.
 */
async function tryBundle(
  subject: Omit<Subject, "borrowed">,
  entry: string,
  facilities: Facilities,
): Promise<CachedBundle | undefined> {
  try {
    return await bundleOf(subject, entry, undefined, facilities, new Cancellation());
  } catch (error) {
    if (error instanceof SkillcellError) return undefined;
    throw error;
  }
}

export async function borrowedBy(
  subject: Omit<Subject, "borrowed">,
  entry: string,
  facilities: Facilities,
): Promise<Bundle["borrowed"]> {
  return (
    (projectPackages(subject, facilities.workspace) && (await tryBundle(subject, entry, facilities))?.borrowed) || {}
  );
}

/**
 * Installs an authorized skill's dependencies and returns its bundle. Throws if a project file changed after
 * verification.
 */
export async function preparedBundle(
  subject: Subject,
  entry: string,
  facilities: Facilities,
  { announce, cancellation }: Preparation,
): Promise<CachedBundle> {
  const { dependencies } = subject.action;
  let installed: string | undefined;
  if (Object.keys(dependencies).length > 0) {
    const { installDependencies } = await import("../../packages/dependencies/npm-dependencies.js");
    announce("Installing dependencies");
    const pins = subject.skill.installation?.dependencies?.[setName(dependencies)];
    installed = realPath(await installDependencies(dependencies, pins, facilities.home, cancellation.signal));
  }
  const bundle = await bundleOf(subject, entry, installed, facilities, cancellation);
  for (const [path, hash] of Object.entries(bundle.borrowed))
    if (subject.borrowed[path] !== hash) throw changedError(path);
  return bundle;
}
