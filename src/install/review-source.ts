import { join, posix, resolve } from "node:path";
import { statOf } from "../disk/paths.js";
import { isCode } from "../manifest/script-skill.js";
import { openFolder } from "../packages/sources/folder.js";
import { leftOutInWords, type SourceRequest } from "../packages/sources/source.js";
import { TreeWalker } from "../packages/sources/tree.js";
import type { FileMap } from "../packages/store/files.js";
import { visible } from "../review/finding.js";
import { notesOn } from "../review/notes.js";
import { detection, inOrder, reviewFiles } from "../review/review.js";
import type { ReviewedSkill } from "../review/sarif.js";
import type { Installer } from "./installer.js";
import { listSource } from "./listing.js";
import { skillsNamed, throwNotFound } from "./selection.js";

/* `skillcell review` reads skills as `add` does, and stores nothing. A skill whose manifest does not load is read too. */

export interface SkillReview extends ReviewedSkill {
  scripts: string[];
}

async function reviewWalked(walker: TreeWalker, path: string, name: string, folder: string): Promise<SkillReview> {
  const leftOut: ReviewedSkill["detections"] = [];
  const list = walker.list(path, (_message, { file, problem }) =>
    leftOut.push(detection("missing-file", file, 1, `This was not read, and \`add\` leaves it out: ${problem}.`)),
  );
  const [files] = (await walker.read([list])) as [FileMap];
  const scripts = [...files].flatMap(([file, { bytes }]) => (isCode(file, () => bytes) ? visible(file) : [])).sort();
  return {
    name: visible(name),
    folder,
    scripts,
    detections: inOrder([...reviewFiles(files), ...leftOut, ...notesOn(files)]),
  };
}

export async function reviewSource(
  installer: Installer,
  request: SourceRequest,
  names: string[],
  plugins: string[],
): Promise<SkillReview[]> {
  const offer = await listSource(installer, request, { plugins, skills: names });
  const wanted = [...names, ...(request.skill ? [request.skill] : [])].flatMap((name) => skillsNamed(offer, name));
  if (offer.skills.length === 0) throwNotFound(offer);
  if (wanted.length === 0) for (const each of offer.leftOut) installer.dialogue.warn(leftOutInWords(each));
  const reviews: SkillReview[] = [];
  for (const skill of offer.skills.filter((each) => wanted.length === 0 || wanted.includes(each))) {
    const { name, path, listing } = skill;
    const { type, location } = listing.request.source;
    installer.dialogue.signal.throwIfAborted();
    const folder = type === "folder" ? resolve(installer.layout.base, location, path) : posix.join(".", path);
    reviews.push(await reviewWalked(listing.walker, path, name, folder));
  }
  return reviews;
}

/** Reviews a skill where it is. A virtual environment in its folder was made on this machine, and is passed over. */
export function reviewInPlace(name: string, folder: string): Promise<SkillReview> {
  const isEnvironment = (path: string) => /[\\/]\.?venv$/.test(path) && statOf(join(path, "pyvenv.cfg")) !== undefined;
  return reviewWalked(
    new TreeWalker(openFolder(folder, { type: "folder", location: folder }, isEnvironment)),
    "",
    name,
    folder,
  );
}
