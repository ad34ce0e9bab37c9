import type { Caller } from "../../callers/callers.js";
import { isRestricted, ownFailure } from "../../callers/restricted-view.js";
import type { ModelNotes } from "../../contract/model.js";
import type { EffectRecord, RunDetails } from "../../contract/record.js";
import type { StepState } from "../../contract/workflow.js";
import { findRun, type RunTree } from "../../history/queries.js";
import type { GroupStats } from "../../history/stats.js";
import type { Database } from "../../storage/database.js";

/* What a caller may read of its own run. It is never shown this machine, or what passed between the skills under its call. */

/** A step's `reason` quotes its skill's error or its condition's data, and a turn's words quote what tools returned. */
function ownNotes(notes: RunDetails["notes"]): RunDetails["notes"] {
  const { steps, tokens, turns } = (notes ?? {}) as ModelNotes & { steps?: StepState[] };
  return (
    notes && {
      steps: steps?.map(({ reason, ...step }) => ({ ...step, skill: "" })),
      tokens,
      turns: turns?.map(({ asked, said, tools, ...turn }) => turn),
    }
  );
}

/** A model's tool calls and a workflow's steps are the effects of type `call`. */
const isOwnEffect = ({ type }: EffectRecord): boolean => type !== "call";

function withoutMachine({ environment, path, workspace, cwd, grant, calls, ...run }: RunTree): RunTree {
  return { ...run, calls: calls.map(({ input, output, ...nested }) => withoutMachine(nested)) } as RunTree;
}

/** A caller that may use every skill also sees which calls its run made, and what they logged. */
export function recordForCaller(record: RunTree, caller: Caller): RunTree {
  const run = withoutMachine(record);
  if (!isRestricted(caller)) return run;
  return {
    ...run,
    calls: [],
    callsLeftOut: undefined,
    error: run.error && ownFailure(run.error, run),
    effects: run.effects?.filter(isOwnEffect),
    notes: ownNotes(run.notes),
  };
}

/** The message of a group's last failure may be a nested call's, so it is taken from the caller's view of that run. */
export function statsForCaller(stats: GroupStats[], caller: Caller, database: Database): GroupStats[] {
  if (!isRestricted(caller)) return stats;
  return stats.map(({ lastFailure, ...group }) => {
    if (!lastFailure || lastFailure.code === "interrupted") return { ...group, lastFailure };
    const run = findRun(database, lastFailure.id);
    return { ...group, lastFailure: { ...lastFailure, message: run?.error ? ownFailure(run.error, run).message : "" } };
  });
}
