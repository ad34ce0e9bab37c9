import type { Stats } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { linkSync, listItems } from "../disk/any-name.js";
import { unlessSystemError } from "../disk/file-errors.js";
import { TimeSlices } from "../disk/time-slices.js";
import { lstatOf } from "../disk/transaction/entries.js";
import { shownPath, writable } from "../policy/file-access.js";
import { type Grant, targetsOf } from "../policy/grant.js";
import type { Stage } from "./stage.js";

/*
 * A change lands as a new file, so the old file's other names would keep the old content. For a file that was written in
 * place, those names are therefore staged too, as links to the new file. They pass the same checks as any other change. A
 * name that the grant does not cover stays as it is, such as the one in a package manager's shared store.
 */

const identityOf = ({ dev, ino }: Stats): string => `${dev} ${ino}`;

function mayWrite(grant: Grant, path: string): boolean {
  try {
    return writable(grant, path, (named) => named) === path;
  } catch (error) {
    if (error instanceof SkillcellError) return false;
    throw error;
  }
}

/** Finds the writable names of some files. No system lists a file's names, so this walks until it has seen them all. */
async function namesOf(files: Stats[], grant: Grant): Promise<Map<string, string[]>> {
  const names = new Map(files.map((stats) => [identityOf(stats), [] as string[]]));
  const links = new Map(files.map((stats) => [identityOf(stats), stats.nlink]));
  let missing = [...links.values()].reduce((sum, count) => sum + count, 0);
  const pending = new Set(targetsOf(grant, "fs-write"));
  const slices = new TimeSlices();
  for (const path of pending) {
    if (missing <= 0) break;
    if (slices.isDue) await slices.pause();
    const stats = lstatOf(path);
    const found = stats && names.get(identityOf(stats));
    if (found) missing--;
    if (found && mayWrite(grant, path)) found.push(path);
    if (!stats?.isDirectory() || grant.sealed.includes(path)) continue;
    for (const { name } of unlessSystemError(() => listItems(path)) ?? []) pending.add(join(path, name));
  }
  return names;
}

function cannotKeep(grant: Grant, paths: string[]): SkillcellError {
  const [one, other] = paths.map((path) => shownPath(grant, path));
  return new SkillcellError(
    "conflict",
    `\`${one}\` and \`${other}\` are hard links to one file, and the staged changes do not show what both should hold.`,
    {
      hint: "Let the skill write in place with `skillcell approve <skill> --writes direct`. Applying the changes makes them two files.",
      details: { paths: [one, other] },
    },
  );
}

/** Stages the other names of each file that was written in place. Returns an error if the right result is unknown. */
export async function stageHardLinks(stage: Stage, grant: Grant): Promise<SkillcellError | undefined> {
  const linked = [...stage.inPlace].flatMap(([path, how]) => {
    const [staged, old] = [stage.replaced.get(path), lstatOf(path)];
    return staged && old?.isFile() && old.nlink > 1 && lstatOf(staged)?.isFile() ? [{ path, how, staged, old }] : [];
  });
  stage.inPlace.clear();
  if (linked.length === 0) return undefined;
  const names = await namesOf(
    linked.map(({ old }) => old),
    grant,
  );
  let problem: SkillcellError | undefined;
  for (const { path, how, staged, old } of linked) {
    const twin = linked.find((each) => each.path !== path && identityOf(each.old) === identityOf(old));
    const others = (names.get(identityOf(old)) ?? []).filter((name) => stage.locate(name) === name);
    // Each name got a copy of its own, so neither copy has both writes.
    if (twin && how === "certain" && twin.how === "certain") problem ??= cannotKeep(grant, [path, twin.path]);
    else if (how === "possible" && others.length > 0) problem ??= cannotKeep(grant, [path, ...others]);
    else for (const name of others) linkSync(staged, stage.place(name));
  }
  return problem;
}
