import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { SkillcellError, systemCode } from "../../contract/errors.js";
import type { Lookup } from "../../contract/wasm.js";
import { explained } from "../../disk/file-errors.js";
import { isInside, toPosix } from "../../disk/paths.js";
import {
  type Follow,
  ifReadable,
  type ReadablePath,
  readable,
  shownPath,
  type WritablePath,
  writable,
} from "../../policy/file-access.js";
import { targetsOf } from "../../policy/grant.js";
import { looksSecret } from "../../policy/sensitive-paths.js";
import type { Args, Capability, EffectScope, Operation } from "../operation.js";
import { StagedFiles, systemError } from "./staged-files.js";

/*
 * The file operations that WASI needs beyond `context.fs`: links, times and renames. They act on a folder's entry itself,
 * and not on what a link there leads to. Like all writes they are staged.
 */

export function changing(
  type: string,
  scope: EffectScope,
  path: WritablePath,
  run: () => void,
  more: object = {},
): Operation {
  const target = shownPath(scope.grant, path);
  const verb = type === "fs.remove" ? "remove" : "write";
  return { files: "writes", effect: { type, target, ...more }, run: () => explained(verb, target, run) };
}

/** Resolves the links in a path, except for its last part. */
export function followParent(files: StagedFiles): Follow {
  return (named) => join(files.follow(dirname(named)), basename(named));
}

function writableEntry(scope: EffectScope, path: string): WritablePath {
  return writable(scope.grant, path, followParent(scope.use(StagedFiles)));
}

/**
 * Checks where a new link at `path` would lead. Skillcell checks each use of a link anyway, but the link outlives the call,
 * and the user's other programs follow it. `..` may only come first, since after a name it could climb out of another link.
 */
function checkTarget(scope: EffectScope, path: string, target: string): void {
  const names = toPosix(target)
    .split("/")
    .filter((name) => name !== "" && name !== ".");
  const refusal = (hint: string) => {
    const shown = shownPath(scope.grant, path);
    return new SkillcellError("invalid_input", `Cannot link \`${shown}\` to \`${target}\`.`, {
      hint,
      details: { path: shown, cause: "EPERM" },
    });
  };
  if (
    target === "" ||
    isAbsolute(target) ||
    names.some((name, at) => name === ".." && (names[at - 1] ?? "..") !== "..")
  )
    throw refusal("A link's target must be a relative path, with `..` only at its start.");
  // Permissions are resolved through links, so the next call could write wherever this link leads.
  if (targetsOf(scope.grant, "fs-write").some((root) => isInside(path.toLowerCase(), root.toLowerCase())))
    throw refusal("A link cannot take the place of a path that `fs-write` names, or of a folder above one.");
  readable(scope.grant, resolve(dirname(path), target), (named) => {
    try {
      return scope.use(StagedFiles).follow(named);
    } catch (error) {
      // A loop leads nowhere.
      if (error instanceof SkillcellError && error.details.cause === "ELOOP") return named;
      throw error;
    }
  });
}

/** Checks that an entry may get another name, and returns its type. A file's content must be the skill's to read and change. */
function checkNewName(scope: EffectScope, from: WritablePath, path: WritablePath): "file" | "directory" | "link" {
  const files = scope.use(StagedFiles);
  readable(scope.grant, from, (same) => same);
  const stats = explained("read", shownPath(scope.grant, from), () => files.lstat(from));
  if (stats.isSymbolicLink()) checkTarget(scope, path, files.readLink(from));
  return stats.isSymbolicLink() ? "link" : stats.isDirectory() ? "directory" : "file";
}

/** Pairs each entry of a tree with its new path, parents first. Throws unless every pair is allowed. */
function pairsOf(scope: EffectScope, from: WritablePath, path: WritablePath): [WritablePath, WritablePath][] {
  const pairs: [WritablePath, WritablePath][] = [[from, path]];
  const inner = (folder: string, name: string) => writable(scope.grant, join(folder, name), (same) => same);
  for (const [source, copy] of pairs) {
    if (checkNewName(scope, source, copy) !== "directory") continue;
    for (const { name } of explained("read", source, () => scope.use(StagedFiles).list(source)))
      pairs.push([inner(source, name), inner(copy, name)]);
  }
  return pairs;
}

/** Finds the entry that a lookup describes. A link outside the grant that leads into it stands for its target. */
function entryFor(args: Args, scope: EffectScope): ReadablePath | WritablePath {
  const files = scope.use(StagedFiles);
  const writes = args.any("writes") === true;
  return (writes ? writable : readable)(scope.grant, args.text("path"), (named) => {
    if (args.any("follow") === true) return files.follow(named);
    const entry = followParent(files)(named);
    return files.isLink(entry) && (writes || ifReadable(scope.grant, entry)) ? entry : files.follow(named);
  });
}

function lookUp(scope: EffectScope, named: string, real: ReadablePath | WritablePath): Lookup {
  const { cwd, workspace } = scope.grant;
  const files = scope.use(StagedFiles);
  const resolved = toPosix(isInside(workspace, real) ? relative(cwd, real) || "." : real);
  // History hides a secret by the path that it was read through, so a link's name that looks like one must stay in use.
  const path = looksSecret(named) && !looksSecret(resolved) ? named : resolved;
  try {
    const stats = files.lstat(real);
    const type = stats.isSymbolicLink() ? "link" : stats.isDirectory() ? "directory" : "file";
    const target = type === "link" ? files.readLink(real) : undefined;
    return { path, stat: { type, size: stats.size, modifiedMs: stats.mtimeMs }, ...(target && { target }) };
  } catch (error) {
    if (systemCode(error) === "ENOENT") return { path };
    throw error;
  }
}

function timeIn(args: Args, name: string): number | undefined {
  return args.has(name) ? Math.min(args.count(name), args.any(name) as number) : undefined;
}

export const ENTRY_CAPABILITIES: Record<string, Capability> = {
  "fs.lookup"(args, scope) {
    const [named, real] = [args.text("path"), entryFor(args, scope)];
    return { files: "reads", run: () => explained("read", named, () => lookUp(scope, named, real)) };
  },

  "fs.symlink"(args, scope) {
    const [path, target] = [writableEntry(scope, args.text("path")), args.text("target")];
    checkTarget(scope, path, target);
    return changing("fs.write", scope, path, () => scope.use(StagedFiles).symlink(path, target));
  },

  "fs.link"(args, scope) {
    const [from, path] = [writableEntry(scope, args.text("from")), writableEntry(scope, args.text("path"))];
    checkNewName(scope, from, path);
    return changing("fs.write", scope, path, () => scope.use(StagedFiles).link(from, path));
  },

  /** The first half of a rename. It replaces a file or an empty folder with a copy of a tree, with its modes and times. */
  "fs.duplicate"(args, scope) {
    const files = scope.use(StagedFiles);
    const [from, path] = [writableEntry(scope, args.text("from")), writableEntry(scope, args.text("path"))];
    const pairs = pairsOf(scope, from, path);
    return changing("fs.write", scope, path, () => {
      if (isInside(from, path)) throw systemError("EINVAL", "it is inside what is being moved");
      if (files.typeAt(path) === "directory" && files.list(path).length > 0) throw systemError("ENOTEMPTY");
      for (const pair of pairs) files.duplicate(...pair);
    });
  },

  "fs.setTimes"(args, scope) {
    const files = scope.use(StagedFiles);
    const path = writableEntry(scope, args.text("path"));
    const [accessedMs, modifiedMs] = [timeIn(args, "accessedMs"), timeIn(args, "modifiedMs")];
    return changing("fs.write", scope, path, () => files.setTimes(path, accessedMs, modifiedMs));
  },
};
