import { dirname, relative, resolve, sep } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { isFilePermission, type Permission } from "../contract/permission.js";
import { shellWord } from "../contract/shell-word.js";
import { isInside, statOf } from "../disk/paths.js";
import { checkNotDenied, denial, type Grant, isUpload, NotGranted, notGranted } from "./grant.js";
import { isSecretFile } from "./secret-files.js";
import { linkedSecretsAround } from "./secret-links.js";
import { looksSecret } from "./sensitive-paths.js";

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

/** A normalized path as the user would write it in a permission. */
export function shownPath({ workspace }: Pick<Grant, "workspace">, path: string): string {
  if (!isInside(workspace, path)) return path;
  return path.slice(workspace.length + (workspace.endsWith(sep) ? 0 : 1)) || ".";
}

/** Throws unless a permission covers the real path and nothing denies it. */
export function checkGranted(grant: Grant, kind: "fs-read" | "fs-write", real: string, attempt: string): void {
  const needed: Permission = { kind, target: real };
  if (holds(grant.sealed, real) && !isUpload(grant, real)) {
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
  if (!granted.some(({ target = "" }) => isInside(target, real)))
    throw notGranted({ kind, target: shownPath(grant, real) }, attempt);
}

function describe(verb: string, path: string, named: string, real: string): string {
  return `${verb} \`${path}\`${named === real ? "" : `, which leads to \`${real}\``}`;
}

/** The folder from which names count. Those of the folders above the workspace, or above a granted folder, do not. */
const baseOf = ({ workspace }: Grant, root: string): string => (isInside(workspace, root) ? workspace : dirname(root));

/** Whether `isSecret` holds under every permission that covers a path, and none of them names the path or a secret folder above it. */
function isClosed(grant: Grant, real: string, isSecret: (base: string, root: string) => boolean): boolean {
  const { permissions } = grant;
  if (isUpload(grant, real) || permissions.some(({ kind }) => kind === "secret-files")) return false;
  return permissions.filter(isFilePermission).every(({ target: root = "" }) => {
    if (!isInside(root, real)) return true;
    const base = baseOf(grant, root);
    return root !== real && isSecret(base, root) && !looksSecret(relative(base, root));
  });
}

/** Like `isMasked`, for a walk that meets every link itself, and so need not look for those that lead to a path. */
export function isMaskedAs(grant: Grant, real: string, named = real): boolean {
  return isClosed(grant, real, (base) => isSecretFile(base, real, named));
}

/**
 * Whether a path within the grant is closed because it looks like a secret, or a link with a secret's name leads to it. It opens
 * to `secret-files`, and to a permission that names it or a secret folder above it. `named` is the link by which it was reached.
 */
export function isMasked(grant: Grant, real: string, named = real): boolean {
  const isNamed = grant.permissions.some(
    ({ via }) => via && isInside(via, named) && looksSecret(shownPath(grant, via)),
  );
  return isClosed(
    grant,
    real,
    (base, root) =>
      isSecretFile(base, real, isNamed ? real : named) ||
      linkedSecretsAround(grant.workspace, root, real).some((secret) => !isInside(secret, root)),
  );
}

/** A permission to read a secret does not let a wider permission to write replace it. */
export function isUnwritableSecret(grant: Grant, real: string, named = real): boolean {
  const writing = { ...grant, permissions: grant.permissions.filter(({ kind }) => kind !== "fs-read") };
  return isMasked(writing, real, named) && statOf(real) !== undefined;
}

export function maskedError(grant: Grant, kind: "fs-read" | "fs-write", real: string, attempt: string): SkillcellError {
  const target = shownPath(grant, real);
  const hint = `Only a permission that names it opens it: \`--allow ${shellWord(`${kind}:${target}`)}\`.`;
  return new NotGranted({ kind, target }, attempt, "it may hold secrets", hint);
}

function checkReadable(grant: Grant, path: string, named: string, real: string): ReadablePath {
  const attempt = describe("read", path, named, real);
  checkGranted(grant, "fs-read", real, attempt);
  if (isMasked(grant, real, named)) throw maskedError(grant, "fs-read", real, attempt);
  return real as ReadablePath;
}

/** Returns the real path that an absolute one leads to. */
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

/** A protected path passes this check, and is held when the call commits. A secret file may be created, but not replaced. */
export function writable(grant: Grant, path: string, follow: Follow): WritablePath {
  const named = absolute(grant, path);
  const real = follow(named);
  const attempt = describe("write", path, named, real);
  checkGranted(grant, "fs-write", real, attempt);
  if (isUnwritableSecret(grant, real, named)) throw maskedError(grant, "fs-write", real, attempt);
  return real as WritablePath;
}
