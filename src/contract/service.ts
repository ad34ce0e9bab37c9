/** The call on whose behalf a service works. */
export interface ServiceCall {
  skill: string;
  runId: string;
  caller: string | undefined;
  /** The same for each attempt at one piece of work. */
  idempotencyKey: string;
  /** Aborts when the call ends. */
  signal: AbortSignal;
}

/** Methods that run in the host, with its rights. The input is JSON from a skill, and may be anything. */
export type Service = Record<string, (input: unknown, call: ServiceCall) => unknown>;
