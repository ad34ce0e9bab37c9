import { type ErrorCode, SkillcellError } from "./errors.js";

/** An error or a warning at a place in a file. */
export interface Problem {
  path: string;
  line?: number;
  message: string;
  hint?: string;
}

/** Errors stop a file from loading. Warnings do not. */
export interface Findings {
  errors: Problem[];
  warnings: Problem[];
}

export function describeProblem({ path, line, message }: Problem): string {
  return `${path}${line === undefined ? "" : `:${line}`}: ${message}`;
}

export function problemError(code: ErrorCode, problems: Problem[]): SkillcellError {
  return new SkillcellError(code, problems.map(describeProblem).join("\n"), {
    hint: problems.find((problem) => problem.hint)?.hint,
    details: { problems },
  });
}
