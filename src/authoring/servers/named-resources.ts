import { lstatSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, posix, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { formatOrigin, parseOrigin } from "../../contract/origin.js";
import { isInside, realPath, statOf, toPosix } from "../../disk/paths.js";
import { hideByPattern } from "../../history/credential-patterns.js";
import { looksSecret } from "../../policy/sensitive-paths.js";
import type { Client } from "./clients.js";
import { logSuffixes } from "./database-files.js";
import { hasExpansion } from "./moved-values.js";

/* Finds the files and origins that an entry's arguments and variables name, and writes them as permissions. */

/** Where an entry's relative paths start. */
export interface Place {
  client: Client;
  /** Set if the skill is installed in this workspace. Paths in it are then written as relative ones. */
  workspace?: string;
  /** The project that the entry belongs to. Without one, the entry serves whichever project the agent is in. */
  project?: string;
  /** The entry's own working folder, as `locate` returns it. */
  cwd?: string;
}

const PATH_NAME = /(?:^|[-_])(?:path|file|dir|directory|directories|folder|root|repo|repository|db|database|vault)s?$/i;
const INPUT_NAME = /config|cert|key|credential|secret|token|executable|script|import|require|PYTHONPATH|NODE_PATH/i;
export const SCRIPT = /\.(?:[cm]?[jt]s|py|rb|sh|pl|php|jar|dll)$/;
const PROJECT_VARIABLE = /^\$\{(?:workspaceFolder|workspaceRoot|CLAUDE_PROJECT_DIR|PWD)(?::-\.)?\}|^\$PWD\b/;
const HOME_VARIABLE = /^(?:\$\{(?:userHome|(?:env:)?(?:HOME|USERPROFILE))\}|\{env:HOME\}|\$HOME\b)/;
/** The URL of a database that is a file, with what follows its `//`. One with a login, or for a libSQL host, names no plain file. */
const DATABASE_URL =
  /^(?!\w+\+libsql:\/\/[^/])(?:sqlite3?|duckdb)(?:\+\w+)?:(?:\/\/|(?!\/\/))(?![^/]*(?::.*)?@)([^?;]*)/;
export const DATABASE_PORTS: Record<string, number> = {
  ...{ postgres: 5432, postgresql: 5432, mysql: 3306, mariadb: 3306, mssql: 1433, sqlserver: 1433, mongodb: 27017 },
  ...{ redis: 6379, rediss: 6379, amqp: 5672, amqps: 5671, nats: 4222, bolt: 7687, neo4j: 7687 },
};

/** Claude Desktop has no projects, and starts its servers in a folder such as `/`. A relative path opens nothing there. */
export const hasProjects = ({ client }: Place): boolean => client.projectFiles.length > 0;

/**
 * SQLAlchemy reads `sqlite:///a/b.db` as a relative path, and DBHub as an absolute one. The reading whose file exists is
 * taken, or else the one whose folder does.
 */
function locateDatabase(written: string, place: Place): string | undefined {
  if (/^\/?(?::memory:|md:|file:)/.test(written)) return undefined;
  const usual = locate(written.replace(/^\//, ""), place);
  const absolute = /^\/(?![/~${]|\.\.?\/|[A-Za-z]:)/.test(written) ? locate(written, place) : undefined;
  const readings = [usual, absolute].filter((path): path is string => path !== undefined && isAbsolute(path));
  const hasFolder = (path: string) => dirname(path) !== dirname(dirname(path)) && statOf(dirname(path));
  return readings.find((path) => statOf(path)) ?? readings.find(hasFolder) ?? usual;
}

/**
 * The path that a value would name: an absolute one, or one relative to whichever project the agent is in. Returns
 * `undefined` where only the agent knows the value.
 */
export function locate(value: string, place: Place): string | undefined {
  const database = DATABASE_URL.exec(value)?.[1];
  if (database !== undefined) return locateDatabase(database, place);
  const { client, project = ".", cwd = project } = place;
  const known = client.expansion ? value.replace(HOME_VARIABLE, "~").replace(PROJECT_VARIABLE, () => project) : value;
  const isUrl = /^file:\/\/\/[^%]*(?:%20[^%]*)*$/.test(known);
  const path = isUrl ? fileURLToPath(known) : known.replace(/^~(?=[\\/]|$)/, homedir);
  if (path.trim() === "" || hasExpansion(client, path) || /[*\p{Cc}]|:\/\/|^-/u.test(path)) return undefined;
  if (isAbsolute(path)) return resolve(path);
  const joined = join(PROJECT_VARIABLE.test(value) ? "." : cwd, path);
  return isAbsolute(joined)
    ? resolve(joined)
    : hasProjects(place)
      ? toPosix(joined).replace(/(?<=.)\/$/, "")
      : undefined;
}

/** A path as a manifest has it. It names no folder of this machine where it lies in the workspace or the home directory. */
export function portable(path: string, { workspace }: Place): string {
  if (!isAbsolute(path)) return path;
  const within = (folder: string) => [path, realPath(path)].find((each) => isInside(folder, each));
  const inWorkspace = workspace && within(workspace);
  if (inWorkspace) return toPosix(relative(workspace, inWorkspace)).replace(/^~/, "./~") || ".";
  return isInside(homedir(), path) ? posix.join("~", toPosix(relative(homedir(), path))) : path;
}

/**
 * A value that names `path`, as a manifest has it. An absolute path into the workspace follows the workspace, as its
 * permission does. It stays absolute, because a server may refuse a relative path or have another working folder.
 */
export function portableValue(value: string, path: string, place: Place): string {
  const inner = portable(path, place);
  if (!isAbsolute(path) || isAbsolute(inner) || inner.startsWith("~") || hasExpansion(place.client, value))
    return value;
  const [, start = "", written = "", end = ""] =
    /^((?:\w[\w+]+:(?:\/\/(?:\/(?=[/~]))?)?)?)(.*?)(\/?(?:\?.*)?)$/s.exec(value) ?? [];
  if (resolve("/", written.replace(/^~(?=\/|$)/, homedir)) !== path || !/^[/~]/.test(written)) return value;
  return `${start}{{ workspace }}${inner === "." ? "" : `/${inner}`}${end}`;
}

/** The path that a value names, if it is one. `name` is its flag or variable, and `isPath` says that it is sure to be one. */
export function pathIn(value: string, name: string, place: Place, isPath = false): string | undefined {
  const path = locate(value, place);
  if (path === undefined || isPath) return path;
  // A password may start with `$` too, and must not reach a manifest as the name of a file.
  const isExpanded = hasExpansion(place.client, value);
  const isSpelled =
    isExpanded || DATABASE_URL.test(value) || /^(?:\.\.?|~)(?:[\\/]|$)|^(?:[\\/]|[A-Za-z]:[\\/]|file:)/.test(value);
  const isFileName = /^[^\s@:=]*\.[a-z]\w{0,7}$/i.test(value);
  if (!isAbsolute(path))
    return isSpelled || (isFileName && (PATH_NAME.test(name) || SCRIPT.test(value))) ? path : undefined;
  // A bare word such as `mcp` may be a subcommand, and `/` or `/api` may be a part of a URL.
  if (dirname(path) === path) return PATH_NAME.test(name) && !/base|url|prefix/i.test(name) ? path : undefined;
  if (statOf(path)) return isSpelled || /[./]/.test(value) || PATH_NAME.test(name) ? path : undefined;
  const parents = [dirname(path), dirname(dirname(path))].filter((folder) => dirname(folder) !== folder);
  return (isSpelled || (isFileName && PATH_NAME.test(name))) && parents.some((folder) => statOf(folder))
    ? path
    : undefined;
}

/** Code needs the packages and modules beside it, so its whole project is made readable, but never the home directory. */
export function projectOf(file: string): string {
  if (!isAbsolute(file)) return ".";
  const [installation] = /^.*?\/node_modules(?=\/)/.exec(file) ?? [];
  if (installation) return installation;
  const isOpen = (folder: string) => !isInside(realPath(folder), realPath(homedir())) && dirname(folder) !== folder;
  for (let folder = dirname(file); isOpen(folder); folder = dirname(folder))
    if (["package.json", "pyproject.toml"].some((name) => statOf(join(folder, name)))) return folder;
  return file.endsWith(".py") && isOpen(dirname(file)) ? dirname(file) : file;
}

/** A server may change the data that it is given, but not its code, its settings or its keys. */
export function pathPermissions(
  { path, value, name }: { path: string; value: string; name: string },
  place: Place,
  isReadOnly: boolean,
): string[] {
  const isFile = !isAbsolute(path) || !statOf(path)?.isDirectory();
  if (isFile && SCRIPT.test(path)) return [`fs-read:${portable(projectOf(path), place)}`];
  const isInput = isReadOnly || INPUT_NAME.test(name) || looksSecret(toPosix(path).split("/").slice(-2).join("/"));
  // A log lies beside the database itself, and not beside a link to it.
  const real = isAbsolute(path) && statOf(path, lstatSync)?.isSymbolicLink() ? realPath(path) : path;
  const logs = logSuffixes(path, value, isInput).map((suffix) => real + suffix);
  return [path, ...logs].map((each) => `fs-${isInput ? "read" : "write"}:${portable(each, place)}`);
}

/** A permission for the origin of each URL in a value. A login may come from a variable, but the host must be written out. */
export function originsIn(value: string, { expansion }: Client): string[] {
  // A password with a `/` would otherwise be read as a port.
  const text = hideByPattern(expansion ? value.replace(expansion, "$") : value, () => undefined);
  const urls = text.matchAll(
    /\b([a-z][a-z\d]*)(\+\w+)?:\/\/(?:[^\s/]*@)?([\w.-]+|\[[\da-f:]+\])(?::(\d+))?(?=[/?#\s,;"']|$)/gi,
  );
  return [...urls].flatMap(([, written = "", variant, host, port]) => {
    const scheme = written.toLowerCase().replace(/^ws(s?)$/, "http$1");
    const usual = Object.hasOwn(DATABASE_PORTS, scheme) ? DATABASE_PORTS[scheme] : undefined;
    // The hosts behind `+srv` are known only from a DNS query.
    if (variant === "+srv") return [];
    const origin = /^https?$/.test(scheme)
      ? parseOrigin(`${scheme}://${host}${port ? `:${port}` : ""}`)
      : parseOrigin(`tcp://${host}:${port ?? usual}`);
    return origin ? `network:${formatOrigin(origin)}` : [];
  });
}
