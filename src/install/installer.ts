import { lstatSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { didYouMean } from "../contract/nearest.js";
import { looseName } from "../contract/reference.js";
import { statOf } from "../disk/paths.js";
import { type Ledger, readLedger } from "../packages/locks/ledger.js";
import { type Lock, type Locked, readLock } from "../packages/locks/lock-file.js";
import { type InstallScope, type Place, placesOf } from "../packages/locks/places.js";
import type { Found } from "../packages/sources/discover.js";
import { Sources } from "../packages/sources/sources.js";
import { Store } from "../packages/store/store.js";
import type { Setup } from "../resolution/resolver.js";
import type { Host } from "../runtime/index.js";
import { checkWithinWorkspace } from "./links.js";

/** The person's side of an install. Where nobody can answer, the questions are absent. */
export interface Dialogue {
  signal: AbortSignal;
  warn(message: string): void;
  confirm?(heading: string, points: string[], question: string): Promise<boolean>;
  choose?(found: Found[]): Promise<string[]>;
}

export interface InstallOptions {
  scope: InstallScope;
  yes?: boolean;
  /** Goes over local edits. A copy of them is kept. */
  force?: boolean;
  /** Lets a version through that has lost its trusted signature. */
  allowUnsigned?: boolean;
}

/** A place's lock file and ledger, as read at one moment. */
export class State {
  readonly lock: Lock;
  readonly ledger: Ledger;

  constructor(place: Place) {
    this.lock = readLock(place.lock);
    // A fresh clone at the same path, or another branch, has neither the entry nor the folder.
    const isThere = (name: string) => this.lock.skills.has(name) || statOf(join(place.root, name), lstatSync);
    this.ledger = new Map([...readLedger(place)].filter(([name]) => isThere(name)));
  }

  entry(name: string): Locked | undefined {
    return this.lock.skills.get(name) ?? this.ledger.get(name)?.entry;
  }

  get names(): string[] {
    return [...new Set([...this.lock.skills.keys(), ...this.ledger.keys()])].sort();
  }

  /** The skills whose `uses` names one. */
  usersOf(name: string): string[] {
    return this.names.filter((user) => Object.hasOwn(this.entry(user)?.uses ?? {}, name));
  }
}

/** What the steps of one command share. Fetching and asking hold no lock: the commit reads the state again. */
export class Installer {
  readonly host: Host;
  readonly setup: Setup;
  readonly options: InstallOptions;
  readonly dialogue: Dialogue;
  readonly place: Place;
  readonly sources: Sources;
  readonly store: Store;
  #state: State | undefined;

  constructor(host: Host, setup: Setup, options: InstallOptions, dialogue: Dialogue) {
    this.host = host;
    this.setup = setup;
    this.options = options;
    this.dialogue = dialogue;
    this.place = placesOf(host)[options.scope];
    const { root, lock, base } = this.place;
    const outputs = [root, lock, host.home];
    this.sources = new Sources({ home: host.home, base, outputs, signal: dialogue.signal, canAsk: !!dialogue.confirm });
    this.store = new Store(host.home);
  }

  get state(): State {
    if (!this.#state && this.place.scope === "workspace") checkWithinWorkspace(this.host.workspace, this.place.root);
    this.#state ??= new State(this.place);
    return this.#state;
  }

  installPath(name: string): string {
    return join(this.place.root, name);
  }

  /** The name that a skill is installed under, from one that calls it. */
  async installedName(typed: string): Promise<string> {
    const { names } = this.state;
    const { entries } = await this.setup.catalog.scan();
    const listed = entries.find(
      ({ name, path, installation }) => name === typed && path === this.installPath(installation?.name ?? ""),
    );
    const same = (name: string) => looseName(name) === looseName(typed.normalize("NFC"));
    const found = names.includes(typed) ? typed : (listed?.installation?.name ?? names.find(same));
    if (found !== undefined) return found;
    const elsewhere = entries.find(({ name, installation }) => installation && same(name));
    throw new SkillcellError("not_found", `Skillcell did not install \`${typed}\` in the ${this.place.scope} scope.`, {
      hint: elsewhere
        ? `Add \`--scope ${elsewhere.scope}\`.`
        : (didYouMean(typed, names) ?? "`skillcell verify` lists what it did."),
    });
  }

  async close(): Promise<void> {
    await this.sources.close();
    this.store.close();
  }
}
