import { cpSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { formatLedger, type Installed } from "../packages/locks/ledger.js";
import { formatLock, type Locked } from "../packages/locks/lock-file.js";
import { readIfPresent } from "../packages/locks/records.js";
import { writeFiles } from "../packages/store/files.js";
import type { Approval } from "../policy/approvals.js";
import type { Candidate } from "./candidates.js";
import { editConflict, holdingOf, holds, isUnedited } from "./edits.js";
import { isSameVersion } from "./fetch-locked.js";
import { type Installer, State } from "./installer.js";
import { linkEdits } from "./links.js";
import { carryLocal, warnOfLocal } from "./local.js";
import { type Edit, transact } from "./transaction.js";

const KEPT_VERSIONS = 10;

export type Change = { name: string } & (
  | { kind: "put"; candidate: Candidate; isRollback?: boolean; replaces?: Pick<Locked, "digest"> }
  | { kind: "remove"; keepsFolder?: boolean }
  | { kind: "canary"; canary: Installed["canary"] }
);

export interface Plan {
  changes: Change[];
  approvals?: [name: string, approval: Approval][];
  keepsLock?: boolean;
}

function fileEdit(path: string, content: string | undefined, isShared = false): Edit[] {
  return readIfPresent(path) === content ? [] : [{ kind: "file", path, content, isShared }];
}

function wouldLoseWork(installer: Installer, state: State, change: Change): boolean {
  if (change.kind === "canary" || (change.kind === "remove" && change.keepsFolder)) return false;
  const holding = holdingOf(installer, change.name);
  const isExpected =
    change.kind === "put" && (holds(holding, change.candidate.entry) || holds(holding, change.replaces));
  return !isExpected && !isUnedited(holding, state, change.name);
}

/** Throws before anything is asked. The commit looks again. */
export async function checkNothingLost(installer: Installer, changes: Change[]): Promise<void> {
  const lost = !installer.options.force && changes.find((change) => wouldLoseWork(installer, installer.state, change));
  if (lost) throw await editConflict(installer, lost.name, holdingOf(installer, lost.name));
}

/** One commit's view of the state, and the steps that lead from it to the new one. */
class Commit {
  readonly steps: Edit[] = [];
  readonly removed: string[] = [];
  readonly revoked: string[] = [];
  readonly state: State;
  readonly #installer: Installer;
  readonly #work: string;

  constructor(installer: Installer, work: string) {
    this.#installer = installer;
    this.#work = work;
    this.state = new State(installer.place);
  }

  make(change: Change): void {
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

  /** Takes out each skill that came with another, and that nothing uses any more. */
  prune(): void {
    const { state } = this;
    const isOrphan = (name: string) =>
      state.entry(name)?.indirect &&
      state.usersOf(name).length === 0 &&
      isUnedited(holdingOf(this.#installer, name), state, name);
    const isUntouched = (name: string) => !this.steps.some(({ path }) => path === this.#installer.installPath(name));
    for (let orphan: string | undefined = ""; orphan !== undefined; ) {
      orphan = state.names.find((name) => isOrphan(name) && isUntouched(name));
      if (orphan !== undefined) this.#remove(orphan);
    }
  }

  #put(
    { name, candidate, isRollback }: Change & { kind: "put" },
    now: Locked | undefined,
    installed: Installed | undefined,
  ): void {
    const { entry, files } = candidate;
    const [before, earlier] = [installed?.entry ?? now, installed?.history ?? []];
    const isSame = before !== undefined && isSameVersion(before, entry);
    // A change of modes or of pins leaves the digest as it is. A new folder also shows it to a running server.
    if ((before && !isSame) || !holds(holdingOf(this.#installer, name), entry)) {
      const staged = join(this.#work, String(this.steps.length));
      carryLocal(this.#installer, name, files, staged);
      writeFiles(staged, files);
      this.steps.push({ kind: "folder", path: this.#installer.installPath(name), staged });
    }
    this.steps.push(...linkEdits(this.#installer.place, name, installed?.entry.agents ?? [], entry.agents ?? []));
    const history = isRollback
      ? earlier.slice(1)
      : before && !isSame
        ? [before, ...earlier].slice(0, KEPT_VERSIONS)
        : earlier;
    const kept = isSame ? installed : undefined;
    this.state.lock.skills.set(name, entry);
    this.state.ledger.set(name, { entry, origin: candidate.origin ?? kept?.origin, history, canary: kept?.canary });
  }

  #remove(name: string, keepsFolder = false): void {
    const { place, host } = this.#installer;
    const path = this.#installer.installPath(name);
    if (!keepsFolder) warnOfLocal(this.#installer, name);
    if (!keepsFolder) {
      this.steps.push(...linkEdits(place, name, this.state.entry(name)?.agents ?? [], []));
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

/** Folders, links, approvals, ledger and lock file change together or not at all. Gives the names that were removed. */
export async function commit(installer: Installer, { changes, approvals = [], keepsLock }: Plan): Promise<string[]> {
  const { host, place, dialogue, options } = installer;
  let [removed, revoked]: [string[], string[]] = [[], []];
  dialogue.signal.throwIfAborted();
  await transact(place, (work) => {
    const made = new Commit(installer, work);
    for (const change of changes) made.make(change);
    if (!keepsLock) made.prune();
    ({ removed, revoked } = made);
    const files = approvals.map(([name, each]) =>
      host.approvals.prepare(installer.installPath(name), each, options.scope !== "workspace"),
    );
    return [
      ...made.steps,
      ...files.flatMap(({ path, text }) => fileEdit(path, text)),
      ...fileEdit(place.ledger, formatLedger(place, made.state.ledger)),
      ...(keepsLock ? [] : fileEdit(place.lock, formatLock(made.state.lock.skills), true)),
    ];
  });
  for (const installPath of revoked) host.approvals.noteRevoked(installPath);
  return removed;
}
