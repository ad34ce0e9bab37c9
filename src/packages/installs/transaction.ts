import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { SkillcellError, systemCode } from "../../contract/errors.js";
import { reasonOf, sha256, writeAtomically } from "../../disk/files.js";
import { statOf } from "../../disk/paths.js";
import { exclusively } from "./mutex.js";
import type { Place } from "./places.js";
import { formatRecord, readRecord } from "./records.js";
import { apply, type Step, undo } from "./steps.js";

const sharedFolder = ({ root }: Place) => join(root, ".skillcell-work");
const workFolder = (place: Place) => join(sharedFolder(place), sha256(place.journal).slice(0, 16));

/** The journal, and any temporary file of it that a killed process left. */
function journalFiles({ journal }: Place): string[] {
  const folder = dirname(journal);
  return (existsSync(folder) ? readdirSync(folder) : [])
    .map((name) => join(folder, name))
    .filter((path) => path.startsWith(journal));
}

/** Takes back the steps that the journal holds, and clears up. */
function settle(place: Place): void {
  const hint = "Delete that file, and run `skillcell verify`.";
  const { steps = [] } = readRecord<{ steps: Step[] }>(place.journal, hint) ?? {};
  for (const step of steps.toReversed()) undo(step);
  rmSync(workFolder(place), { recursive: true, force: true });
  for (const path of journalFiles(place)) rmSync(path);
}

async function holding(place: Place, work: () => void): Promise<void> {
  try {
    if (statOf(sharedFolder(place), lstatSync)?.isSymbolicLink()) rmSync(sharedFolder(place));
    await exclusively(sharedFolder(place), work);
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    const path = (error as NodeJS.ErrnoException).path ?? place.root;
    throw new SkillcellError("unavailable", `Cannot write \`${path}\`: ${reasonOf(error)}.`, {
      hint: "Nothing was changed. Make the folder writable, or choose another `--scope`.",
    });
  }
}

/**
 * Makes all of some changes or none, while no other process changes this place. `plan` reads the present state, and
 * stages new folders in the one that it is given. The changes count from the moment that the journal is emptied.
 */
export function transact(place: Place, plan: (work: string) => Step[]): Promise<void> {
  const note = (steps: Step[]) => writeAtomically(place.journal, formatRecord({ steps }));
  return holding(place, () => {
    settle(place);
    try {
      note([]);
      mkdirSync(workFolder(place));
      const steps = plan(workFolder(place));
      note(steps);
      for (const step of steps) apply(step);
      note([]);
    } finally {
      settle(place);
    }
  });
}

/** Waits for a commit that is under way, and takes back one whose process was killed. */
export async function recover(places: Place[]): Promise<void> {
  for (const place of places) if (journalFiles(place).length > 0) await holding(place, () => settle(place));
}
