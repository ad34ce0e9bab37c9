/* The parts of the command's `--json` output that the extension reads. */

export interface Failure {
  code: string;
  message: string;
  hint: string;
  retryable: boolean;
  details: Record<string, unknown>;
}

export type Result = ({ ok: true; output: unknown } | { ok: false; error: Failure }) & { run?: { id: string } };

export interface Problem {
  path: string;
  line?: number;
  message: string;
  hint?: string;
}

export interface Skill {
  name: string;
  version: string;
  kind: string;
  description: string;
  scope: string;
  path: string;
  file: string;
  status: "ready" | "needs approval" | "untrusted" | "broken";
  reason?: string;
}

export interface Status {
  skills: Skill[];
  problems: Problem[];
}

export interface Field {
  name: string;
  types: string[];
  required: boolean;
  description?: string;
  default?: unknown;
  choices?: unknown[];
  format?: string;
  items?: { format?: string };
}

export interface Help {
  name: string;
  kind: string;
  /** Absent where the skill is run only by its actions. */
  input?: { type?: string | string[]; properties?: object; additionalProperties?: unknown };
  fields: Field[];
  actions: Record<string, { description: string }>;
}

export class Refusal extends Error {
  readonly failure: Failure;

  constructor({
    code,
    message,
    hint = "",
    retryable = false,
    details = {},
  }: Partial<Failure> & Pick<Failure, "code" | "message">) {
    super(`${message} ${hint}`.trim());
    this.failure = { code, message, hint, retryable, details };
  }
}
