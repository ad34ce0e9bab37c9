import { APICallError } from "@ai-sdk/provider";
import { messageOf, SkillcellError, systemCode } from "../../contract/errors.js";
import type { ModelConfig } from "../../policy/model-shape.js";

/** Why one model gave no answer. */
export interface ModelFault {
  model: string;
  reason: string;
  hint: string;
  status?: number;
  /** Whether it may pass by itself. */
  isPassing: boolean;
  retryAfterMs?: number;
}

function retryAfterOf(headers: Record<string, string> = {}): number | undefined {
  const { "retry-after": after, "retry-after-ms": exact } = headers;
  const waits = [Number(exact || Number.NaN), Number(after || Number.NaN) * 1000, Date.parse(after ?? "") - Date.now()];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

function hintFor({ keyVariable, baseUrl }: ModelConfig, status: number | undefined): string {
  if (status === 401 || status === 403)
    return keyVariable ? `Check \`${keyVariable}\`.` : "Give the model an `apiKey`.";
  if (status === undefined) return `Check that a server answers at \`${baseUrl}\`.`;
  if (status === 429 || status >= 500) return "Try again later.";
  return "Check the model's `model`, `maxTokens` and `baseUrl`, which most often ends in `/v1`.";
}

/** A server may quote the key that it refused, and the skill sees this. */
export function faultOf(error: unknown, config: ModelConfig, key: string): ModelFault {
  const call = APICallError.isInstance(error) ? error : undefined;
  const status = call?.statusCode;
  const said = key ? messageOf(error).replaceAll(key, "<key>") : messageOf(error);
  const cause = status === undefined && !messageOf(call?.cause ?? "") ? (systemCode(call?.cause) ?? "") : "";
  return {
    model: config.name,
    reason: `${status === undefined ? "" : `status ${status}, `}${said.slice(0, 500).replace(/\.$/, "")}${cause}`,
    hint: hintFor(config, status),
    status,
    isPassing: call?.isRetryable === true && !call.responseBody?.includes('"insufficient_quota"'),
    retryAfterMs: retryAfterOf(call?.responseHeaders),
  };
}

export function noAnswer(faults: ModelFault[]): SkillcellError {
  const reasons = faults.map(({ model, reason }) => `\`${model}\`: ${reason}`);
  const waits = faults.flatMap(({ retryAfterMs }) => retryAfterMs ?? []);
  return new SkillcellError("unavailable", `No model answered. ${reasons.join(". ")}.`, {
    hint: [...new Set(faults.map(({ hint }) => hint))].join(" "),
    retryable: faults.some(({ isPassing }) => isPassing),
    details: {
      models: faults.map(({ model, status, reason }) => ({ model, status, reason })),
      ...(waits.length > 0 && { retryAfterMs: Math.ceil(Math.min(...waits)) }),
    },
  });
}
