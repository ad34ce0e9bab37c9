import { basename, dirname, join } from "node:path";
import { SkillcellError } from "../../../../contract/errors.js";
import { listNames } from "../../../../disk/any-name.js";
import { hasFileName, isInside, realPath, statOf } from "../../../../disk/paths.js";
import { PROTECTED_NAMES, PROTECTED_PATTERNS } from "../../../../policy/sensitive-paths.js";
import { holdsNoCredentials } from "../../files/git-views.js";
import { byDepth, type JailSpec, type Mount } from "../backend.js";

/*
 * Turns a jail's mounts into the file rules of a Seatbelt profile. Three facts about Seatbelt shape them:
 *
 * - The last rule that matches decides, so rules go from the shallowest path to the deepest, as mounts do.
 * - A rule for one operation, such as `file-write-unlink`, outranks any for `file-write*`, wherever it stands.
 * - Rules match a file's real path. A link on the way to it, such as `/var`, needs only `file-read-metadata`.
 */

const DEVICES = {
  read: ["/dev/random", "/dev/urandom", "/dev/autofs_nowait"],
  write: ["/dev/null", "/dev/zero", "/dev/dtracehelper", "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr"],
};
/** Packages often ship an editor's settings, which nothing loads from there. */
const PACKAGES = "/(node_modules|site-packages)/";
/** What programs add to a file's name while they save it. */
const SAVING = "((\\.[^/]+)?\\.(tmp|temp)|\\.[0-9]+|\\.lock|-journal)";

function quoted(text: string): string {
  if (!/\p{Cc}/u.test(text)) return JSON.stringify(text);
  throw new SkillcellError(
    "sandbox_unavailable",
    `Seatbelt cannot name ${JSON.stringify(text)}, which holds a control character.`,
    {
      hint: "Rename it, or grant a narrower folder.",
    },
  );
}

const escaped = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
const inAnyCase = (pattern: string): string =>
  pattern.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
const literal = (path: string): string => `(literal ${quoted(path)})`;
const subpath = (path: string): string => `(subpath ${quoted(path)})`;
const regex = (pattern: string): string => `(regex ${quoted(pattern)})`;
const allOf = (filter: string, ...others: string[]): string => `(require-all ${[filter, ...others].join(" ")})`;
const not = (filter: string): string => `(require-not ${filter})`;
const rule = (action: string, filters: string[]): string[] =>
  filters.length > 0 ? [`(${action} ${filters.join("\n  ")})`] : [];

/**
 * Seatbelt cannot show an empty folder or another file in place of a real one, so it closes that. Git's real file is shown
 * where it gives away nothing more.
 */
function withoutSource(mount: Mount): Mount {
  if (mount.access === "empty") return { path: mount.path, access: "hidden", isFolder: true };
  if (!("source" in mount) || !mount.source || mount.source === mount.path) return mount;
  const { path } = mount;
  const isHarmless = basename(path) === "index" || (basename(path).startsWith("config") && holdsNoCredentials(path));
  return isHarmless ? { path, access: "read" } : { path, access: "hidden", isFolder: false };
}

function protectedRule(root: string, repositories: string[]): string[] {
  const exceptions = [regex(`^${escaped(root)}(/.*)?${PACKAGES}`), ...repositories.map(subpath)].map(not);
  const patterns = [...PROTECTED_NAMES.map(escaped), ...PROTECTED_PATTERNS.map((pattern) => `(${pattern})`)];
  const named = patterns.map((pattern) => regex(`^${escaped(root)}/(.*/)?${inAnyCase(pattern)}(/.*)?$`));
  return rule(
    "deny file-write*",
    named.map((filter) => allOf(filter, ...exceptions)),
  );
}

/** Lets a program make a temporary file beside one that it may write. Files that have such a name already stay closed. */
function savingRules(file: string): string[] {
  const folder = dirname(file);
  const pattern = `^${escaped(folder)}/\\.?${escaped(basename(file))}${SAVING}$`;
  const present = (statOf(folder) ? listNames(folder) : []).map((name) => join(folder, name));
  const taken = present.filter((path) => new RegExp(pattern, "i").test(path));
  return rule("allow file-read* file-write*", [
    allOf(regex(pattern), "(vnode-type REGULAR-FILE)", ...taken.map(literal).map(not)),
  ]);
}

function rulesFor(mount: Mount, { granted }: JailSpec): string[] {
  const { path, access } = mount;
  if (access === "hidden") return rule("deny file-read* file-write*", [subpath(path)]);
  if (access === "read")
    return [...rule("allow file-read*", [subpath(path)]), ...rule("deny file-write*", [subpath(path)])];
  const allowed = rule("allow file-read* file-write*", [subpath(path)]);
  if (!granted?.writable.includes(path)) return allowed;
  if (statOf(path)?.isDirectory() ?? !hasFileName(path))
    return [...allowed, ...protectedRule(path, granted.repositories)];
  // A link in the file's place would lead the next call's grant elsewhere.
  const noLink = rule("deny file-write-create", [allOf(literal(path), "(vnode-type SYMLINK)")]);
  return [...allowed, ...noLink, ...(granted.savesByRenaming ? savingRules(path) : [])];
}

/** The folders that must keep their names. Renaming one would carry what is closed in it out from under its rule. */
function pinnedFolders(mounts: Mount[]): string[] {
  const writable = mounts.filter(({ access }) => access === "write").map(({ path }) => path);
  const pinned = new Set(writable.filter((path) => statOf(path)?.isDirectory()));
  for (const { path } of mounts) {
    const isWritable = (folder: string) => writable.some((root) => isInside(root, folder));
    for (let folder = dirname(path); folder !== "/" && isWritable(folder); folder = dirname(folder)) pinned.add(folder);
  }
  return [...pinned];
}

/** `own` has the mounts in the jail's scratch folder. `listed` is a folder whose names, and no more, the program may read. */
export function fileRules(spec: JailSpec, mounts: Mount[], own: Mount[], listed: string | undefined): string[] {
  const real = mounts
    .filter(({ access }) => access !== "link")
    .map(withoutSource)
    .map((mount): Mount => ({ ...mount, path: realPath(mount.path) }));
  const byPath = new Map(real.map((mount) => [mount.path, mount]));
  const over = (path: string): Mount | undefined =>
    byPath.get(path) ?? (path === "/" ? undefined : over(dirname(path)));
  // A second rule for a folder that is writable already would lift the rule for protected names.
  const isRepeat = ({ path, access }: Mount) => access === "write" && over(dirname(path))?.access === "write";
  // A grant of `/tmp` must not open other jails, whose start scripts hold their secrets.
  const otherJails = regex(`^${escaped(dirname(spec.scratch()))}/skillcell-jail-`);
  return [
    ...rule("allow file-read*", [literal("/"), ...DEVICES.read.map(literal)]),
    ...rule("allow file-read* file-write*", DEVICES.write.map(subpath)),
    ...byDepth([...byPath.values()].filter((mount) => !isRepeat(mount))).flatMap((mount) => rulesFor(mount, spec)),
    ...rule("deny file-read* file-write*", [otherJails]),
    ...own.flatMap((mount) => rulesFor(mount, spec)),
    ...rule("allow file-read*", listed ? [literal(listed)] : []),
    ...rule("allow file-read-metadata", ["(vnode-type DIRECTORY)", "(vnode-type SYMLINK)"]),
    ...rule("deny file-write-unlink", pinnedFolders([...byPath.values(), ...own]).map(literal)),
  ];
}
