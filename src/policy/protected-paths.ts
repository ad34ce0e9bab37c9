import { type Dirent, lstatSync, readdirSync, readFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { systemCode } from "../contract/errors.js";
import { trustedPath } from "../disk/find-program.js";
import { absolutePath, isInside, realPath, statOf } from "../disk/paths.js";
import { shownPath } from "./file-access.js";
import { type Grant, isUpload, targetsOf } from "./grant.js";
import { secretBehind } from "./secret-links.js";
import { MAY_BE_SENSITIVE, protectedName } from "./sensitive-paths.js";

/** Deep enough for `.claude/skills/<link>` and `.github/hooks/<link>`. */
const LINK_DEPTH = 2;

function itemsOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return [];
  }
}

/** Where the links at the top of a protected folder lead, such as a skill that is kept elsewhere in the project. */
function linkTargets(folder: string, depth: number): string[] {
  return itemsOf(folder).flatMap((item) => {
    if (item.isSymbolicLink()) return [realPath(join(folder, item.name))];
    return item.isDirectory() && depth > 1 && item.name !== "worktrees"
      ? linkTargets(join(folder, item.name), item.name === "skills" ? 1 : depth - 1)
      : [];
  });
}

function gitHooks(workspace: string): string[] {
  const config = join(workspace, ".git", "config");
  const text = statOf(config)?.isFile() ? readFileSync(config, "utf8") : "";
  const named = /^\s*hooksPath\s*=\s*"?([^"\n]*?)"?\s*$/im.exec(text)?.[1];
  const folder = realPath(absolutePath(workspace, named ?? ".git/hooks"));
  return [folder, ...linkTargets(folder, 1)];
}

/** What committing, branching and merging write. Git runs nothing from these, and takes no setting from them. */
const REPOSITORY_DATA =
  /^(?:(?:objects|refs|logs|reftable)(?:\/.*)?|(?:index|packed-refs|(?:[A-Z_]+_)?HEAD|COMMIT_EDITMSG|MERGE_M(?:SG|ODE)|AUTO_MERGE)(?:\.lock|\.new)?)?$/s;

/** An `alternates` file in this folder names other repositories, whose objects git then reads and whose settings it obeys. */
const objectSettings = (repository: string): string => join(repository, "objects", "info");

/** The `.git` folders that a permission to write names. Only a folder that exists can be made read-only in a jail. */
export function namedRepositories(grant: Grant): string[] {
  return targetsOf(grant, "fs-write").filter(
    (path) => basename(path) === ".git" && statOf(objectSettings(path), lstatSync)?.isDirectory(),
  );
}

/** The paths that no change may reach without a person, because something outside the sandbox would run or obey it. */
export class ProtectedPaths {
  /** Real paths that are protected for their role, whatever their names. Each includes everything under it. */
  readonly places: string[];
  /** The `.git` folders whose data is not protected. Their hooks, their settings and anything unknown still are. */
  readonly repositories: string[];
  readonly #workspace: string;
  readonly #folded: string[];
  readonly #uploads: string | undefined;

  constructor(
    { workspace, readOnly, uploads }: Pick<Grant, "workspace" | "readOnly" | "uploads">,
    repositories: string[] = [],
  ) {
    const named = itemsOf(workspace)
      .filter(({ name }) => name !== ".git" && MAY_BE_SENSITIVE.test(name) && protectedName(name, true))
      .flatMap(({ name }) => {
        const path = join(workspace, name);
        if (protectedName(name)) return [realPath(path)];
        const inner = itemsOf(path).filter((item) => protectedName(`${name}/${item.name}`));
        return inner.map((item) => realPath(join(path, item.name)));
      });
    const roots = readOnly.filter((path) => isInside(workspace, path) && basename(path) !== ".git");
    const linked = [
      ...named.flatMap((path) => linkTargets(path, LINK_DEPTH)),
      ...roots.flatMap((path) => linkTargets(path, 1)),
    ];
    // A program planted on the PATH would replace the user's own tools, the sandbox among them.
    const places = [...named, ...linked, ...gitHooks(workspace), ...trustedPath().map((folder) => realPath(folder))];
    const all = new Set([
      ...readOnly,
      ...repositories.map(objectSettings),
      ...places.filter((place) => !isInside(place, workspace)),
    ]);
    this.places = [...all].filter((place) => !repositories.includes(place));
    this.repositories = repositories;
    this.#workspace = workspace;
    this.#uploads = uploads;
    this.#folded = this.places.map((place) => place.toLowerCase());
  }

  /** With `isLink`, the path is to be a symbolic link, which would also redirect everything under it. */
  has(path: string, isLink = false): boolean {
    // The home folder has a protected name, but nothing runs what lies among a call's uploads.
    if (isUpload({ uploads: this.#uploads }, path)) return false;
    const folded = path.toLowerCase();
    if (this.#folded.some((place) => isInside(place, folded) || (isLink && isInside(folded, place)))) return true;
    if (!isLink && this.#isRepositoryData(path)) return false;
    if (protectedName(shownPath({ workspace: this.#workspace }, path), isLink) !== undefined) return true;
    // Without its link, such a secret would be an ordinary file in the next call.
    return MAY_BE_SENSITIVE.test(basename(path)) && secretBehind(this.#workspace, path) !== undefined;
  }

  #isRepositoryData(path: string): boolean {
    const repository = this.repositories.find((each) => isInside(each, path));
    const inner = repository && relative(repository, path);
    return inner !== undefined && REPOSITORY_DATA.test(inner) && protectedName(inner) === undefined;
  }

  /**
   * Also protects any new `HEAD` file. Git treats a folder with `HEAD`, `objects` and `refs` as a repository, and obeys
   * its settings.
   */
  hasNew(path: string, kind: "file" | "folder" | "link" | "special"): boolean {
    const isHead = kind !== "folder" && basename(path) === "HEAD" && !this.#isRepositoryData(path);
    return isHead || this.has(path, kind === "link");
  }
}
