import {
  Client,
  Connection,
  type DataConverter,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
  ScheduleClient,
  WorkflowExecutionAlreadyStartedError,
} from "@temporalio/client";
import type { Address } from "../address.js";
import { LargePayloads } from "../codec.js";
import { type Memo, RUN_TYPE, type Start, TASK_TIMEOUT_MS } from "../messages.js";
import { codedErrorOf } from "./errors.js";

const CONNECT_MS = 10_000;
const RETRY_MS = 1000;

/** A connection to one task queue of one namespace. */
export class Temporal {
  readonly address: Address;
  readonly flag: string;
  readonly client: Client;
  readonly schedules: ScheduleClient;
  readonly dataConverter: DataConverter;
  readonly #connection: Connection;
  /** Requests are retried only after connecting has succeeded, so that a wrong address fails at once. */
  #isOpen = false;

  private constructor(address: Address) {
    const { delayFunction, retryableDecider } = defaultGrpcRetryOptions();
    const retrying = makeGrpcRetryInterceptor({
      delayFunction: (attempt, status) => Math.min(delayFunction(attempt, status), RETRY_MS),
      retryableDecider: (attempt, status) => this.#isOpen && retryableDecider(attempt, status),
    });
    const connection = Connection.lazy({ ...address.server, interceptors: [retrying] });
    this.address = address;
    this.flag = `--temporal ${address.text}`;
    this.dataConverter = { payloadCodecs: [new LargePayloads(connection, address)] };
    this.client = new Client({ connection, namespace: address.namespace, dataConverter: this.dataConverter });
    const whole = { payloadCodecs: [new LargePayloads(connection, address, false)] };
    this.schedules = new ScheduleClient({ connection, namespace: address.namespace, dataConverter: whole });
    this.#connection = connection;
  }

  static async connect(address: Address): Promise<Temporal> {
    const temporal = new Temporal(address);
    try {
      await temporal.#greet(CONNECT_MS);
      temporal.#isOpen = true;
      return temporal;
    } catch (error) {
      await temporal.#connection.close();
      throw codedErrorOf(error, address);
    }
  }

  async isReachable(withinMs: number): Promise<boolean> {
    const [{ status }] = await Promise.allSettled([this.#greet(withinMs)]);
    return status === "fulfilled";
  }

  /** Runs `work` with the client, and converts its errors to coded ones. */
  async using<Value>(work: (client: Client) => Promise<Value>): Promise<Value> {
    try {
      return await work(this.client);
    } catch (error) {
      throw codedErrorOf(error, this.address);
    }
  }

  /** The options that start a run, either now or from a schedule. */
  launch(start: Start, memo: Memo) {
    const { taskQueue } = this.address;
    return { taskQueue, args: [start], memo: { ...memo }, workflowTaskTimeout: TASK_TIMEOUT_MS };
  }

  /** Starts a run, unless it is already running. An ended run's id can be reused only to resume it after a failure. */
  start(workflowId: string, start: Start, memo: Memo): Promise<void> {
    const workflowIdReusePolicy = start.epoch > 0 ? "ALLOW_DUPLICATE_FAILED_ONLY" : "REJECT_DUPLICATE";
    return this.using(async ({ workflow }) => {
      try {
        await workflow.start(RUN_TYPE, { ...this.launch(start, memo), workflowId, workflowIdReusePolicy });
      } catch (error) {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      }
    });
  }

  /**
   * Closing is delayed, because a pending retry would throw on a closed connection. The delay keeps no process alive.
   */
  close(): void {
    this.#isOpen = false;
    setTimeout(() => this.#connection.close(), 2 * RETRY_MS).unref();
  }

  #greet(withinMs: number): Promise<unknown> {
    const { namespace } = this.address;
    return this.client.withDeadline(Date.now() + withinMs, () =>
      this.client.workflowService.describeNamespace({ namespace }),
    );
  }
}
