import { randomBytes } from "node:crypto";
import { qualifiedName, type Skill } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import type { Delivery, Fleet, RemoteCall } from "../../contract/fleet.js";
import { MAX_WAIT_MS } from "../../contract/limits.js";
import { MB } from "../../contract/units.js";
import type { Host } from "../../runtime/index.js";
import { type ServedAction, type SkillAdvert, servedSkill } from "./advert.js";
import { Attempts, unreadable } from "./attempts.js";
import { contractsNamed, firstFitting, rankContracts, unserved } from "./choice.js";
import { Directory } from "./directory.js";
import { fetchOutputs, type SentFile, sendUploads } from "./files.js";
import { Link } from "./link.js";
import { type CallRequest, deliveryShape } from "./messages.js";
import { BUCKET, dropObject, fits, getObject, putObject } from "./objects.js";
import { PROTOCOL, SUBJECTS } from "./subjects.js";

/*
 * Runs calls on other machines through NATS. `docs/nats.md` describes the subjects and messages.
 *
 * The calling side is `NatsFleet`. Its `Directory` learns which workers serve which skills, and `Attempts` sends each
 * call and waits for the result.
 *
 * The worker's side starts in `source.ts`. `Advertiser` announces the approved skills and subscribes to their calls.
 * Each call becomes a `Job`, which `Intake` starts or queues, and `Sharing` moves queued jobs to workers with free
 * slots.
 */

/** A call that kills its worker must not go on to kill them all. */
const MOST_SENDS = 3;
/** About the longest text that Node can hold. */
const MAX_RESULT_BYTES = 500 * MB;

function requestOf(remoteCall: RemoteCall): CallRequest {
  const { caller, traceparent, deny, depth } = remoteCall;
  const left = Math.max(0, Math.ceil(remoteCall.deadline - performance.now()));
  return {
    v: PROTOCOL,
    caller,
    traceparent,
    idempotency_key: remoteCall.idempotencyKey,
    trace_id: traceparent ? undefined : remoteCall.traceId,
    timeout_ms: left <= MAX_WAIT_MS ? left : undefined,
    deny: deny.length > 0 ? deny : undefined,
    depth: depth || undefined,
    dry_run: remoteCall.dryRun || undefined,
    record: remoteCall.record || undefined,
    counted: remoteCall.isCounted || undefined,
  };
}

function lost({ cancellation: { reason } }: RemoteCall, name: string, isRepeatable: boolean): SkillcellError {
  const details = { outcome: "unknown" };
  if (reason) {
    const message = `${reason.message} Its worker did not answer, so its outcome is unknown.`;
    return new SkillcellError(reason.code, message, { details: { ...reason.details, ...details } });
  }
  return new SkillcellError("unavailable", `The worker of this call of \`${name}\` was lost. Its outcome is unknown.`, {
    hint: isRepeatable
      ? "It has no outside effect, so it is safe to call again."
      : "Check whether it took effect before you call it again.",
    retryable: isRepeatable,
    details,
  });
}

/** Calls skills on the workers of a NATS server. */
export class NatsFleet implements Fleet {
  /** This process's id among the workers and callers. */
  readonly id = randomBytes(8).toString("hex");
  readonly isGateway: boolean;
  readonly link: Link;
  readonly directory: Directory;
  onChange: () => void = () => undefined;
  /** How many remote calls are in flight. `onOutward` is called when another starts. */
  outward = 0;
  onOutward: (() => void) | undefined;
  readonly #attempts: Attempts;
  #ranking: Map<string, SkillAdvert[]> | undefined;

  constructor(link: Link, isGateway: boolean) {
    this.link = link;
    this.isGateway = isGateway;
    this.#attempts = new Attempts(link);
    this.directory = new Directory(link, this.id);
    this.directory.onChange = () => {
      this.#ranking = undefined;
      this.onChange();
    };
  }

  get #ranked(): Map<string, SkillAdvert[]> {
    this.#ranking ??= rankContracts(this.directory.adverts);
    return this.#ranking;
  }

  skills(): Skill[] {
    return Array.from(this.#ranked.values(), ([first]) => servedSkill(first as SkillAdvert));
  }

  async find(name: string, range: string | undefined): Promise<Skill> {
    const known = () => firstFitting(contractsNamed(this.#ranked, name), range);
    if (!known()) await this.directory.seek(name);
    if (!known()) await this.directory.rollCall();
    const found = known();
    if (!found) throw unserved(this.directory.adverts, this.link.name, name, range);
    return servedSkill(found);
  }

  async send(remoteCall: RemoteCall): Promise<Delivery> {
    let object: string | undefined;
    const files: NonNullable<CallRequest["files"]> = [];
    this.outward++;
    try {
      this.onOutward?.();
      if (remoteCall.uploads.length > 0) await sendUploads(this.link, remoteCall, files);
      const json = JSON.stringify(remoteCall.input);
      const more = { files: files.length > 0 ? files : undefined, bucket: this.#bucketFor(remoteCall) };
      if (!fits(this.link, JSON.stringify({ ...requestOf(remoteCall), ...more }) + json))
        object = await putObject(this.link, "input", json);
      return await this.#deliver(remoteCall, more, object ? `"input_object":"${object}"` : `"input":${json}`);
    } finally {
      this.outward--;
      if (object && this.link.isUp) await dropObject(this.link, object);
      for (const file of this.link.isUp ? files : []) await dropObject(this.link, file.object);
    }
  }

  async close(): Promise<void> {
    this.#attempts.close();
    this.directory.close();
    await this.link.close();
  }

  /** Naming a bucket asks the worker for the files that the call writes. */
  #bucketFor({ receiveFile, action }: RemoteCall): string | undefined {
    const mayWrite = action.reaches?.some((kind) => kind === "fs-write" || kind === "skill");
    return receiveFile && mayWrite && this.link.connection.info?.jetstream ? BUCKET : undefined;
  }

  async #deliver(remoteCall: RemoteCall, more: CallRequest, input: string): Promise<Delivery> {
    const { skill, action, cancellation } = remoteCall;
    const { pin, isRepeatable } = action as ServedAction;
    const name = qualifiedName(skill.contract, action);
    for (let sends = 1; ; sends++) {
      cancellation.throwIfCancelled();
      const request = { ...requestOf(remoteCall), ...more };
      const ending = await this.#attempts.send(SUBJECTS.call(name, pin), request, input, remoteCall);
      if (ending instanceof SkillcellError) throw ending;
      if (typeof ending === "object") return this.#read(ending.answer, remoteCall);
      if (ending === "unserved") {
        const hasIt = (each: SkillAdvert) =>
          each.name === skill.contract.name && each.actions.some((a) => a.pin === pin);
        this.directory.forget(({ skills }) => skills.some(hasIt));
        throw unserved([], this.link.name, name);
      }
      if (!isRepeatable || sends === MOST_SENDS || cancellation.reason) throw lost(remoteCall, name, isRepeatable);
      await cancellation.race(this.link.settled());
    }
  }

  async #read(answer: Record<string, unknown>, remoteCall: RemoteCall): Promise<Delivery> {
    const { cancellation } = remoteCall;
    const object = typeof answer.result_object === "string" ? answer.result_object : undefined;
    let delivery: Delivery & { files?: SentFile[] };
    try {
      const whole = object && JSON.parse((await getObject(this.link, "result", object, MAX_RESULT_BYTES)).toString());
      delivery = deliveryShape.parse(whole ?? answer);
    } catch (error) {
      throw unreadable(error);
    }
    if (object) await dropObject(this.link, object);
    if (delivery.files) await fetchOutputs(this.link, remoteCall, delivery.files);
    // The worker knows that the call was cancelled, and not why.
    if (!delivery.ok && delivery.error.code === "cancelled" && cancellation.reason)
      delivery.error = cancellation.reason;
    return delivery;
  }
}

/** Connects the host to the workers. The host closes the fleet when it closes. */
export async function joinFleet(host: Host, url: string, isGateway: boolean): Promise<NatsFleet> {
  const fleet = new NatsFleet(await Link.open(url, (message) => host.history.onError(message)), isGateway);
  host.join(fleet);
  await fleet.link.confirm();
  return fleet;
}
