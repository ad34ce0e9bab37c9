import { readdir } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { isFilePermission } from "../contract/permission.js";
import { MB } from "../contract/units.js";
import { readBounded } from "../disk/files.js";
import { absolutePath, isInside, realPath, statOf } from "../disk/paths.js";
import type { Grant } from "../policy/grant.js";
import { holdsSecrets } from "../policy/secret-links.js";
import { looksSecret } from "../policy/sensitive-paths.js";
import type { CredentialRedactor } from "./credentials.js";

/*
 * Returns a redactor the content of the secret files that a call may read. A cell requests each file from the host, which
 * sees it then. The host cannot see what a jailed program reads, so it reads every secret file in the grant beforehand.
 */

const MAX_FILE_BYTES = 8 * MB;
/** These folders hold most of a project's files and none of the user's secrets, so the search skips them. */
const NOT_SEARCHED = /(?:^|\/)(?:node_modules|\.git\/objects|\.?venv|site-packages|__pycache__)$/;

function isSecret({ workspace }: Grant, path: string): boolean {
  return looksSecret(isInside(workspace, path) ? relative(workspace, path) : path) || holdsSecrets(workspace, path);
}

const opensAll = ({ permissions }: Grant): boolean => permissions.some(({ kind }) => kind === "secret-files");

const namedSecrets = new WeakMap<Grant, string[]>();

/** The secret files and folders that a permission names. */
function namedIn(grant: Grant): string[] {
  const named =
    namedSecrets.get(grant) ??
    grant.permissions
      .filter(isFilePermission)
      .flatMap(({ target }) => (target !== undefined && isSecret(grant, target) ? [target] : []));
  namedSecrets.set(grant, named);
  return named;
}

export const opensSecrets = (grant: Grant): boolean => opensAll(grant) || namedIn(grant).length > 0;

/** Whether a path that a cell asked for is a secret file, by its own name or by where a link leads. */
export function isSecretRead(grant: Grant, asked: string): boolean {
  const path = absolutePath(grant.cwd, asked);
  return isSecret(grant, path) || (opensSecrets(grant) && isSecret(grant, realPath(path)));
}

function learnFile(path: string, redactor: CredentialRedactor): void {
  const stats = statOf(path);
  if (!stats?.isFile()) return;
  if (stats.size > MAX_FILE_BYTES) redactor.isOverloaded = true;
  else {
    try {
      redactor.addFile(readBounded(path, MAX_FILE_BYTES));
    } catch {
      // The skill runs as the same user, so it cannot read this file either.
    }
  }
}

async function learnUnder(roots: string[], grant: Grant, redactor: CredentialRedactor): Promise<void> {
  const pending = new Set(roots);
  for (const path of pending) {
    if (grant.sealed.includes(path) || redactor.isOverloaded) continue;
    if (isSecret(grant, path)) learnFile(path, redactor);
    for (const item of await readdir(path, { withFileTypes: true }).catch(() => [])) {
      const child = join(path, item.name);
      if (item.isDirectory() && !NOT_SEARCHED.test(`${basename(path)}/${item.name}`)) pending.add(child);
      else if (!item.isDirectory() && isSecret(grant, child)) learnFile(child, redactor);
    }
  }
}

/** Returns a promise only if the grant may open a secret file, so that other calls need not wait. */
export function learnSecretFiles(grant: Grant, isJailed: boolean, redactor: () => CredentialRedactor) {
  const isUnseen = opensAll(grant) && (isJailed || grant.permissions.some(({ kind }) => kind === "exec"));
  const roots = isUnseen
    ? grant.permissions.filter(isFilePermission).map(({ target }) => target ?? grant.workspace)
    : namedIn(grant);
  return roots.length === 0 ? undefined : learnUnder(roots, grant, redactor());
}
