import { APICallError } from "@ai-sdk/provider";
import { messageOf, SkillcellError, systemCode } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import type { ModelConfig } from "../../policy/model-shape.js";
import { parseJson } from "./json-in-text.js";

/** Why one model gave no answer. */
export interface ModelError {
  model: string;
  reason: string;
  hint: string;
  status?: number;
  /** Whether a retry may succeed. */
  isTransient: boolean;
  retryAfterMs?: number;
}

function retryAfterOf(headers: Record<string, string> = {}): number | undefined {
  const { "retry-after": after, "retry-after-ms": exact } = headers;
  const waits = [Number(exact || Number.NaN), Number(after || Number.NaN) * 1000, Date.parse(after ?? "") - Date.now()];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

function hintFor({ keyVariable, baseUrl }: ModelConfig, status: number | undefined, said: string): string {
  if (status === 401 || status === 403)
    return keyVariable ? `Check \`${keyVariable}\`.` : "Give the model an `apiKey`.";
  if (status === undefined) return `Check that a server answers at \`${baseUrl}\`.`;
  if (status === 429 || status >= 500) return "Try again later.";
  if (/context[ _](?:length|size|window)|prompt is too long/i.test(said))
    return "Give the model less to read, lower its `maxTokens`, or use one with a larger context.";
  if (/not support tools|tool choice requires|requires --jinja/i.test(said))
    return "This skill has tools. Use a model that can call them, and turn that on in its server.";
  return "Check the model's `model`, `maxTokens` and `baseUrl`, which most often ends in `/v1`.";
}

/**
 * Extracts the message from an error body. The SDK parses only its own provider's format, and other servers use others.
 */
function messageIn(body: string): string | undefined {
  const [given] = [parseJson(body).value].flat();
  const { error, message, detail } = isRecord(given) ? given : ({} as Record<string, unknown>);
  const found = [isRecord(error) ? error.message : error, message, detail, /^\s*[<{[]/.test(body) ? "" : body];
  return found.find((each): each is string => typeof each === "string" && each.trim() !== "");
}

/** Removes the API key from the message, because a server may quote a refused key and the skill sees this error. */
export function toModelError(error: unknown, config: ModelConfig, key: string): ModelError {
  const call = APICallError.isInstance(error) ? error : undefined;
  const status = call?.statusCode;
  const words = messageIn(call?.responseBody ?? "") ?? messageOf(error);
  const said = (key ? words.replaceAll(key, "<key>") : words).slice(0, 500).replace(/\s+/g, " ").trim();
  const cause = status === undefined && !messageOf(call?.cause ?? "") ? (systemCode(call?.cause) ?? "") : "";
  return {
    model: config.name,
    reason: `${status === undefined ? "" : `status ${status}, `}${`${said} ${cause}`.trim().replace(/\.$/, "")}`,
    hint: hintFor(config, status, said),
    status,
    isTransient: call?.isRetryable === true && !call.responseBody?.includes('"insufficient_quota"'),
    retryAfterMs: retryAfterOf(call?.responseHeaders),
  };
}

export function noAnswer(errors: ModelError[]): SkillcellError {
  const reasons = errors.map(({ model, reason }) => `\`${model}\`: ${reason}`);
  const waits = errors.flatMap(({ retryAfterMs }) => retryAfterMs ?? []);
  return new SkillcellError("unavailable", `No model answered. ${reasons.join(". ")}.`, {
    hint: [...new Set(errors.map(({ hint }) => hint))].join(" "),
    retryable: errors.some(({ isTransient }) => isTransient),
    details: {
      models: errors.map(({ model, status, reason }) => ({ model, status, reason })),
      ...(waits.length > 0 && { retryAfterMs: Math.ceil(Math.min(...waits)) }),
    },
  });
}
