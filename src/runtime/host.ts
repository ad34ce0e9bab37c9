import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { Catalog } from "../catalog/catalog.js";
import { rootsOf } from "../catalog/roots.js";
import { enclosingFolders, findWorkspace } from "../catalog/workspace.js";
import { Caches } from "../contract/caches.js";
import { Cancellation } from "../contract/cancellation.js";
import { messageOf, SkillcellError } from "../contract/errors.js";
import type { Fleet } from "../contract/fleet.js";
import type { Canary, StoredCopy } from "../contract/installation.js";
import { ContentCache } from "../disk/content-cache.js";
import { CheckBatch, Fingerprints } from "../disk/fingerprints.js";
import { defaultHome } from "../disk/installation.js";
import { absolutePath, isInside, realPath, statOf } from "../disk/paths.js";
import type { RemoteEngine } from "../durable/workflow-call.js";
import type { HistoryEntry } from "../history/chain.js";
import { approvalEntry } from "../history/events.js";
import { History } from "../history/history.js";
import { wantedSignals } from "../history/telemetry/settings.js";
import type { Signal, Telemetry } from "../history/telemetry/telemetry.js";
import { journalFolder } from "../packages/locks/layout.js";
import { Approvals } from "../policy/approvals.js";
import { loadConfig } from "../policy/config.js";
import { credentialsOf } from "../policy/credentials.js";
import { Resolver, type Setup } from "../resolution/resolver.js";
import type { Facilities } from "../runners/runner.js";
import { Admission } from "../sandbox/admission.js";
import { CellPool } from "../sandbox/cell/cell-pool.js";
import { Jails } from "../sandbox/jail/backends/jails.js";
import { WarmPool } from "../sandbox/warm-pool.js";
import { CacheTable } from "../storage/cache-table.js";
import { Database } from "../storage/database.js";
import { OwnContent } from "../transfer/earlier-content.js";
import { FileSweeper } from "../transfer/expiry.js";
import type { RuntimeOptions } from "./options.js";
import { RunningCalls } from "./running.js";
import { Writers } from "./writers.js";

/** What the call path needs of the installer, which is in a higher layer. `createHost` supplies it. */
export interface InstallHooks {
  /** Finishes or reverses the installs that a killed process left. */
  recover(host: Host): Promise<void>;
  endCanary(host: Host, setup: Setup, canary: Canary): Promise<void>;
}

const IDLE_MS = 5 * 60_000;

function countOption(name: string, value: number | undefined, least: number): number | undefined {
  if (value === undefined || (Number.isInteger(value) && value >= least)) return value;
  throw new SkillcellError("usage", `\`${name}\` must be a whole number, ${least} or more.`);
}

/** The services that the calls of one runtime share: the database, history, approvals and the pools of sandboxes. */
export class Host implements Facilities {
  readonly workspace: string;
  /** Where relative paths in an input start, and where programs run. It is the workspace, or a folder in it. */
  readonly cwd: string;
  readonly home: string;
  readonly contentCache: ContentCache;
  readonly database: Database;
  readonly cache: CacheTable;
  readonly history: History;
  readonly isTraced: boolean;
  readonly approvals: Approvals;
  readonly jails: Jails;
  readonly warm: WarmPool;
  readonly cells: CellPool;
  readonly admission: Admission;
  readonly calls: RunningCalls;
  readonly writers = new Writers();
  readonly ownContent = new OwnContent();
  readonly sweeper: FileSweeper;
  readonly installs: InstallHooks;
  /** A server opens a batch for the requests that arrived together, which then share each check for changed files. */
  readonly batch = new CheckBatch();
  /** Fires before the calls under way are cancelled, so that a workflow can stop where it is and be resumed. */
  readonly closing = new Cancellation();
  /** Set by a command that stays up. When that command next starts, it resumes the workflows that it left. */
  service: "serve" | "schedule" | undefined;
  /** Set by a command that runs its workflows on other machines. */
  engine: RemoteEngine | undefined;
  readonly services: NonNullable<RuntimeOptions["services"]>;
  fleet: Fleet | undefined;
  isClosed = false;
  readonly #configFile: string | undefined;
  #telemetry: Promise<Telemetry> | undefined;
  #copies: StoredCopy[] = [];
  #current: { setup: Setup; fingerprints: Fingerprints } | undefined;
  #loading: Promise<Setup> | undefined;

  constructor(options: RuntimeOptions & { cwd?: string }, isLongLived: boolean, installs: InstallHooks) {
    this.installs = installs;
    const here = (path: string) => absolutePath(process.cwd(), path);
    const current = realPath(here(options.cwd ?? "."));
    this.workspace = options.workspace === undefined ? findWorkspace(current) : realPath(here(options.workspace));
    this.cwd = isInside(this.workspace, current) ? current : this.workspace;
    this.home = realPath(options.home ? here(options.home) : defaultHome());
    if (!statOf(this.workspace)?.isDirectory()) {
      throw new SkillcellError("usage", `The workspace \`${options.workspace}\` is not a folder.`, {
        hint: "Name a folder that exists.",
      });
    }
    this.#configFile = options.config === undefined ? undefined : here(options.config);
    this.services = options.services ?? {};
    this.contentCache = new ContentCache(this.home);
    this.database = new Database(this.home);
    this.cache = new CacheTable(this.database);
    this.history = new History(this.database);
    this.calls = new RunningCalls(this.database);
    this.sweeper = new FileSweeper(this.home, this.database, (error) =>
      this.history.onError(`Expired files could not be removed. ${messageOf(error)}`),
    );
    const signals = wantedSignals();
    this.isTraced = signals.includes("traces");
    if (signals.length > 0) this.history.listeners.add((entries) => this.#export(signals, entries));
    this.approvals = new Approvals(this.home, this.workspace, (path, approval, isEverywhere) =>
      this.history.addNow(approvalEntry(path, approval, isEverywhere ? "*" : this.workspace)),
    );
    const slots = countOption("concurrency", options.concurrency, 1) ?? Math.max(8, 2 * availableParallelism());
    this.admission = new Admission(slots, countOption("queue", options.queue, 0) ?? 1000);
    this.jails = new Jails(this.home);
    this.warm = new WarmPool(Math.max(16, slots), IDLE_MS);
    this.cells = new CellPool(this.warm, this.jails, this.home, isLongLived);
  }

  /** The configuration is read again when one of its files changes, so that a new denial holds from the next call. */
  setup(): Setup | Promise<Setup> {
    if (this.#current?.fingerprints.seemUnchanged(this.batch)) return this.#current.setup;
    this.#loading ??= this.#load().finally(() => {
      this.#loading = undefined;
    });
    return this.#loading;
  }

  /** Shows copies in the store as if they were installed: each by its name, and by its install path. */
  showCopies(copies: StoredCopy[]): Setup | Promise<Setup> {
    this.#copies = copies;
    this.#current = undefined;
    return this.setup();
  }

  /** From now on, names lead to the skills of other machines. */
  join(fleet: Fleet): void {
    this.fleet = fleet;
    fleet.onChange = () => this.#current?.setup.resolver.invalidate();
    if (this.#current) this.#current.setup.catalog.fleet = fleet;
    fleet.onChange();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const reason = new SkillcellError("cancelled", "The runtime was closed.");
    this.closing.cancel(reason);
    for (const call of this.calls.keys()) call.cancellation.cancel(reason);
    await Promise.all(this.calls.values());
    await this.fleet?.close();
    await this.sweeper.close();
    const sandboxesGone = this.warm.close();
    // The last records are written while the sandboxes end.
    this.history.close();
    this.database.close();
    await sandboxesGone;
    await (await this.#telemetry)?.close();
  }

  #export(signals: Signal[], entries: HistoryEntry[]): void {
    this.#telemetry ??= import("../history/telemetry/telemetry.js").then(
      ({ Telemetry }) => new Telemetry(signals, (message) => this.history.onError(message)),
    );
    this.#telemetry.then((telemetry) => telemetry.send(entries));
  }

  async #load(): Promise<Setup> {
    const { home, workspace } = this;
    const fingerprints = new Fingerprints();
    // Every install passes through the journal, so its fingerprint also shows each change to what is installed.
    if (fingerprints.add(journalFolder(home))?.isDirectory() && readdirSync(journalFolder(home)).length > 0)
      await this.installs.recover(this);
    if (statOf(join(home, "commits")) && readdirSync(join(home, "commits")).length > 0)
      await (await import("../changes/commit.js")).recoverCommits(home);
    const enclosing = enclosingFolders(workspace);
    const config = await loadConfig(
      { home, workspace, enclosing, config: this.#configFile },
      this.contentCache,
      fingerprints,
    );
    const places = { home, workspace, workspacePaths: config.workspacePaths, userPaths: config.userPaths };
    const settings = [
      config.file,
      ...enclosing.map((folder) => join(folder, "skillcell.yaml")),
      ...["skillcell.yaml", "skillcell.lock", ".git", ".claude", ".agents", ".vscode"].map((name) =>
        join(workspace, name),
      ),
    ];
    const readOnly = [...rootsOf(places).map(({ path }) => path), ...settings].map((path) => realPath(path));
    this.history.retention = config.history ?? {};
    for (const [variable, value] of credentialsOf(config)) this.history.redactor.add(variable, value);
    const catalog = new Catalog(places, config.disabled, this.contentCache, this.#copies);
    catalog.fleet = this.fleet;
    const caches = new Caches();
    const setup = { workspace, config, catalog, resolver: new Resolver(this, catalog, caches), caches, readOnly };
    this.#current = { setup, fingerprints };
    return setup;
  }
}
