import { STATUS_CODES } from "node:http";
import { isDeepStrictEqual } from "node:util";
import { type ErrorCode, SkillcellError } from "../contract/errors.js";
import type { Turn } from "../contract/model.js";
import type { EffectFacts } from "../contract/record.js";
import { looseName } from "../contract/reference.js";
import { matchesWildcard } from "../contract/wildcard.js";
import type { MockedEffects } from "../effects/mode.js";
import { cannedResponse } from "../effects/net/fetch.js";
import type { EffectScope, Operation } from "../effects/operation.js";
import { notSent } from "../effects/services/email.js";
import { readMail } from "../effects/services/mail.js";
import type { CannedResponse } from "../sandbox/jail/network/route.js";
import type { FetchMock, Fixture, MockError, Mocks } from "./case.js";
import { partLike } from "./matching.js";

type Args = Record<string, unknown>;
type Run = Operation["run"] | undefined;

/**
 * Operations that need no mock: they touch only the test's workspace or a mocked response. Each turn of `llm.generate`
 * is a separate request, which is mocked.
 */
const HARMLESS = /^(?:fs\.|fetch\.|llm\.generate$)/;

const bare = (name: unknown) => looseName(String(name).replace(/(?<=.)@.*/, ""));

function errorOf(
  { code, message = "A mocked failure.", type, retryable }: MockError,
  usual: ErrorCode,
): SkillcellError {
  return new SkillcellError(code ?? usual, message, { retryable, details: type === undefined ? {} : { type } });
}

function responseOf({
  status = 200,
  headers = {},
  body = "",
  json,
  redirectedTo,
  bodyError,
}: FetchMock): CannedResponse {
  const all = new Headers(headers);
  if (json !== undefined && !all.has("content-type")) all.set("content-type", "application/json");
  const content = json === undefined ? body : JSON.stringify(json);
  return {
    status,
    statusText: STATUS_CODES[status] ?? "",
    headers: [...all],
    body: typeof content === "string" ? Buffer.from(content) : content,
    redirectedTo,
    fault: bodyError && errorOf(bodyError, "unavailable"),
  };
}

/** Answers a skill's checked requests from a test's mocks. */
export class MockResponder implements MockedEffects {
  /** Requests that no mock answered, in words. Each fails the test, even if the skill catches its error. */
  readonly unmocked: string[] = [];
  /** The requests that the skill made, except those for files and the cache. */
  readonly requests: (Args & { type: string })[] = [];
  readonly #mocks: Mocks;
  readonly #used = new Set<object>();
  readonly #cache: Map<unknown, unknown>;

  constructor({ mocks = {}, cache = {} }: Fixture) {
    this.#mocks = mocks;
    this.#cache = new Map(Object.entries(cache).map(([key, value]) => [key, JSON.stringify(value)]));
  }

  readonly replace = (operation: string, args: Args, effect: EffectFacts | undefined, scope: EffectScope): Run => {
    if (operation === "cache.get") return () => this.#cache.get(args.key);
    if (operation === "cache.set") return () => void this.#cache.set(args.key, args.value);
    if (HARMLESS.test(operation) || (operation === "" && effect?.type.startsWith("fs."))) return undefined;
    if (operation === "call.describe") return this.#describe(args, scope);
    const type = operation || (effect?.type ?? "");
    const { handle, step: _step, ...shown }: Args = operation ? args : { url: effect?.target, method: effect?.method };
    this.requests.push({ type, ...shown });
    if (type === "fetch")
      return this.#fetch(String(effect?.target), String(effect?.method), (response, url) =>
        operation ? cannedResponse(scope, handle as number, url, response) : response,
      );
    if (type === "exec") return this.#exec(args);
    if (type === "call") return this.#call(args);
    if (type === "llm.turn") return this.#turn(args as Turn);
    if (type === "service") return this.#service(args, effect);
    if (type === "dns.resolve") {
      const mock = this.#pick(this.#mocks.dns, ({ host }) => host === args.host);
      return this.#answer(mock, `look up ${args.host}`, "unavailable", () => mock?.addresses ?? []);
    }
    return this.#answer(undefined, `${type} ${effect?.target ?? ""}`, "unavailable", () => undefined);
  };

  #fetch(url: string, method: string, give: (response: CannedResponse, url: string) => unknown): Run {
    const isAt = (pattern: string) =>
      matchesWildcard(pattern, url) || (URL.canParse(pattern) && new URL(pattern).href === url);
    const mock = this.#pick(
      this.#mocks.fetch,
      (each) => isAt(each.url) && (each.method?.toUpperCase() ?? method) === method,
    );
    return this.#answer(mock, `${method} ${url}`, "unavailable", () => give(responseOf(mock as FetchMock), url));
  }

  #exec({ program, args }: Args): Run {
    const mock = this.#pick(
      this.#mocks.exec,
      (each) => each.program === program && isDeepStrictEqual(each.args ?? args, args),
    );
    const { exitCode = 0, stdout = "", stderr = "" } = mock ?? {};
    return this.#answer(mock, `run ${JSON.stringify([program, ...(args as string[])])}`, "requirement_missing", () => ({
      exitCode,
      stdout,
      stderr,
    }));
  }

  #call({ skill, input }: Args): Run {
    const fits = (pattern: unknown) => pattern === undefined || isDeepStrictEqual(partLike(input, pattern), pattern);
    const mock = this.#pick(this.#mocks.call, (each) => bare(each.skill) === bare(skill) && fits(each.input));
    // A prompt's own commands and its handler are part of the skill under test, so they really run unless mocked.
    return (mock ? mock.real : String(skill).startsWith(":"))
      ? undefined
      : this.#answer(
          mock,
          `call ${skill} with ${JSON.stringify(input).slice(0, 200)}`,
          "skill_failed",
          () => mock?.output ?? null,
        );
  }

  /** A mocked skill need not be installed. */
  #describe({ skill }: Args, scope: EffectScope): Run {
    if (!this.#mocks.call?.some((each) => bare(each.skill) === bare(skill) && !each.real)) return undefined;
    const name = bare(skill).replace(/[^\w-]+/g, "_");
    const offer = { name, description: "", input: { type: "object" }, reference: skill, isWrapped: false };
    return () => scope.describe(String(skill)).catch(() => [offer]);
  }

  #turn({ messages }: Turn): Run {
    const last = messages.at(-1) ?? { user: "" };
    const heard = "results" in last ? last.results.map(({ text }) => text).join("\n") : "user" in last ? last.user : "";
    const mock = this.#pick(this.#mocks.llm, ({ when = "" }) => heard.includes(when));
    const { json, text = JSON.stringify(json) ?? "", tools = [] } = mock ?? {};
    const calls = tools.map(({ name, input = {} }, at) => ({
      id: `call_${messages.length}_${at}`,
      name,
      input: typeof input === "string" ? input : JSON.stringify(input),
    }));
    return this.#answer(mock, `ask a model ${JSON.stringify(heard.slice(0, 200))}`, "unavailable", () => ({
      text,
      calls,
    }));
  }

  /** A mail needs no mock: it is only recorded. */
  #service({ service, method, input }: Args, effect: EffectFacts | undefined): Run {
    const mock = this.#pick(
      this.#mocks.service,
      (each) => each.service === service && (each.method ?? method) === method,
    );
    if (!mock && effect?.type === "email.send") return () => notSent(readMail(input));
    return this.#answer(mock, `use ${service}.${method}`, "unavailable", () => mock?.output ?? null);
  }

  #pick<Mock extends object>(mocks: Mock[] | undefined, matches: (mock: Mock) => boolean): Mock | undefined {
    const matching = mocks?.filter(matches) ?? [];
    const mock = matching.find((each) => !this.#used.has(each)) ?? matching.at(-1);
    if (mock) this.#used.add(mock);
    return mock;
  }

  #answer(mock: { error?: MockError } | undefined, words: string, usualCode: ErrorCode, give: () => unknown): Run {
    return () => {
      if (!mock) {
        this.unmocked.push(words);
        throw this.fault;
      }
      if (!mock.error) return give();
      throw errorOf(mock.error, usualCode);
    };
  }

  get fault(): SkillcellError | undefined {
    const [first] = this.unmocked;
    return first === undefined
      ? undefined
      : new SkillcellError("not_found", `No mock answers this: ${first}.`, {
          hint: "A test has no outside effect. Mock each request.",
          details: { unmocked: this.unmocked },
        });
  }
}
