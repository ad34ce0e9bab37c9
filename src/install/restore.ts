import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { launchesOf } from "../packages/dependencies/launchers.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import { editedError } from "../packages/provenance.js";
import type { Snapshot } from "../packages/snapshot.js";
import { withExecutables } from "../packages/store/files.js";
import { readFolderFiles } from "../packages/store/store.js";
import { findingsOf, screenAll } from "./acceptance.js";
import { checkAdmissible } from "./admission.js";
import { type Candidate, candidateOf } from "./candidates.js";
import { checkNothingLost, commit, putChanges } from "./commit.js";
import { declaredSetsOf, npmSetsOf, withDeclaredPins } from "./dependencies.js";
import { editsInWords, editsOf, type FolderState, folderStateOf, isUnedited, matchesEntry } from "./edits.js";
import { fetchLocked, fromStore } from "./fetch-locked.js";
import type { Restored } from "./install.js";
import type { Installer } from "./installer.js";
import { versionOf } from "./server-packages.js";

function drift(message: string): SkillcellError {
  return new SkillcellError("integrity", message, {
    hint: "Run `skillcell install` without `--frozen` to see what would fix it.",
  });
}

/** Gets the locked version of a skill, from its own folder if that matches, so that no network is needed. */
async function obtain(installer: Installer, name: string, entry: LockEntry, onDisk: FolderState): Promise<Candidate> {
  if (typeof onDisk === "string" || !matchesEntry(onDisk, entry)) return fetchLocked(installer, name, entry);
  const stored = await fromStore(installer, name, entry);
  if (stored) return stored;
  // The folder also holds the user's own environment, such as `.venv`, which must not be copied into the store.
  if (onDisk.local?.length) return fetchLocked(installer, name, entry);
  const files = withExecutables(await readFolderFiles(installer.installPath(name)), entry.executables);
  return { ...(await candidateOf(installer, entry.name ?? name, files, entry, undefined)), name, entry };
}

/** Returns the locked version, if a folder that differs from it is only a clone without the files that git ignores. */
async function completionOf(
  installer: Installer,
  name: string,
  entry: LockEntry,
  onDisk: Snapshot,
): Promise<Candidate | undefined> {
  // If the source cannot be reached, the difference is reported as an edit.
  const locked = await fetchLocked(installer, name, entry).catch((error: unknown) => {
    if (!(error instanceof SkillcellError) || error.code === "cancelled") throw error;
  });
  const { lacksOnlyIgnored } = await import("./uncommitted.js");
  return locked && lacksOnlyIgnored(installer.installPath(name), onDisk.files, locked.files) ? locked : undefined;
}

/** How the lock file disagrees with the skills that it locks, or with what this home installed. */
function disagreements({ state }: Installer, candidates: Candidate[]): string[] {
  const { skills } = state.lock;
  return [
    ...state.names
      .filter((name) => !skills.has(name))
      .map((name) => `\`${name}\` is installed, and the lock file lacks it.`),
    ...candidates
      .map((each) => ({ ...each, version: versionOf(each) }))
      .flatMap(({ name, entry, contract, version }) => [
        ...(entry.version === version ? [] : [`\`${name}\` is ${version}, and the lock file says ${entry.version}.`]),
        ...[...npmSetsOf(contract).keys(), ...(entry.resolved.server ? launchesOf(contract).keys() : [])].flatMap(
          (set) =>
            entry.dependencies?.[set] ? [] : `\`${name}\` depends on \`${set}\`, and the lock file lacks that.`,
        ),
        ...Object.keys(contract.uses).flatMap((used) =>
          skills.has(used) ? [] : `\`${name}\` uses \`${used}\`, and the lock file lacks it.`,
        ),
      ]),
  ];
}

/** Warns of package sets that the lock file does not pin, as when the registry was unreachable at `add`. */
async function warnOfUnlocked(installer: Installer, candidate: Candidate): Promise<Candidate> {
  for (const set of (await declaredSetsOf(installer, candidate)).keys())
    if (!candidate.entry.dependencies?.[set])
      installer.dialogue.warn(
        `\`${candidate.name}\` has no locked versions of \`${set}\`. \`skillcell install\` locks them.`,
      );
  return candidate;
}

/** Installs exactly what the lock file names, and pins any declared packages that it lacks. Nothing is approved. */
export async function restore(installer: Installer, isFrozen: boolean): Promise<Restored[]> {
  const { state, layout, dialogue } = installer;
  if (state.lock.state === "absent") {
    const imported = isFrozen
      ? undefined
      : await (await import("./import.js")).importSkillsLock(installer, join(layout.base, "skills-lock.json"));
    if (imported) return imported;
    throw new SkillcellError("not_found", `There is no lock file at \`${layout.lock}\`.`, {
      hint: "`skillcell add <source>` makes one.",
    });
  }
  if (isFrozen && state.lock.state === "merged") throw drift("The lock file has the marks of a merge.");
  const [candidates, restored]: [Candidate[], Omit<Restored, "findings">[]] = [[], []];
  const partial = new Map<string, Pick<LockEntry, "digest" | "signers">>();
  for (const [name, entry] of state.lock.skills) {
    const onDisk = folderStateOf(installer, name);
    const differs = !isUnedited(onDisk, state, name);
    const found = differs && typeof onDisk !== "string" ? onDisk : undefined;
    const completion = found && (await completionOf(installer, name, entry, found));
    if (completion) partial.set(name, found);
    else if (differs && isFrozen) {
      const edits = await editsOf(installer, onDisk, entry);
      throw editedError(name, layout.scope, editsInWords(edits), edits);
    }
    const candidate = completion ?? (await obtain(installer, name, entry, onDisk));
    await checkAdmissible(installer, candidate);
    candidates.push(
      isFrozen ? await warnOfUnlocked(installer, candidate) : await withDeclaredPins(installer, candidate),
    );
    restored.push({ name, version: entry.version, digest: entry.digest, isWritten: !matchesEntry(onDisk, entry) });
  }
  const problems = disagreements(installer, candidates);
  if (isFrozen && problems.length > 0) throw drift(problems.join("\n"));
  for (const problem of problems) dialogue.warn(`${problem} \`skillcell add\` or \`skillcell remove\` fixes that.`);
  const changes = putChanges(candidates, partial);
  const hasNewPins = candidates.some(({ name, entry }) => entry !== state.lock.skills.get(name));
  await checkNothingLost(installer, changes);
  const screenings = await screenAll(installer, candidates);
  await commit(installer, { changes, screenings, keepsLock: state.lock.state === "whole" && !hasNewPins });
  return restored.map((each) => ({ ...each, findings: findingsOf(screenings, each.name) }));
}
