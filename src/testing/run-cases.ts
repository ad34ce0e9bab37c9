import { fromFailure } from "../contract/errors.js";
import type { LogEntry } from "../contract/result.js";
import type { Host } from "../runtime/host.js";
import type { CallOptions } from "../runtime/options.js";
import { readCases } from "./case-files.js";
import { perform } from "./stage.js";
import { faultsOf } from "./verdict.js";

export interface CaseResult {
  skill: string;
  name: string;
  file: string;
  line: number;
  ok: boolean;
  durationMs: number;
  faults: string[];
  logs: LogEntry[];
}

export interface TestedSkill {
  name: string;
  path: string;
  reference: string;
}

/** Runs the cases in a skill's `tests/` whose names hold `filter`, one after another. */
export async function* runCases(
  host: Host,
  skill: TestedSkill,
  options: CallOptions,
  filter = "",
): AsyncGenerator<CaseResult> {
  for (const each of readCases(skill.path).filter(({ name }) => name.includes(filter))) {
    const { name, file, line, action } = each;
    const performance = await perform(host, skill.reference + (action ? `:${action}` : ""), each.input, each, options);
    const { result, logs } = performance;
    if (!result.ok && options.signal?.aborted) throw fromFailure(result.error);
    const faults = faultsOf(performance, each.expect);
    yield {
      skill: skill.name,
      name,
      file,
      line,
      ok: faults.length === 0,
      durationMs: result.run.durationMs,
      faults,
      logs,
    };
  }
}
