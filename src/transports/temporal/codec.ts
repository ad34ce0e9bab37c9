import { hash } from "node:crypto";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { Client, type Connection } from "@temporalio/client";
import type { Payload, PayloadCodec, SerializationContext } from "@temporalio/common";
import { SkillcellError } from "../../contract/errors.js";
import { KB, MB } from "../../contract/units.js";
import type { Address } from "./address.js";
import { PART_POLL_MS, PART_TYPE } from "./messages.js";

const INLINE_BYTES = 16 * KB;
/** Temporal logs a warning for a payload over 512 KB, and refuses one over 2 MB. */
const PART_BYTES = 500 * KB;
const PARTS_AT_ONCE = 8;
const MOST_BYTES = 512 * MB;
const [JSON_TEXT, PACKED, IN_PARTS] = ["json/plain", "skillcell/gzip-1", "skillcell/parts-1"];

const encodingOf = ({ metadata }: Payload): string => Buffer.from(metadata?.encoding ?? []).toString();
const payloadOf = (encoding: string, data: Uint8Array): Payload => ({
  metadata: { encoding: Buffer.from(encoding) },
  data,
});

async function inBatches<Item, Value>(items: Item[], work: (item: Item) => Promise<Value>): Promise<Value[]> {
  const values: Value[] = [];
  for (let at = 0; at < items.length; at += PARTS_AT_ONCE)
    values.push(...(await Promise.all(items.slice(at, at + PARTS_AT_ONCE).map(work))));
  return values;
}

/**
 * Keeps every payload in a run's history small. A large one is compressed, and if that is not enough it is cut into parts.
 * Temporal is the only store that all workers share, so each part is the input of a workflow of its own.
 */
export class LargePayloads implements PayloadCodec {
  readonly #client: Client;
  readonly #address: Address;
  readonly #mayCut: boolean;

  /**
   * Parts are deleted with their run. So `mayCut` must be false for a payload that outlives runs, such as a schedule's.
   */
  constructor(connection: Connection, address: Address, mayCut = true) {
    this.#mayCut = mayCut;
    this.#client = new Client({ connection, namespace: address.namespace });
    this.#address = address;
  }

  encode(payloads: Payload[], context?: SerializationContext): Promise<Payload[]> {
    const owner = this.#mayCut && context && "workflowId" in context ? context.workflowId : undefined;
    return Promise.all(payloads.map((payload) => this.#encode(payload, owner)));
  }

  decode(payloads: Payload[]): Promise<Payload[]> {
    return Promise.all(payloads.map((payload) => this.#decode(payload)));
  }

  async #encode(payload: Payload, owner: string | undefined): Promise<Payload> {
    if (!payload.data || payload.data.length <= INLINE_BYTES || encodingOf(payload) !== JSON_TEXT) return payload;
    const packed = await promisify(gzip)(payload.data, { level: 1 });
    if (packed.length <= INLINE_BYTES || owner === undefined) return payloadOf(PACKED, packed);
    const parts = Array.from({ length: Math.ceil(packed.length / PART_BYTES) }, (_, at) =>
      packed.subarray(at * PART_BYTES, (at + 1) * PART_BYTES),
    );
    const digests = await inBatches(parts, (part) => this.#store(owner, part));
    return payloadOf(IN_PARTS, Buffer.from(JSON.stringify({ owner, digests })));
  }

  async #decode(payload: Payload): Promise<Payload> {
    const encoding = encodingOf(payload);
    if (!encoding.startsWith("skillcell/")) return payload;
    let packed = Buffer.from(payload.data ?? []);
    if (encoding === IN_PARTS) {
      const { owner, digests } = JSON.parse(packed.toString()) as { owner: string; digests: string[] };
      packed = Buffer.concat(await inBatches(digests, (digest) => this.#fetch(owner, digest)));
    } else if (encoding !== PACKED)
      throw new SkillcellError("incompatible", "A newer version of Skillcell wrote this run.");
    return payloadOf(JSON_TEXT, await promisify(gunzip)(packed, { maxOutputLength: MOST_BYTES }));
  }

  async #store(owner: string, part: Uint8Array): Promise<string> {
    const digest = hash("sha256", part);
    await this.#client.workflow.start(PART_TYPE, {
      workflowId: `${owner}/${digest}`,
      taskQueue: this.#address.taskQueue,
      args: [owner, new Uint8Array(part)],
      workflowIdConflictPolicy: "USE_EXISTING",
      startDelay: PART_POLL_MS,
    });
    return digest;
  }

  async #fetch(owner: string, digest: string): Promise<Uint8Array> {
    const { history } = await this.#client.workflowService.getWorkflowExecutionHistory({
      namespace: this.#address.namespace,
      execution: { workflowId: `${owner}/${digest}` },
      maximumPageSize: 1,
    });
    const part = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads?.[1]?.data;
    if (part && hash("sha256", part) === digest) return part;
    throw new SkillcellError("integrity", `A part of a payload of the run \`${owner}\` is not what was stored.`);
  }
}
