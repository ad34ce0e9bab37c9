import { CacheKind } from "../contract/caches.js";
import type { Failure } from "../contract/errors.js";
import { formatLimits } from "../contract/limits.js";
import { formatPermission } from "../contract/permission.js";
import type { EffectRecord, RunContext, RunDetails, Status } from "../contract/record.js";
import type { LogEntry, RunInfo } from "../contract/result.js";
import { KB, MB } from "../contract/units.js";
import { sha256 } from "../disk/files.js";
import type { ExecutionMode } from "../effects/mode.js";
import { contextOf, type HistoryEntry, type Payload } from "../history/chain.js";
import { environment } from "../history/environment.js";
import type { History } from "../history/history.js";
import { JournalWriter } from "../history/journal.js";
import type { Privacy } from "../history/privacy.js";
import { packCode } from "../history/stored-code.js";
import type { TraceParent } from "../history/telemetry/settings.js";
import { Trail } from "../history/trail.js";
import type { StoredContext } from "../storage/history-table.js";
import type { CallOptions } from "./options.js";
import type { Reached } from "./stages.js";

const PAYLOAD_BYTES = { usual: 8 * MB, asked: 256 * MB };
const LONG_TEXT = 64 * KB;
/** What the records of calls with one authority share, by the authority's key. */
const CONTEXTS = new CacheKind<string, StoredContext>();

/** SQLite's text ends at a zero byte, and cannot hold half a surrogate pair. */
const storable = (text: string): string => text.slice(0, 300).toWellFormed().replaceAll("\0", "\uFFFD");

/** Writing out a long text as JSON costs several times what hashing it does. */
const hashLongText = (_key: string, value: unknown) =>
  typeof value === "string" && value.length > LONG_TEXT ? sha256(value) : value;

/** What a record takes from its call. */
interface RecordedCall {
  readonly host: { history: History; workspace: string };
  readonly parent: { run: RunInfo; recording: Recording } | undefined;
  readonly options: CallOptions;
  readonly mode: ExecutionMode;
  readonly run: RunInfo;
  readonly reached: Reached;
  readonly privacy: Privacy;
  readonly trace: TraceParent | undefined;
  readonly cwd: string;
  readonly idempotencyKey: string;
  readonly isPart: boolean;
  readonly step: { label: string; begun?: object } | undefined;
  log(entry: Omit<LogEntry, "skill">): void;
}

/** One call's record, from its start until history has it. */
export class Recording {
  readonly startedAt: number;
  readonly trail: Trail;
  journal: JournalWriter | undefined;
  /** The granted variables that were set. */
  variables: string[] = [];
  cost = 0;
  notes: RunDetails["notes"];
  /** Notes that quote the input or the output. They go over the others where the payload is kept. */
  payloadNotes: RunDetails["notes"];
  /** What the skill returned, before it was checked. */
  returned: unknown;
  /** Whether a dry run gave made-up answers to this call, or to one under it. */
  isSimulated = false;
  readonly #call: RecordedCall;
  #isElsewhere = false;
  #hasChangesBelow = false;
  #input: { value: unknown; size: number; hash?: string } | undefined;

  constructor(call: RecordedCall, startedAt: number) {
    this.#call = call;
    this.startedAt = startedAt;
    this.trail = new Trail((effect) => this.writeAhead(effect), call.privacy.hide);
  }

  /** Whether the call stands for a workflow that another process runs and records. */
  get isElsewhere(): boolean {
    return this.#isElsewhere;
  }

  leaveToOtherProcess(): void {
    this.#isElsewhere = true;
  }

  setInput(value: unknown, size: number): void {
    this.#input = { value: this.#call.privacy.noteInput(value), size };
  }

  startJournal(): JournalWriter | undefined {
    const { options, mode, reached } = this.#call;
    if (mode.simulation || (reached.setup?.config.history?.payloads === "none" && !options.record)) return undefined;
    this.journal = new JournalWriter(this.#maxBytes());
    return this.journal;
  }

  /** Hashes the input. A cell calls this while it works, so that the hash adds no time to the call. */
  readonly hashInput = (): void => {
    if (this.#input) this.#input.hash ??= this.hashOf(this.#input.value, this.#input.size);
  };

  /** Puts this call and those above it on disk as under way. It throws if it cannot. */
  writeAhead(effect?: EffectRecord): void {
    const runs = [];
    for (let each: Recording | undefined = this; each && !each.#isElsewhere; each = each.#call.parent?.recording) {
      const recording = each;
      runs.push({ id: each.#call.run.id, entry: () => recording.#entry("running") });
    }
    this.#call.host.history.writeAhead(runs, effect);
  }

  /** Rewrites the running record, so that readers see the notes so far. */
  refresh(): void {
    this.#call.host.history.refresh(this.#entry("running"));
  }

  finish(outcome: { output: unknown; size: number } | { error: Failure }): void {
    const { host, parent, options, mode, reached, privacy } = this.#call;
    if (mode.isDryRun) this.#noteSimulated();
    if (this.#isElsewhere) return;
    const failure = "error" in outcome ? outcome.error : undefined;
    if (options.relayed?.isRoutine && !failure && this.trail.isQuiet && host.history.withdraw(this.#call.run.id))
      return;
    const payloads = options.record ? "all" : (reached.setup?.config.history?.payloads ?? "failed");
    const hasPayload = !mode.simulation && (payloads === "all" || (payloads === "failed" && failure !== undefined));
    if (hasPayload && this.payloadNotes) this.notes = { ...this.notes, ...this.payloadNotes };
    const output = privacy.withoutSecretFields("output", "output" in outcome ? outcome.output : this.returned);
    const outputHash = "output" in outcome ? this.hashOf(output, outcome.size) : undefined;
    // The payload comes first, since it teaches the redactor credentials that the logs and the error may repeat.
    const payload = hasPayload ? this.#payload(output) : undefined;
    const entry = this.#entry(failure ? "failed" : "ok", failure, outputHash, hasPayload);
    entry.payload = payload;
    host.history.add(entry);
    if (!this.trail.hasChanges && !this.#hasChangesBelow) return;
    // `runs undo` or `runs apply` may follow the outermost call at once, from another process.
    if (parent) parent.recording.#hasChangesBelow = true;
    else host.history.flush();
  }

  /** SHA-256 of a value's JSON, with hidden values marked, and each text over 64K characters replaced by its own SHA-256. */
  hashOf(value: unknown, size: number): string {
    return sha256(
      JSON.stringify(this.#call.host.history.redactor.value(value), size > LONG_TEXT ? hashLongText : undefined),
    );
  }

  #noteSimulated(): void {
    const { reached, parent, run, log } = this.#call;
    if (!this.isSimulated && !reached.effects?.isSimulated) return;
    run.simulated = true;
    if (parent) parent.recording.isSimulated = true;
    else log({ level: "warn", message: "This result rests on made-up answers, since a dry run sends no request." });
  }

  #maxBytes(): number {
    const { options, reached } = this.#call;
    return Math.max(
      reached.setup?.config.history?.payloadSize ?? PAYLOAD_BYTES.usual,
      options.record ? PAYLOAD_BYTES.asked : 0,
    );
  }

  #entry(status: Status, error?: Failure, outputHash?: string, hasPayload = false): HistoryEntry {
    const { run, parent, options, mode, host, trace, privacy, step, isPart } = this.#call;
    const { redactor } = host.history;
    const { traceId, cpuMs, peakMemoryKb, cached, unsandboxed } = run;
    this.hashInput();
    const more = this.trail.details();
    const details: RunDetails = {
      traceId,
      cpuMs,
      peakMemoryKb,
      inputHash: this.#input?.hash,
      outputHash,
      cached,
      unsandboxed,
    };
    if (mode.isDryRun) details.dryRun = true;
    if (isPart) details.part = true;
    if (parent && step) details.step = step.label;
    if (options.door === "replay" && !parent) details.replayOf = mode.simulation?.run?.id;
    if (hasPayload && !redactor.isIdle) details.hidden = redactor.names;
    if (trace) details.traceparent = `00-${trace.traceId}-${trace.spanId}-${trace.flags}`;
    // Both streams of a command are its output, which the payload has where it is kept.
    const recorded =
      error && more?.command
        ? { ...error, details: { ...error.details, stdout: undefined, stderr: undefined } }
        : error;
    if (more || error || this.notes)
      Object.assign(details, privacy.forRecord({ ...more, notes: this.notes }, recorded, hasPayload));
    return {
      kind: "run",
      id: run.id,
      parent: parent?.run.id ?? null,
      skill: run.version ? run.skill : storable(privacy.hide(run.skill)),
      version: storable(run.version),
      caller: options.caller ? storable(String(options.caller)) : "",
      door: options.door ?? "api",
      status,
      code: error?.code ?? null,
      startedAt: this.startedAt,
      durationUs: Math.round(run.durationMs * 1000),
      costMicros: Math.round(this.cost * 1e6),
      context: this.#context(),
      body: JSON.stringify(details),
      mayBeRetry: run.id === options.id || step?.begun ? true : undefined,
    };
  }

  #context(): StoredContext {
    const { host, cwd, reached } = this.#call;
    const { setup, verified, authority } = reached;
    const skill = reached.resolution?.skill;
    const contexts = setup?.caches.named(CONTEXTS);
    const known = authority && contexts?.get(authority.key);
    if (known) return known;
    // Statistics add up the runs that share a context, so it must not name the folder of one call's uploads.
    const uploads = authority?.grant.uploads;
    const grant = authority && {
      permissions: authority.grant.permissions
        .filter(({ target }) => !uploads || target !== uploads)
        .map(formatPermission),
      denials: authority.grant.denials.map(formatPermission),
    };
    const context = contextOf({
      ...{
        kind: skill?.contract.kind,
        path: skill?.path,
        manifest: Object.keys(skill?.sources ?? {})[0],
        digest: verified?.snapshot.digest,
        identity: verified?.identity,
      },
      cwd: cwd === host.workspace ? undefined : cwd,
      ...{ workspace: host.workspace, grant, limits: authority && formatLimits(authority.limits) },
      ...{
        owner: skill?.contract.owner,
        sla: skill?.contract.sla,
        label: setup?.config.history?.label,
        environment: environment(),
      },
    } satisfies RunContext);
    if (authority && !uploads) contexts?.set(authority.key, context);
    return context;
  }

  #payload(output: unknown): Payload {
    const { host, run, mode, privacy } = this.#call;
    const { verified, authority } = this.#call.reached;
    const { redactor } = host.history;
    const { credentials } = privacy;
    this.journal?.scan(privacy.scan);
    privacy.scan([output, this.payloadNotes]);
    if (credentials.isOverloaded) return { note: "It could read more secrets than can be hidden." };
    const notes: string[] = [];
    const encode = (name: string, value: unknown, size = 0) => {
      const json = size > this.#maxBytes() ? "" : JSON.stringify(privacy.hide(value));
      if (json === undefined || (json !== "" && Buffer.byteLength(json) <= this.#maxBytes())) return json;
      notes.push(`Its ${name} was too large to keep.`);
      return undefined;
    };
    const payload: Payload = {
      input: encode("input", this.#input?.value, this.#input?.size),
      output: encode("output", output),
    };
    const given = {
      id: run.id,
      traceId: run.traceId,
      idempotencyKey: this.#call.idempotencyKey,
      dryRun: mode.isDryRun,
    };
    const facts = {
      run: given,
      startedAt: this.startedAt,
      variables: this.variables,
      limits: { ...authority?.limits },
    };
    const encoded = payload.input === undefined ? undefined : this.journal?.encode(facts, redactor, privacy);
    if (encoded && "note" in encoded) notes.push(encoded.note);
    else if (encoded && verified) {
      const { skill, snapshot } = verified;
      Object.assign(payload, encoded, {
        code: { digest: snapshot.digest, read: () => packCode(skill.path, snapshot.files, redactor, credentials) },
      });
    }
    return { ...payload, note: notes.join(" ") || undefined };
  }
}
