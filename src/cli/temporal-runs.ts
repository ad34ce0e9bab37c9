import { SkillcellError } from "../contract/errors.js";
import type { Result } from "../contract/result.js";
import { formatDuration } from "../contract/units.js";
import { clip } from "../runners/thrown.js";
import { callNotNamed } from "../runs/decide.js";
import type { CallOptions } from "../runtime/index.js";
import type { Filter } from "../storage/history-search.js";
import type { ParkedSummary } from "../storage/parked-table.js";
import { describeRun, resumeFailed } from "../transports/temporal/client/outcome.js";
import { answerQuestion, cancelRun } from "../transports/temporal/client/requests.js";
import { callIdOf, followRemoteRun, listRemoteRuns, showRemoteRun } from "../transports/temporal/client/runs.js";
import type { Temporal } from "../transports/temporal/client/temporal.js";
import type { Invocation, Report } from "./command.js";
import { listenersFor } from "./run/listeners.js";
import { StatusLine } from "./status-line.js";
import { stepLines } from "./step-lines.js";
import { localTime, say, table } from "./terminal.js";

/* The `runs` commands, for the runs that Temporal has. */

const MOST_PARKED = 10_000;

export async function listReport(temporal: Temporal, filter: Filter, limit: number): Promise<Report> {
  if (filter.code)
    throw new SkillcellError("usage", "Temporal lists runs without their error codes.", {
      hint: "Use `--status failed`.",
    });
  const runs = filter.isWaiting
    ? (await listRemoteRuns(temporal, { ...filter, status: "running" }, MOST_PARKED))
        .filter(({ waiting }) => waiting)
        .slice(0, limit)
    : await listRemoteRuns(temporal, filter, limit);
  if (runs.length === 0) return { data: { runs }, remarks: () => say("Temporal has no run that matches.") };
  const rows = runs.map(({ id, startedAt, skill, status, waiting, durationMs, caller }) => [
    id,
    localTime(startedAt),
    skill,
    waiting ? "waiting" : status,
    formatDuration(durationMs),
    caller,
  ]);
  return { data: { runs }, text: table([["ID", "STARTED", "SKILL", "STATUS", "TOOK", "BY"], ...rows]) };
}

export async function showReport(temporal: Temporal, id: string): Promise<Report> {
  const run = await showRemoteRun(temporal, id);
  const { skill, status, question, startedAt, caller, output, error, steps } = run;
  const facts = [
    ["Run", id],
    ["Skill", skill],
    ["Status", question ? `waits for a person to confirm a call of ${question.skill}` : status],
    ["Started", `${localTime(startedAt)}${caller ? `, by ${caller}` : ""}`],
    ...(question
      ? [["Call", `${callIdOf(question)}, with the input ${clip(JSON.stringify(question.input), 2000)}`]]
      : []),
    ...(output === undefined ? [] : [["Output", clip(JSON.stringify(output), 500)]]),
  ];
  const parts = [table(facts), error && `${error.message} [${error.code}]`, stepLines(steps).join("\n")];
  return {
    data: { ...run, question: question && { ...question, call: callIdOf(question) } },
    text: parts.filter(Boolean).join("\n\n"),
  };
}

export async function parkedRuns(temporal: Temporal): Promise<ParkedSummary[]> {
  const runs = await listRemoteRuns(temporal, { status: "running" }, MOST_PARKED);
  return runs.flatMap(({ id, caller, waiting }) =>
    waiting ? [{ id, caller, skill: waiting.skill, parkedAt: waiting.since }] : [],
  );
}

/** Does something to a run, and then waits for it with the person at the terminal. */
async function followAfter(
  invocation: Invocation<object>,
  temporal: Temporal,
  act: (id: string, listeners: CallOptions) => Promise<void>,
  signal = invocation.signal,
): Promise<Result> {
  const [id = ""] = invocation.args;
  const status = new StatusLine(id);
  try {
    const listeners = listenersFor(invocation, status);
    await act(id, listeners);
    return await followRemoteRun(temporal, id, { ...listeners, signal });
  } finally {
    status.stop();
  }
}

export function resume(invocation: Invocation<object>, temporal: Temporal): Promise<Result> {
  return followAfter(invocation, temporal, (id) => resumeFailed(temporal, id));
}

export function confirm(invocation: Invocation<{ yes?: boolean; call?: string }>, temporal: Temporal): Promise<Result> {
  return followAfter(invocation, temporal, async (id, listeners) => {
    const { question, waiting } = await showRemoteRun(temporal, id);
    if (!question && waiting)
      throw new SkillcellError("unavailable", "No worker answers, so the call cannot be shown.");
    if (!question) throw new SkillcellError("conflict", "This run is not waiting for confirmation.");
    if ((invocation.flags.call ?? callIdOf(question)) !== callIdOf(question))
      throw new SkillcellError("conflict", "This run now waits on another call than the one that you named.", {
        hint: `\`skillcell runs show ${id} ${temporal.flag}\` shows the call that waits, with its id.`,
      });
    const isUnseen = invocation.flags.call === undefined && (invocation.flags.yes || !listeners.confirm);
    if (isUnseen && question.hasContinued)
      throw callNotNamed(id, question.skill, callIdOf(question), `${id} ${temporal.flag}`);
    if (!invocation.flags.yes && (await listeners.confirm?.(question)) === false)
      throw new SkillcellError("confirmation_required", "The call was not confirmed, and stays parked.");
    await answerQuestion(temporal, id, question.id, true);
  });
}

export function cancel(invocation: Invocation<object>, temporal: Temporal): Promise<Result> {
  const act = async (id: string) => {
    if ((await describeRun(temporal, id)).status.name !== "RUNNING")
      throw new SkillcellError("conflict", "This run has ended.");
    await cancelRun(temporal, id);
  };
  return followAfter(invocation, temporal, act, AbortSignal.abort());
}
