import { Cancellation } from "../../contract/cancellation.js";
import { SkillcellError } from "../../contract/errors.js";
import { limitExceeded } from "../../contract/limits.js";
import type { Answer, Turn } from "../../contract/model.js";
import { sha256 } from "../../disk/files.js";
import type { ModelConfig } from "../../policy/model-shape.js";
import type { CacheEntry } from "../../storage/cache-table.js";
import { callEnded, type EffectScope, type Resource } from "../operation.js";
import { modelsFor } from "./choice.js";
import { ModelClient } from "./client.js";
import { type ModelError, noAnswer } from "./errors.js";
import { checkTokens, reserve } from "./spending.js";
import { truncationError, truncationWarning } from "./truncation.js";
import type { Reply } from "./wire.js";

const CACHE_OWNER = "turns";
/** Higher than the ratio of most texts, so that estimates are low and a request that would fit is seldom refused. */
const BYTES_IN_A_TOKEN = 5;

const estimate = (value: unknown): number => Math.ceil(Buffer.byteLength(JSON.stringify(value)) / BYTES_IN_A_TOKEN);

function checkEnding({ ending, answer: { text } }: Reply, { name, maxTokens }: ModelConfig): void {
  const details = { type: ending, model: name, text: text.slice(0, 1000) };
  if (ending === "refusal")
    throw new SkillcellError("skill_failed", `The model \`${name}\` refused to answer. ${details.text}`.trim(), {
      details,
    });
  if (ending !== "cut_off") return;
  throw new SkillcellError("invalid_output", `The answer of the model \`${name}\` was cut off.`, {
    hint: `Raise its \`maxTokens\` from ${maxTokens} in the configuration, or give it less to read and to write.`,
    details,
  });
}

/** One call's requests to models. */
export class ModelSession implements Resource {
  readonly #scope: EffectScope;
  readonly #over = new Cancellation();
  readonly #toCache = new Map<string, CacheEntry>();
  /** The model that answered last goes first, so that each turn does not wait again on one that is down. */
  #current: ModelConfig | undefined;

  constructor(scope: EffectScope) {
    this.#scope = scope;
    scope.cancellation.watch((reason) => this.#over.cancel(reason));
  }

  /** With `cache` set, an answer is reused while the whole request is the same, including the results of tools. */
  async answer(turn: Turn): Promise<Answer> {
    const { config, models, cache, cacheOwner, holdsHidden } = this.#scope;
    const { chosen, cacheMs: ttlMs } = models;
    const candidates = modelsFor(config, chosen);
    if (ttlMs === undefined) return this.#ask(turn, candidates);
    const key = sha256(JSON.stringify([cacheOwner, candidates, turn]));
    const stored = cache.get(CACHE_OWNER, key);
    if (stored !== undefined) {
      const { model, answer } = JSON.parse(stored) as { model: string; answer: Answer };
      const ending = answer.calls.length > 0 ? "tools" : "answer";
      models.note({ model, tokens: { input: 0, output: 0 }, ending, cached: true }, turn, answer);
      return answer;
    }
    const answer = await this.#ask(turn, candidates);
    const value = JSON.stringify({ model: this.#current?.name, answer });
    if (!holdsHidden(value)) this.#toCache.set(key, { value, ttlMs });
    return answer;
  }

  commit(): void {
    if (this.#toCache.size > 0) this.#scope.cache.set(CACHE_OWNER, this.#toCache);
  }

  close(): void {
    this.#over.cancel(callEnded());
  }

  async #ask(turn: Turn, candidates: ModelConfig[]): Promise<Answer> {
    const order = [...new Set([this.#current ?? [], candidates].flat())];
    const errors: ModelError[] = [];
    for (const model of order) {
      const isLast = model === order.at(-1);
      const outcome = await this.#askOne(model, turn, isLast);
      if ("answer" in outcome) {
        this.#current = model;
        return outcome.answer;
      }
      errors.push(outcome);
      const message = `The model \`${model.name}\` gave no answer (${outcome.reason}), so the next is tried.`;
      if (!isLast) this.#scope.log({ level: "warn", message });
    }
    throw noAnswer(errors);
  }

  async #askOne(model: ModelConfig, turn: Turn, isLast: boolean): Promise<Reply | ModelError> {
    const { models } = this.#scope;
    const accounts = models.accounts();
    const guess = estimate(turn);
    const { maxTokens, heldBy, settle } = await reserve(accounts, guess, model.maxTokens);
    let used = 0;
    try {
      const reply = await ModelClient.of(model).send({
        turn,
        maxTokens,
        isLast,
        cancellation: this.#over,
        // With half of its time left, the call fails with the server's reason, and not with `timeout`.
        patienceMs: this.#scope.limits.timeout / 2,
        onBusy: ({ reason }, waitMs) =>
          this.#scope.log({
            level: "warn",
            message: `The model \`${model.name}\` is busy (${reason}), and is tried again in ${Math.round(waitMs / 1000)} s.`,
          }),
      });
      if (!("answer" in reply)) return reply;
      const { answer, ending } = reply;
      const count = (given: number | undefined, guessed: number) => (given && given > 0 ? given : guessed);
      const tokens = { input: count(reply.tokens.input, guess), output: count(reply.tokens.output, estimate(answer)) };
      used = tokens.input + tokens.output;
      const cost = model.price && (tokens.input * model.price.input + tokens.output * model.price.output) / 1e6;
      models.note(
        { model: model.name, tokens, cost, ending, ...(!reply.tokens.input && { estimated: true }) },
        turn,
        answer,
      );
      const truncation = truncationError(model, tokens.input, guess);
      if (truncation) return truncation;
      const warning = truncationWarning(model, tokens.input, guess);
      if (warning) this.#scope.log({ level: "warn", message: warning });
      if (ending === "cut_off" && heldBy) throw limitExceeded("tokens", heldBy);
      checkEnding(reply, model);
      return reply;
    } finally {
      settle(used);
      checkTokens(accounts);
    }
  }
}
