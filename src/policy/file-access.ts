import { dirname, relative, resolve } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { isFilePermission, type Permission } from "../contract/permission.js";
import { shellWord } from "../contract/shell-word.js";
import { isInside } from "../disk/paths.js";
import { checkNotDenied, denial, type Grant, notGranted } from "./grant.js";
import { looksSecret, protectedName } from "./sensitive-paths.js";

/** A real path that passed the check for reading. */
export type ReadablePath = string & { readonly readable: unique symbol };
/** A real path that passed the check for writing. */
export type WritablePath = string & { readonly writable: unique symbol };

const MAX_PATH = 4096;

function absolute(grant: Grant, path: string): string {
  if (path.length <= MAX_PATH && !path.includes("\0")) return resolve(grant.cwd, path);
  throw new SkillcellError("invalid_input", `A path must have at most ${MAX_PATH} characters, and no zero byte.`);
}

function holds(folders: string[], path: string): boolean {
  const folded = path.toLowerCase();
  return folders.some((folder) => isInside(folder.toLowerCase(), folded));
}

/** A path as the user would write it in a permission. */
export function shownPath(grant: Pick<Grant, "workspace">, path: string): string {
  return isInside(grant.workspace, path) ? relative(grant.workspace, path) || "." : path;
}

/** The granted folders that hold a real path. There is at least one. */
function rootsOver(grant: Grant, kind: "fs-read" | "fs-write", real: string, attempt: string): string[] {
  const needed: Permission = { kind, target: real };
  if (holds(grant.sealed, real)) {
    throw denial(
      needed,
      attempt,
      "no permission reaches there",
      "Skillcell's home folder, `/proc`, `/sys` and `/dev` are always closed.",
    );
  }
  checkNotDenied(grant, needed, attempt);
  const granted = grant.permissions.filter((each) =>
    kind === "fs-read" ? isFilePermission(each) : each.kind === kind,
  );
  const roots = granted.flatMap(({ target = "" }) => (isInside(target, real) ? [target] : []));
  if (roots.length === 0) throw notGranted({ kind, target: shownPath(grant, real) }, attempt);
  return roots;
}

function describe(verb: string, path: string, named: string, real: string): string {
  return `${verb} \`${path}\`${named === real ? "" : `, which leads to \`${real}\``}`;
}

function checkReadable(grant: Grant, path: string, named: string, real: string): ReadablePath {
  const attempt = describe("read", path, named, real);
  const roots = rootsOver(grant, "fs-read", real, attempt);
  const isSecret = (root: string) => {
    const base = isInside(grant.workspace, root) ? grant.workspace : dirname(root);
    return root !== real && (looksSecret(relative(base, real)) || looksSecret(relative(base, named)));
  };
  if (!grant.masksSecrets || !roots.every(isSecret)) return real as ReadablePath;
  const target = shownPath(grant, real);
  const hint = `Approve the skill with \`skillcell approve\`, or run it with \`--allow ${shellWord(`fs-read:${target}`)}\`.`;
  throw denial({ kind: "fs-read", target }, attempt, "it may hold secrets, and the skill is not approved", hint);
}

/** Gives the real path that an absolute one leads to. */
export type Follow = (path: string) => string;

export function readable(grant: Grant, path: string, follow: Follow): ReadablePath {
  const named = absolute(grant, path);
  return checkReadable(grant, path, named, follow(named));
}

/** For a walk that has resolved its own links, and leaves out what it may not read. */
export function ifReadable(grant: Grant, real: string): ReadablePath | undefined {
  try {
    return checkReadable(grant, real, real, real);
  } catch (error) {
    if (error instanceof SkillcellError) return undefined;
    throw error;
  }
}

export function writable(grant: Grant, path: string, follow: Follow): WritablePath {
  const named = absolute(grant, path);
  const real = follow(named);
  const attempt = describe("write", path, named, real);
  rootsOver(grant, "fs-write", real, attempt);
  const name = protectedName(shownPath(grant, real)) ?? protectedName(shownPath(grant, named));
  if (name === undefined && !holds(grant.readOnly, real)) return real as WritablePath;
  const reason = name ? `\`${name}\` is protected` : "skills or settings are read from there";
  const hint =
    "No permission covers `.git`, a skills root, or the settings of Skillcell, an agent or an editor. Write elsewhere.";
  throw denial({ kind: "fs-write", target: shownPath(grant, real) }, attempt, reason, hint);
}
