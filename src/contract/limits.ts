import { SkillcellError } from "./errors.js";
import { formatDuration, formatSize, MB } from "./units.js";

/** Sizes are in bytes and times in milliseconds. */
export interface Limits {
  memory: number;
  cpu: number;
  timeout: number;
  output: number;
  processes?: number;
  requests?: number;
  requestTimeout?: number;
  tokens?: number;
  turns?: number;
}

export type LimitName = keyof Limits;

export const DEFAULT_LIMITS: Limits = { memory: 256 * MB, cpu: 10_000, timeout: 30_000, output: 16 * MB };

/** Commands under `exec` are ordinary programs, such as a browser or an office suite. */
const EXEC_LIMITS: Limits = {
  ...DEFAULT_LIMITS,
  memory: 2048 * MB,
  processes: 512,
  timeout: 600_000,
  cpu: Number.POSITIVE_INFINITY,
};

/** An MCP server is such a program too. Its answers hold whole files and images. */
const SERVER_LIMITS: Limits = { ...EXEC_LIMITS, output: 256 * MB };

/** A workflow has no limit on time but the one that it, or a policy, sets. */
export function defaultLimitsOf(body: { kind: string; command?: unknown; hasAllTools?: boolean }): Limits {
  const { kind, command, hasAllTools } = body;
  if (kind === "exec") return EXEC_LIMITS;
  if (kind === "remote" && (command || hasAllTools)) return SERVER_LIMITS;
  return kind === "workflow" ? { ...DEFAULT_LIMITS, timeout: Number.POSITIVE_INFINITY } : DEFAULT_LIMITS;
}

export const DEFAULT_PROCESSES = 64;
export const MAX_MANIFEST_BYTES = MB;
export const MAX_INPUT_BYTES = 64 * MB;
export const MAX_VALUE_DEPTH = 128;
export const MAX_CALL_DEPTH = 16;
/** Node's timers overflow at 2^31 ms, which is just under 25 days. */
export const MAX_WAIT_MS = 24 * 86400e3;

const LIMITS: Record<LimitName, { format(amount: number): string; wording: string }> = {
  memory: { format: formatSize, wording: "The skill used more memory than" },
  cpu: { format: formatDuration, wording: "The skill used more CPU time than" },
  timeout: { format: formatDuration, wording: "The skill did not finish within" },
  output: { format: formatSize, wording: "The skill's output and logs are larger than" },
  processes: { format: String, wording: "The skill started more processes than" },
  requests: { format: String, wording: "The skill made more network requests than" },
  requestTimeout: { format: formatDuration, wording: "A network request did not finish within" },
  tokens: { format: String, wording: "The skill used more model tokens than" },
  turns: { format: String, wording: "The skill took more turns with a model than" },
};

export function formatLimits(limits: Partial<Limits>): Record<string, string> {
  const entries = (Object.entries(limits) as [LimitName, number][]).filter(([, amount]) => Number.isFinite(amount));
  return Object.fromEntries(entries.map(([name, amount]) => [name, LIMITS[name].format(amount)]));
}

/** The lower of two values for each limit. */
export function lowerLimits<Base extends Partial<Limits>>(limits: Base, ceilings: Partial<Limits>): Base {
  const lowered = { ...limits };
  for (const [name, ceiling] of Object.entries(ceilings) as [LimitName, number][]) {
    lowered[name] = Math.min(lowered[name] ?? ceiling, ceiling);
  }
  return lowered;
}

export function limitExceeded(limit: LimitName, limits: Partial<Limits>): SkillcellError {
  const { format, wording } = LIMITS[limit];
  const allowed = limits[limit] ?? 0;
  const code = limit === "timeout" || limit === "requestTimeout" ? "timeout" : "resource_exhausted";
  return new SkillcellError(code, `${wording} its limit of ${format(allowed)}.`, {
    hint: `Raise \`limits.${limit}\` in the skill's manifest. A ceiling under \`policy.limits\` still holds.`,
    retryable: code === "timeout",
    details: { limit, allowed },
  });
}
