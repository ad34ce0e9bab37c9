import type { Failure } from "../contract/errors.js";
import { formatLimits } from "../contract/limits.js";
import { formatPermission } from "../contract/permission.js";
import type { EffectRecord, RunContext, RunDetails, Status } from "../contract/record.js";
import { KB, MB } from "../contract/units.js";
import { contextOf, digestText, type HistoryEntry, type Payload, type StoredContext } from "../history/chain.js";
import { environment } from "../history/environment.js";
import { JournalWriter } from "../history/journal.js";
import { packCode } from "../history/kept-code.js";
import { Trail } from "../history/trail.js";
import type { Call } from "./call.js";

const PAYLOAD_BYTES = { usual: 8 * MB, asked: 256 * MB };
const LONG_TEXT = 64 * KB;
const MAX_CONTEXTS = 1000;

/** SQLite's text ends at a zero byte, and cannot hold half a surrogate pair. */
const storable = (text: string): string => text.slice(0, 300).toWellFormed().replaceAll("\0", "\uFFFD");

/** Writing out a long text as JSON costs several times what hashing it does. */
const hashLongText = (_key: string, value: unknown) =>
  typeof value === "string" && value.length > LONG_TEXT ? digestText(value) : value;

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
  readonly #call: Call;
  #input: { value: unknown; size: number; hash?: string } | undefined;

  constructor(call: Call, startedAt: number) {
    this.#call = call;
    this.startedAt = startedAt;
    this.trail = new Trail((effect) => this.writeAhead(effect), call.privacy.hide);
  }

  setInput(value: unknown, size: number): void {
    this.#input = { value: this.#call.privacy.noteInput(value, this.#call.run), size };
  }

  startJournal(): JournalWriter | undefined {
    const { options, setup } = this.#call;
    if (options.simulation || (setup.config.history?.payloads === "none" && !options.record)) return undefined;
    this.journal = new JournalWriter(this.#maxBytes());
    return this.journal;
  }

  /** Work that can be done while the sandbox is busy. */
  readonly getAhead = (): void => {
    if (this.#input) this.#input.hash ??= this.hashOf(this.#input.value, this.#input.size);
  };

  /** Puts this call and those above it on disk as under way. It throws if it cannot. */
  writeAhead(effect?: EffectRecord): void {
    const runs = [];
    for (let each: Call | undefined = this.#call; each && !each.isElsewhere; each = each.parent) {
      const { recording } = each;
      runs.push({ id: each.run.id, entry: () => recording.#entry("running") });
    }
    this.#call.host.history.writeAhead(runs, effect);
  }

  /** Shows readers the notes so far. */
  refresh(): void {
    this.#call.host.history.refresh(this.#entry("running"));
  }

  finish(outcome: { output: unknown; size: number } | { error: Failure }): void {
    const { host, options, setup, isElsewhere, privacy } = this.#call;
    if (this.#call.dryRun) this.#noteSimulated();
    if (isElsewhere) return;
    const failure = "error" in outcome ? outcome.error : undefined;
    const kept = options.record ? "all" : (setup?.config.history?.payloads ?? "failed");
    const isKept = !options.simulation && (kept === "all" || (kept === "failed" && failure !== undefined));
    if (isKept && this.payloadNotes) this.notes = { ...this.notes, ...this.payloadNotes };
    const output = privacy.withoutSecretFields("output", "output" in outcome ? outcome.output : this.returned);
    const outputHash = "output" in outcome ? this.hashOf(output, outcome.size) : undefined;
    // The payload comes first, since it teaches the redactor credentials that the logs and the error may repeat.
    const payload = isKept ? this.#payload(output) : undefined;
    const entry = this.#entry(failure ? "failed" : "ok", failure, outputHash, isKept);
    entry.payload = payload;
    host.history.add(entry);
  }

  /** SHA-256 of a value's JSON, with hidden values marked, and each text over 64K characters replaced by its own SHA-256. */
  hashOf(value: unknown, size: number): string {
    return digestText(
      JSON.stringify(this.#call.host.history.redactor.value(value), size > LONG_TEXT ? hashLongText : undefined),
    );
  }

  #noteSimulated(): void {
    const { effects, parent, run, log } = this.#call;
    if (!this.isSimulated && !effects?.isSimulated) return;
    run.simulated = true;
    if (parent) parent.recording.isSimulated = true;
    else log({ level: "warn", message: "This result rests on made-up answers, since a dry run sends no request." });
  }

  #maxBytes(): number {
    const { options, setup } = this.#call;
    return Math.max(
      setup?.config.history?.payloadSize ?? PAYLOAD_BYTES.usual,
      options.record ? PAYLOAD_BYTES.asked : 0,
    );
  }

  #entry(status: Status, error?: Failure, outputHash?: string, isKept = false): HistoryEntry {
    const { run, parent, options, dryRun, host, trace, privacy } = this.#call;
    const { redactor } = host.history;
    const { traceId, cpuMs, peakMemoryKb, cached, unsandboxed } = run;
    this.getAhead();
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
    if (dryRun) details.dryRun = true;
    if (options.door === "replay" && !parent) details.replayOf = options.simulation?.run?.id;
    if (isKept && !redactor.isIdle) details.hidden = redactor.names;
    if (trace) details.traceparent = `00-${trace.traceId}-${trace.spanId}-${trace.flags}`;
    // Both streams of a command are its output, which the payload has where it is kept.
    const recorded =
      error && more?.command
        ? { ...error, details: { ...error.details, stdout: undefined, stderr: undefined } }
        : error;
    if (more || error || this.notes)
      Object.assign(details, privacy.forRecord({ ...more, notes: this.notes }, recorded, isKept));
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
    };
  }

  #context(): StoredContext {
    const { setup, skill, verified, authority, host, cwd } = this.#call;
    const known = authority && setup.contexts.get(authority.key);
    if (known) return known;
    const grant = authority && {
      permissions: authority.grant.permissions.map(formatPermission),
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
    if (setup?.contexts.size >= MAX_CONTEXTS) setup.contexts.clear();
    if (authority) setup.contexts.set(authority.key, context);
    return context;
  }

  #payload(output: unknown): Payload {
    const { verified, host, run, dryRun, authority, privacy } = this.#call;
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
      dryRun: dryRun !== undefined,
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
