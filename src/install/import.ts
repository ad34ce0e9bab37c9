import { readFolderFiles } from "../packages/store/store.js";
import { findingsOf, screenAll } from "./acceptance.js";
import { checkAdmissible } from "./admission.js";
import { type Candidate, candidatesFrom, renamed } from "./candidates.js";
import { checkNothingLost, commit, putChanges } from "./commit.js";
import { folderStateOf } from "./edits.js";
import type { Restored } from "./install.js";
import type { Installer } from "./installer.js";
import { linkedAgents } from "./links.js";
import { listSource } from "./listing.js";
import { skillNamed } from "./selection.js";
import { readSkillsLock, skillsHashOf } from "./skills-lock.js";
import { withUsed } from "./uses.js";

/**
 * Installs the current versions of the skills in the `skills` CLI's lock file. Returns `undefined` if there is no such
 * file.
 */
export async function importSkillsLock(installer: Installer, path: string): Promise<Restored[] | undefined> {
  const { layout, state, dialogue } = installer;
  const imported = readSkillsLock(path, layout.base);
  if (!imported) return undefined;
  const [chosen, unedited] = [[] as Candidate[], new Map<string, { digest: string }>()];
  for (const { name, request, type, hash } of imported.filter(({ name }) => !state.entry(name))) {
    if (!request) {
      dialogue.warn(
        `\`${name}\` is left out: the lock file has no URL for its \`${type}\` source. Add the site by its URL.`,
      );
      continue;
    }
    const offer = await listSource(installer, request, { skills: [name] });
    const isOnly = offer.skills.length === 1 && offer.leftOut.length === 0;
    const unnamed = offer.own ?? (isOnly ? offer.skills[0] : undefined);
    const found = !unnamed || offer.skills.some((each) => each.name === name) ? skillNamed(offer, name) : unnamed;
    const [taken] = (await candidatesFrom(installer, offer.listing, [found])) as [Candidate];
    // The `skills` CLI installs `My Skill` in the folder `my-skill`.
    const folder = taken.name
      .toLowerCase()
      .replace(/[^a-z0-9._]+/g, "-")
      .replace(/^[.-]+|[.-]+$/g, "");
    const candidate = folder && folderStateOf(installer, folder) !== "nothing" ? renamed(taken, folder) : taken;
    if (skillsHashOf(candidate.files) !== hash)
      dialogue.warn(
        `\`${name}\` has changed at \`${request.text}\` since \`skills\` installed it. Its present version is locked.`,
      );
    const onDisk = folderStateOf(installer, candidate.name);
    if (
      typeof onDisk !== "string" &&
      skillsHashOf(await readFolderFiles(installer.installPath(candidate.name))) === hash
    )
      unedited.set(candidate.name, onDisk);
    chosen.push({ ...candidate, entry: { ...candidate.entry, agents: linkedAgents(layout, candidate.name) } });
  }
  const candidates = await withUsed(installer, chosen, state);
  for (const candidate of candidates) await checkAdmissible(installer, candidate);
  const changes = putChanges(candidates, unedited);
  await checkNothingLost(installer, changes);
  const screenings = await screenAll(installer, candidates);
  await commit(installer, { changes, screenings });
  return candidates.map(({ name, entry: { version, digest } }) => ({
    name,
    version,
    digest,
    isWritten: true,
    findings: findingsOf(screenings, name),
  }));
}
