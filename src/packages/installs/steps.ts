import { lstatSync, mkdirSync, readlinkSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { reasonOf } from "../../disk/files.js";
import { statOf } from "../../disk/paths.js";
import { readIfPresent } from "./records.js";

/** One change on disk, with all that is needed to take it back from any point. */
export type Step =
  /** `aside` receives what was there. `inode` tells the staged folder from one that someone else put there since. */
  | { kind: "folder"; path: string; aside: string; staged?: string; inode?: number }
  | { kind: "file" | "link"; path: string; before?: string; after?: string; isShared?: boolean };

type Small = Step & { kind: "file" | "link" };

const lookAt = (path: string) => statOf(path, lstatSync);

export function contentOf(kind: Small["kind"], path: string): string | undefined {
  if (kind === "file") return readIfPresent(path);
  return lookAt(path)?.isSymbolicLink() ? readlinkSync(path) : undefined;
}

function put({ kind, path, isShared }: Small, content: string | Buffer | undefined): void {
  const temporary = `${path}.skillcell-tmp`;
  if (lookAt(temporary)) rmSync(temporary);
  if (content === undefined) {
    if (lookAt(path)) rmSync(path);
    return;
  }
  mkdirSync(dirname(path), { recursive: true, mode: isShared ? 0o777 : 0o700 });
  if (kind === "link") symlinkSync(content, temporary, "junction");
  else writeFileSync(temporary, content, { flag: "wx", mode: isShared ? 0o666 : 0o600 });
  renameSync(temporary, path);
}

/** Writes one of the user's own files whole, or not at all. */
export function writeShared(path: string, content: string | Buffer): void {
  try {
    put({ kind: "file", path, isShared: true }, content);
  } catch (error) {
    if (lookAt(`${path}.skillcell-tmp`)) rmSync(`${path}.skillcell-tmp`);
    throw new SkillcellError("unavailable", `Cannot write \`${path}\`: ${reasonOf(error)}.`);
  }
}

export function apply(step: Step): void {
  if (step.kind !== "folder") put(step, step.after);
  else {
    if (lookAt(step.path)) renameSync(step.path, step.aside);
    if (step.staged) renameSync(step.staged, step.path);
  }
}

/** It may run again after being cut short itself. What someone has changed since is left alone. */
export function undo(step: Step): void {
  if (step.kind !== "folder") {
    if (lookAt(`${step.path}.skillcell-tmp`)) rmSync(`${step.path}.skillcell-tmp`);
    if (contentOf(step.kind, step.path) === step.after) put(step, step.before);
    return;
  }
  const { path, aside, staged, inode } = step;
  if (staged && lookAt(dirname(staged)) && lookAt(path)?.ino === inode) renameSync(path, staged);
  if (lookAt(aside) && !lookAt(path)) renameSync(aside, path);
}
