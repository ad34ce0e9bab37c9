import { lstatSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import type { Pins } from "../contract/installation.js";
import { didYouMean } from "../contract/nearest.js";
import { looseName } from "../contract/reference.js";
import { statOf } from "../disk/paths.js";
import { type InstallLayout, type InstallScope, installLayouts } from "../packages/locks/layout.js";
import { type Ledger, readLedger } from "../packages/locks/ledger.js";
import { type Lock, type LockEntry, readLock } from "../packages/locks/lock-file.js";
import type { FoundSkill } from "../packages/sources/discover.js";
import { kindOfSource } from "../packages/sources/kinds.js";
import type { FetchContext, Source, SourceRequest } from "../packages/sources/source.js";
import { TreeWalker } from "../packages/sources/tree.js";
import { Store } from "../packages/store/store.js";
import type { Policy } from "../policy/config.js";
import type { Setup } from "../resolution/resolver.js";
import type { Host } from "../runtime/index.js";
import { checkWithinWorkspace } from "./links.js";
import { checkSourceAllowed, minimumAgeOf } from "./source-policy.js";

/** How an install talks to the user. `confirm` and `choose` are absent when nobody can answer. */
export interface Dialogue {
  signal: AbortSignal;
  warn(message: string): void;
  confirm?(heading: string, points: string[], question: string): Promise<boolean>;
  /** Shows a diff before any question about it. */
  showDiff?(diff: string): void;
  choose?(found: FoundSkill[]): Promise<string[]>;
}

interface InstallOptions {
  scope: InstallScope;
  yes?: boolean;
  /** Overwrites local edits, after saving a copy of them. */
  force?: boolean;
  /** Accepts a new version that has lost its trusted signature. */
  allowUnsigned?: boolean;
  /** The rules whose findings do not block, each as `<rule>` or `<skill>:<rule>`. */
  accept?: string[];
  /** Reports each replaced version's diff. */
  diff?: boolean;
  /** Reports what would be installed, and neither asks nor changes anything. */
  dryRun?: boolean;
  /** The command only looks at sources, so the policy on what may be installed does not apply. */
  onlyReads?: boolean;
}

/** A scope's lock file and ledger, as read at one moment. */
export class InstallState {
  readonly lock: Lock;
  readonly ledger: Ledger;

  constructor(layout: InstallLayout) {
    this.lock = readLock(layout.lock);
    // The ledger outlives a checkout. Ignore its entries that have neither a lock entry nor a folder, as in a fresh
    // clone.
    const isThere = (name: string) => this.lock.skills.has(name) || statOf(join(layout.root, name), lstatSync);
    this.ledger = new Map([...readLedger(layout)].filter(([name]) => isThere(name)));
  }

  entry(name: string): LockEntry | undefined {
    return this.lock.skills.get(name) ?? this.ledger.get(name)?.entry;
  }

  get names(): string[] {
    return [...new Set([...this.lock.skills.keys(), ...this.ledger.keys()])].sort();
  }

  /** The installed skills whose `uses` names this skill. */
  usersOf(name: string): string[] {
    return this.names.filter((user) => Object.hasOwn(this.entry(user)?.uses ?? {}, name));
  }
}

/** The sources that one command has open. Each is fetched once, however many skills come from it. */
class OpenSources {
  readonly context: FetchContext;
  readonly #policy: Policy | undefined;
  readonly #open = new Map<string, Promise<TreeWalker>>();

  constructor(context: FetchContext, policy: Policy | undefined) {
    this.context = context;
    this.#policy = policy;
  }

  /** Applies the policy before the fetch, so that a source which it refuses is never contacted. */
  #contextFor(source: Source): FetchContext {
    if (!this.#policy) return this.context;
    checkSourceAllowed(this.#policy, source, this.context.base);
    const age = minimumAgeOf(this.#policy, source, this.context.base);
    const releasedBefore = age > 0 ? Date.now() - age : undefined;
    return { ...this.context, releasedBefore, needsOwnCommit: this.#policy.sourceLists.length > 0 };
  }

  async open(request: SourceRequest): Promise<TreeWalker> {
    this.context.signal.throwIfAborted();
    const context = this.#contextFor(request.source);
    const { type, location, ref, registry, commit, release, asset, server } = request.source;
    const { refAndPath, artifact } = request;
    const key = JSON.stringify([
      type,
      location,
      registry,
      commit ?? release ?? ref,
      asset,
      refAndPath,
      server,
      artifact,
    ]);
    const opening =
      this.#open.get(key) ??
      kindOfSource(request.source)
        .open(request, context)
        .then((tree) => new TreeWalker(tree));
    this.#open.set(key, opening);
    return opening;
  }

  async close(): Promise<void> {
    for (const each of await Promise.allSettled(this.#open.values()))
      if (each.status === "fulfilled") each.value.tree.close?.();
  }
}

/** What the steps of one command share. Fetching and prompting hold no lock, so the commit reads the state again. */
export class Installer {
  readonly host: Host;
  readonly setup: Setup;
  readonly options: InstallOptions;
  readonly dialogue: Dialogue;
  readonly layout: InstallLayout;
  readonly sources: OpenSources;
  readonly store: Store;
  readonly #pins = new Map<string, Promise<Pins>>();
  #state: InstallState | undefined;

  constructor(host: Host, setup: Setup, options: InstallOptions, dialogue: Dialogue) {
    this.host = host;
    this.setup = setup;
    this.options = options;
    this.dialogue = dialogue;
    this.layout = installLayouts(host)[options.scope];
    const { root, lock, base } = this.layout;
    const outputs = [root, lock, host.home];
    this.sources = new OpenSources(
      {
        home: host.home,
        base,
        outputs,
        signal: dialogue.signal,
        canAsk: !!dialogue.confirm,
      },
      options.onlyReads ? undefined : setup.config.policy,
    );
    this.store = new Store(host.home);
  }

  get state(): InstallState {
    if (!this.#state && this.layout.scope === "workspace") checkWithinWorkspace(this.host.workspace, this.layout.root);
    this.#state ??= new InstallState(this.layout);
    return this.#state;
  }

  /** Resolves a set of packages once for the command, because skills that are added together often share a set. */
  resolveOnce(setName: string, resolve: () => Promise<Pins>): Promise<Pins> {
    const pins = this.#pins.get(setName) ?? resolve();
    this.#pins.set(setName, pins);
    return pins;
  }

  installPath(name: string): string {
    return join(this.layout.root, name);
  }

  /** Maps a name that the user typed to the name that the skill is installed under. */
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
    throw new SkillcellError("not_found", `Skillcell did not install \`${typed}\` in the ${this.layout.scope} scope.`, {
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
