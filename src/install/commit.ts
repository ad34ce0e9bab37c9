import { cpSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import type { PinnedTool } from "../contract/mcp.js";
import { formatLedger, type LedgerEntry } from "../packages/locks/ledger.js";
import { formatLock, type LockEntry } from "../packages/locks/lock-file.js";
import { readIfPresent } from "../packages/locks/records.js";
import { writeFiles } from "../packages/store/files.js";
import type { Approval } from "../policy/approvals.js";
import { ToolPins } from "../policy/tool-pins.js";
import type { Screening } from "./acceptance.js";
import type { Candidate } from "./candidates.js";
import { editConflict, folderStateOf, isUnedited, matchesEntry } from "./edits.js";
import { isSameVersion } from "./fetch-locked.js";
import { type Installer, InstallState } from "./installer.js";
import { linkEdits } from "./links.js";
import { carryLocal, warnOfLocal } from "./local.js";
import { type Edit, transact } from "./transaction.js";

const MAX_EARLIER_VERSIONS = 10;

export type InstallChange = { name: string } & (
  | { kind: "put"; candidate: Candidate; isRollback?: boolean; replaces?: Pick<LockEntry, "digest" | "signers"> }
  | { kind: "remove"; keepsFolder?: boolean }
  | { kind: "canary"; canary: LedgerEntry["canary"] }
);

export interface CommitPlan {
  changes: InstallChange[];
  approvals?: [name: string, approval: Approval][];
  /** The reviews of the versions that are installed. Their acceptances are stored. */
  screenings?: Screening[];
  /** The tools that the user has accepted, for each MCP server among the versions. */
  toolPins?: [name: string, tools: PinnedTool[]][];
  keepsLock?: boolean;
}

/** A change for each candidate. `replaceable` has the folders that may be overwritten, though no record vouches for them. */
export function putChanges(
  candidates: Candidate[],
  replaceable: Map<string, Pick<LockEntry, "digest" | "signers">>,
): InstallChange[] {
  return candidates.map((candidate) => ({
    kind: "put",
    name: candidate.name,
    candidate,
    replaces: replaceable.get(candidate.name),
  }));
}

function fileEdit(path: string, content: string | undefined, isShared = false): Edit[] {
  return readIfPresent(path) === content ? [] : [{ kind: "file", path, content, isShared }];
}

function wouldLoseWork(installer: Installer, state: InstallState, change: InstallChange): boolean {
  if (change.kind === "canary" || (change.kind === "remove" && change.keepsFolder)) return false;
  const onDisk = folderStateOf(installer, change.name);
  const isExpected =
    change.kind === "put" && (matchesEntry(onDisk, change.candidate.entry) || matchesEntry(onDisk, change.replaces));
  return !isExpected && !isUnedited(onDisk, state, change.name);
}

/**
 * Throws if a change would overwrite local edits. This runs before any prompt, and the commit checks again under the
 * lock.
 */
export async function checkNothingLost(installer: Installer, changes: InstallChange[]): Promise<void> {
  const lost = !installer.options.force && changes.find((change) => wouldLoseWork(installer, installer.state, change));
  if (lost) throw await editConflict(installer, lost.name, folderStateOf(installer, lost.name));
}

/** One commit's view of the state, and the steps that lead from it to the new one. */
class Commit {
  readonly steps: Edit[] = [];
  readonly removed: string[] = [];
  readonly revoked: string[] = [];
  readonly state: InstallState;
  readonly #installer: Installer;
  readonly #work: string;

  constructor(installer: Installer, work: string) {
    this.#installer = installer;
    this.#work = work;
    this.state = new InstallState(installer.layout);
  }

  make(change: InstallChange): void {
    const { name } = change;
    const { options, state: planned, host, dialogue } = this.#installer;
    const [now, installed] = [this.state.entry(name), this.state.ledger.get(name)];
    const expected = [planned.entry(name), ...(change.kind === "put" ? [change.candidate.entry] : [])];
    const isEdited = wouldLoseWork(this.#installer, this.state, change);
    if (!expected.some((each) => each?.digest === now?.digest) || (isEdited && !options.force)) {
      const message = `\`${name}\` was changed by something else while this command ran.`;
      throw new SkillcellError("conflict", message, {
        hint: "Nothing was changed. Run the command again.",
        retryable: true,
      });
    }
    if (isEdited) {
      const copy = join(host.home, "displaced", `${name}-${new Date().toISOString().replaceAll(":", "")}`);
      cpSync(this.#installer.installPath(name), copy, { recursive: true, verbatimSymlinks: true });
      dialogue.warn(`What \`${name}\` held is kept in \`${copy}\`.`);
    }
    if (change.kind === "put") this.#put(change, now, installed);
    else if (change.kind === "remove") this.#remove(name, change.keepsFolder);
    else if (installed) this.state.ledger.set(name, { ...installed, canary: change.canary });
  }

  /** Removes each skill that was installed only for another, and that nothing uses any more. */
  prune(): void {
    const { state } = this;
    const isOrphan = (name: string) =>
      state.entry(name)?.indirect &&
      state.usersOf(name).length === 0 &&
      isUnedited(folderStateOf(this.#installer, name), state, name);
    const isUntouched = (name: string) => !this.steps.some(({ path }) => path === this.#installer.installPath(name));
    for (let orphan: string | undefined = ""; orphan !== undefined; ) {
      orphan = state.names.find((name) => isOrphan(name) && isUntouched(name));
      if (orphan !== undefined) this.#remove(orphan);
    }
  }

  #put(
    { name, candidate, isRollback }: InstallChange & { kind: "put" },
    now: LockEntry | undefined,
    installed: LedgerEntry | undefined,
  ): void {
    const { entry, files } = candidate;
    const [before, earlier] = [installed?.entry ?? now, installed?.history ?? []];
    const isSame = before !== undefined && isSameVersion(before, entry);
    // New file modes or pins do not change the digest. The folder is replaced anyway, so that a running server notices.
    if ((before && !isSame) || !matchesEntry(folderStateOf(this.#installer, name), entry)) {
      const staged = join(this.#work, String(this.steps.length));
      carryLocal(this.#installer, name, files, staged);
      writeFiles(staged, files);
      this.steps.push({ kind: "folder", path: this.#installer.installPath(name), staged });
    }
    this.steps.push(...linkEdits(this.#installer.layout, name, installed?.entry.agents ?? [], entry.agents ?? []));
    const history = isRollback
      ? earlier.slice(1)
      : before && !isSame
        ? [before, ...earlier].slice(0, MAX_EARLIER_VERSIONS)
        : earlier;
    const kept = isSame ? installed : undefined;
    this.state.lock.skills.set(name, entry);
    this.state.ledger.set(name, { entry, origin: candidate.origin ?? kept?.origin, history, canary: kept?.canary });
  }

  #remove(name: string, keepsFolder = false): void {
    const { layout, host } = this.#installer;
    const path = this.#installer.installPath(name);
    if (!keepsFolder) warnOfLocal(this.#installer, name);
    if (!keepsFolder) {
      this.steps.push(...linkEdits(layout, name, this.state.entry(name)?.agents ?? [], []));
      this.steps.push({ kind: "folder", path });
      const approvals = host.approvals.files(path).flatMap((file) => fileEdit(file, undefined));
      this.steps.push(...approvals);
      if (approvals.length > 0) this.revoked.push(path);
    }
    this.state.lock.skills.delete(name);
    this.state.ledger.delete(name);
    this.removed.push(name);
  }
}

/**
 * Changes folders, links, approvals, ledger and lock file together or not at all. Returns the names of removed skills.
 */
export async function commit(
  installer: Installer,
  { changes, approvals = [], screenings = [], toolPins = [], keepsLock }: CommitPlan,
): Promise<string[]> {
  const { host, layout, dialogue, options } = installer;
  let [removed, revoked]: [string[], string[]] = [[], []];
  dialogue.signal.throwIfAborted();
  await transact(layout, (work) => {
    const made = new Commit(installer, work);
    for (const change of changes) made.make(change);
    if (!keepsLock) made.prune();
    ({ removed, revoked } = made);
    const files = approvals.map(([name, each]) =>
      host.approvals.prepare(installer.installPath(name), each, options.scope !== "workspace"),
    );
    // Two names may hold the same bytes, and so share one acceptance.
    const accepted = new Map(
      screenings.flatMap(({ acceptance }) => (acceptance ? [[acceptance.path, acceptance.text]] : [])),
    );
    return [
      ...made.steps,
      ...[...accepted].flatMap(([path, text]) => fileEdit(path, text)),
      ...files.flatMap(({ path, text }) => fileEdit(path, text)),
      ...fileEdit(layout.ledger, formatLedger(layout, made.state.ledger)),
      ...(keepsLock ? [] : fileEdit(layout.lock, formatLock(made.state.lock.skills), true)),
    ];
  });
  for (const installPath of revoked) host.approvals.noteRevoked(installPath);
  const pinsOf = (name: string) => new ToolPins(host.home, installer.installPath(name));
  for (const [name, tools] of toolPins) pinsOf(name).replace(tools);
  for (const name of removed) pinsOf(name).delete();
  return removed;
}
