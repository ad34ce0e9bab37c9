import { isDeepStrictEqual } from "node:util";
import { SkillcellError } from "../contract/errors.js";
import { checkAdmissible, checkStillSigned } from "./admission.js";
import { storedCopyOf } from "./candidates.js";
import { commit, type InstallChange } from "./commit.js";
import { editConflict, folderStateOf, matchesEntry } from "./edits.js";
import { fetchLocked, isSameVersion } from "./fetch-locked.js";
import { type InstallOutcome, install } from "./install.js";
import type { Installer } from "./installer.js";
import { propose } from "./proposal.js";
import { newerVersions } from "./update.js";

/** Sends a share of calls to newer versions, which run from the store. The folders and the lock file do not change. */
export async function startCanary(
  installer: Installer,
  typed: string[],
  share: number,
  margin: number,
): Promise<InstallOutcome> {
  const { state, layout } = installer;
  const { candidates, ...passedOver } = await newerVersions(installer, typed);
  const changes: InstallChange[] = [];
  for (const candidate of candidates) {
    const { name, entry } = candidate;
    if (entry.resolved.server)
      throw new SkillcellError(
        "usage",
        `\`${name}\` is an MCP server, whose one process serves all of an agent's calls.`,
        {
          hint: "Update it without `--canary`. `skillcell rollback` takes that back.",
        },
      );
    const [installed, onDisk] = [state.ledger.get(name), folderStateOf(installer, name)];
    if (!installed || onDisk === "nothing" || installed.entry.digest !== state.entry(name)?.digest)
      throw new SkillcellError("conflict", `\`${name}\` is not installed as it is locked.`, {
        hint: "Run `skillcell install` first.",
      });
    if (!matchesEntry(onDisk, installed.entry)) throw await editConflict(installer, name, onDisk);
    if (!isDeepStrictEqual(entry.uses ?? {}, installed.entry.uses ?? {})) {
      throw new SkillcellError(
        "conflict",
        `The new \`${name}\` uses other skills or versions, so the two cannot run side by side.`,
        {
          hint: "Update it without `--canary`. `skillcell rollback` takes that back.",
        },
      );
    }
    await checkAdmissible(installer, candidate);
    checkStillSigned(installer, candidate, installed.entry);
    const startedAt =
      installed.canary && isSameVersion(installed.canary.entry, entry) ? installed.canary.startedAt : Date.now();
    const copy = storedCopyOf(candidate, installer.installPath(name), layout.scope);
    changes.push({ kind: "canary", name, canary: { entry, copy, version: entry.version, share, margin, startedAt } });
  }
  const { proposals, ...answers } = await propose(installer, candidates);
  if (changes.length > 0) await commit(installer, { changes, ...answers, keepsLock: true });
  return { installed: proposals, removed: [], ...passedOver };
}

/** Installs the exact version that ran as the canary, even if its source has a newer one. */
export async function promote(installer: Installer, typed: string[]): Promise<InstallOutcome> {
  const { ledger } = installer.state;
  const named = await Promise.all(typed.map((name) => installer.installedName(name)));
  const names = named.length > 0 ? named : [...ledger].flatMap(([name, { canary }]) => (canary ? name : []));
  const without = names.find((name) => !ledger.get(name)?.canary);
  if (names.length === 0 || without !== undefined) {
    throw new SkillcellError("not_found", without ? `\`${without}\` has no canary.` : "No skill here has a canary.", {
      hint: "One that fails too often is rolled back by itself. `skillcell update --canary 10%` starts one.",
    });
  }
  const entries = names.flatMap((name) => {
    const { canary, entry } = ledger.get(name) ?? {};
    return canary ? [[name, { ...canary.entry, agents: entry?.agents }] as const] : [];
  });
  return install(
    installer,
    await Promise.all(entries.map(([name, entry]) => fetchLocked(installer, name, entry))),
    "promote",
  );
}
