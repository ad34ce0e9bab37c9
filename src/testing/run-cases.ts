import { basename } from "node:path";
import { fromFailure, SkillcellError } from "../contract/errors.js";
import { describeProblem, type Problem } from "../contract/problem.js";
import type { LogEntry } from "../contract/result.js";
import type { CallOptions, Host } from "../runtime/index.js";
import { caseFilesOf, type FiledCase, readCaseFile } from "./case-files.js";
import { unmetExpectations } from "./expectations.js";
import { runInFixture } from "./fixture.js";

export interface CaseResult {
  skill: string;
  name: string;
  file: string;
  line: number;
  ok: boolean;
  durationMs: number;
  /** Why the case failed. `skillcell test --json` shows this key. */
  faults: string[];
  logs: LogEntry[];
}

export interface TestedSkill {
  name: string;
  path: string;
  reference: string;
  /** Runs only this case file. */
  caseFile?: string;
}

async function runCase(host: Host, skill: TestedSkill, given: FiledCase, options: CallOptions): Promise<CaseResult> {
  const { name, file, line, action, input } = given;
  const identity = { skill: skill.name, name, file, line };
  const testRun = await runInFixture(host, skill.reference + (action ? `:${action}` : ""), input, given, options).catch(
    (error: unknown) => {
      if (error instanceof SkillcellError) return error;
      throw error;
    },
  );
  if (testRun instanceof SkillcellError)
    return { ...identity, ok: false, durationMs: 0, faults: [testRun.message], logs: [] };
  const { result, logs } = testRun;
  if (!result.ok && options.signal?.aborted) throw fromFailure(result.error);
  const faults = unmetExpectations(testRun, given.expect);
  return { ...identity, ok: faults.length === 0, durationMs: result.run.durationMs, faults, logs };
}

function unreadable(skill: TestedSkill, file: string, problems: Problem[]): CaseResult {
  const faults = problems.map((each) => describeProblem(each) + (each.hint ? `\nhint: ${each.hint}` : ""));
  const identity = { skill: skill.name, name: basename(file), file, line: problems[0]?.line ?? 1 };
  return { ...identity, ok: false, durationMs: 0, faults, logs: [] };
}

/**
 * Runs, in order, the cases in a skill's `tests/` whose names contain `filter`. An invalid file counts as one failure.
 */
export async function* runCases(
  host: Host,
  skill: TestedSkill,
  options: CallOptions,
  filter = "",
): AsyncGenerator<CaseResult> {
  for (const file of skill.caseFile ? [skill.caseFile] : caseFilesOf(skill.path)) {
    const { cases, problems } = readCaseFile(file);
    if (problems.length > 0) yield unreadable(skill, file, problems);
    for (const each of cases) if (each.name.includes(filter)) yield await runCase(host, skill, each, options);
  }
}
