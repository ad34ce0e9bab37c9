import { setTimeout as sleep } from "node:timers/promises";
import type { Cancellation } from "../../contract/cancellation.js";
import type { Turn } from "../../contract/model.js";
import { formatDuration } from "../../contract/units.js";
import { modelKeyIn } from "../../policy/credentials.js";
import type { ModelConfig } from "../../policy/model-shape.js";
import { Admission } from "../../sandbox/admission.js";
import { type ModelError, toModelError } from "./errors.js";
import { connect } from "./providers.js";
import { type Generate, type Reply, replyOf, sdkRequest, suitsProviders } from "./wire.js";

const RETRIES = 2;
const BACKOFF_MS = 250;
/** A server that is overloaded or limits the rate needs seconds to recover, so it gets longer waits and more tries. */
const BUSY = { statuses: [429, 503, 529], backoffMs: 1000, maxWaitMs: 60_000 };
/** The longest `Retry-After` that the client waits for, when another model could answer and when none could. */
const MAX_RETRY_AFTER_MS = { withNext: 5000, last: 60_000 };
const MAX_WAITING = 10_000;
const MAX_REFUSED_SCHEMAS = 100;

interface ModelRequest {
  turn: Turn;
  maxTokens: number;
  isLast: boolean;
  /** The time that the waits for a busy server may take in all. */
  patienceMs: number;
  onBusy(error: ModelError, waitMs: number): void;
  cancellation: Cancellation;
}

/**
 * Clients are keyed by their settings and live as long as the process, so slots and pauses survive a reload of the
 * configuration.
 */
const clients = new Map<string, ModelClient>();

/**
 * The client for one configured model. All calls in a process share its concurrency slots and its `Retry-After` pause.
 */
export class ModelClient {
  readonly #config: ModelConfig;
  readonly #slots: Admission;
  readonly #refusedSchemas = new Set<string>();
  #connection: { key: string; generate: Promise<Generate> } | undefined;
  #pause: { until: number; error: ModelError } | undefined;

  private constructor(config: ModelConfig) {
    this.#config = config;
    this.#slots = new Admission(config.concurrency, MAX_WAITING);
  }

  static of(config: ModelConfig): ModelClient {
    const key = JSON.stringify(config);
    if (!clients.has(key)) clients.set(key, new ModelClient(config));
    return clients.get(key) as ModelClient;
  }

  async send(sending: ModelRequest): Promise<Reply | ModelError> {
    const { name: model, keyVariable } = this.#config;
    const key = keyVariable ? modelKeyIn(keyVariable) : "";
    if (key === undefined)
      return { model, reason: `\`${keyVariable}\` holds no key`, hint: `Set \`${keyVariable}\`.`, isTransient: false };
    const slot = await this.#slots.acquire(undefined, sending.cancellation);
    try {
      return await this.#withRetries(sending, key);
    } finally {
      this.#slots.release(slot);
    }
  }

  async #withRetries(sending: ModelRequest, key: string): Promise<Reply | ModelError> {
    const { isLast, cancellation } = sending;
    const giveUpAt = performance.now() + Math.min(sending.patienceMs, BUSY.maxWaitMs);
    for (let retry = 0, backoff = 0; ; retry++) {
      const paused = (this.#pause?.until ?? 0) - performance.now();
      if (this.#pause && paused > MAX_RETRY_AFTER_MS[isLast ? "last" : "withNext"])
        return { ...this.#pause.error, retryAfterMs: paused };
      const wait = Math.max(paused, backoff);
      if (wait > 0) await cancellation.race(sleep(Math.ceil(wait), undefined, { signal: cancellation.signal }));
      const outcome = await this.#withSchemaIfTaken(sending, key);
      if ("answer" in outcome || !outcome.isTransient) return outcome;
      const { retryAfterMs } = outcome;
      if (retryAfterMs !== undefined) this.#pause = { until: performance.now() + retryAfterMs, error: outcome };
      if (!isLast && retryAfterMs === undefined) return outcome;
      const isBusy = retryAfterMs === undefined && BUSY.statuses.includes(outcome.status ?? 0);
      const step = isBusy ? BUSY.backoffMs : retryAfterMs === undefined ? BACKOFF_MS : 0;
      backoff = step * 2 ** retry * (1 + Math.random() / 2);
      if (isBusy ? performance.now() + backoff > giveUpAt : retry >= RETRIES) return outcome;
      if (isBusy) sending.onBusy(outcome, backoff);
    }
  }

  /**
   * Each server supports a different subset of JSON Schema. The prompt contains the schema too, so a request can be
   * retried without it.
   */
  async #withSchemaIfTaken(sending: ModelRequest, key: string): Promise<Reply | ModelError> {
    const { schema, tools, isCorrection } = sending.turn;
    const mode = this.#config.structuredOutput;
    const isWanted = mode === "always" || (mode === "without-tools" && (tools.length === 0 || isCorrection));
    const text = isWanted && suitsProviders(schema) ? JSON.stringify(schema) : undefined;
    if (text === undefined || this.#refusedSchemas.has(text)) return this.#request(sending, key, false);
    const first = await this.#request(sending, key, true);
    if ("answer" in first || (first.status !== 400 && first.status !== 422)) return first;
    const second = await this.#request(sending, key, false);
    if ("answer" in second && this.#refusedSchemas.size < MAX_REFUSED_SCHEMAS) this.#refusedSchemas.add(text);
    return second;
  }

  async #request({ turn, maxTokens, cancellation }: ModelRequest, key: string, isStructured: boolean) {
    const { name, timeout, structuredOutput } = this.#config;
    if (this.#connection?.key !== key) this.#connection = { key, generate: connect(this.#config, key) };
    const generate = await this.#connection.generate;
    const controller = new AbortController();
    const unwatch = cancellation.watch((reason) => controller.abort(reason));
    const timer = timeout === undefined ? undefined : setTimeout(() => controller.abort(), timeout);
    try {
      const request = { ...sdkRequest(turn, isStructured), maxOutputTokens: maxTokens, abortSignal: controller.signal };
      if (isStructured && structuredOutput === "without-tools") request.toolChoice = { type: "none" };
      return replyOf(await generate(request));
    } catch (error) {
      cancellation.throwIfCancelled();
      if (!controller.signal.aborted) return toModelError(error, this.#config, key);
      const reason = `no answer within ${formatDuration(timeout ?? 0)}`;
      return { model: name, reason, hint: "Raise the model's `timeout`.", isTransient: true };
    } finally {
      clearTimeout(timer);
      unwatch();
    }
  }
}
