/** Every error code, with the exit status of the command and the HTTP status that go with it. */
export const ERROR_CODES = {
  skill_failed: { exit: 1, http: 500 },
  invalid_output: { exit: 1, http: 500 },
  internal: { exit: 1, http: 500 },
  usage: { exit: 2, http: 400 },
  invalid_input: { exit: 2, http: 400 },
  invalid_manifest: { exit: 2, http: 422 },
  invalid_config: { exit: 2, http: 422 },
  not_found: { exit: 2, http: 404 },
  conflict: { exit: 2, http: 409 },
  permission_denied: { exit: 3, http: 403 },
  approval_required: { exit: 3, http: 403 },
  confirmation_required: { exit: 3, http: 403 },
  untrusted: { exit: 3, http: 403 },
  integrity: { exit: 3, http: 403 },
  unauthenticated: { exit: 3, http: 401 },
  quota_exceeded: { exit: 3, http: 429 },
  resource_exhausted: { exit: 4, http: 422 },
  timeout: { exit: 4, http: 504 },
  requirement_missing: { exit: 5, http: 503 },
  incompatible: { exit: 5, http: 503 },
  sandbox_unavailable: { exit: 5, http: 503 },
  unavailable: { exit: 5, http: 503 },
  cancelled: { exit: 130, http: 499 },
} as const;

export type ErrorCode = keyof typeof ERROR_CODES;

/** An error as it appears in a result. */
export interface Failure {
  code: ErrorCode;
  message: string;
  /** What would help, or an empty string. */
  hint: string;
  /** Whether the same call may succeed later. */
  retryable: boolean;
  details: Record<string, unknown>;
}

export class SkillcellError extends Error implements Failure {
  override readonly name = "SkillcellError";
  readonly code: ErrorCode;
  readonly hint: string;
  readonly retryable: boolean;
  readonly details: Record<string, unknown>;

  constructor(code: ErrorCode, message: string, more: Partial<Omit<Failure, "code" | "message">> = {}) {
    super(message);
    this.code = code;
    this.hint = more.hint ?? "";
    this.retryable = more.retryable ?? false;
    this.details = more.details ?? {};
  }
}

/** Converts anything thrown to a `Failure`. An error with no Skillcell code is a bug in Skillcell, and becomes `internal`. */
export function toFailure(error: unknown): Failure {
  if (error instanceof SkillcellError) {
    const { code, message, hint, retryable, details } = error;
    return { code, message, hint, retryable, details };
  }
  const details = error instanceof Error ? { stack: error.stack } : {};
  return { code: "internal", message: messageOf(error), hint: "", retryable: false, details };
}

export function fromFailure(failure: Failure): SkillcellError {
  return new SkillcellError(failure.code, failure.message, failure);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT`-style code of a system error. */
export function systemCode(error: unknown): string | undefined {
  if (error instanceof SkillcellError || !(error instanceof Object) || !("code" in error)) return undefined;
  return typeof error.code === "string" ? error.code : undefined;
}

export const cancelledError = (): SkillcellError => new SkillcellError("cancelled", "The call was cancelled.");

/** For a stored file whose format version is above the one that this release writes. */
export function newerFormat(file: string): SkillcellError {
  return new SkillcellError("incompatible", `A newer Skillcell wrote \`${file}\`.`, { hint: "Upgrade Skillcell." });
}
