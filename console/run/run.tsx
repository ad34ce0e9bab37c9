import { type ReactNode, useEffect, useState } from "react";
import { Link } from "wouter";
import { failedStepCall } from "../../src/contract/failed-call.js";
import type { StepState } from "../../src/contract/workflow.js";
import type { Run, SkillPage } from "../api/answers.js";
import { segment, useApi } from "../api/client.js";
import { follow, NO_EVENTS } from "../api/events.js";
import { Code } from "../parts/code.js";
import { Log, type LogLine, ProgressBar } from "../parts/log.js";
import { Usage } from "../parts/meters.js";
import { Card, Page } from "../parts/page.js";
import { FailureNotice, Loaded, Notice } from "../parts/states.js";
import { RunStatus, Tag } from "../parts/tags.js";
import { ValueCard } from "../parts/value.js";
import { to, usePathPart } from "../shell/addresses.js";
import { useRunActions } from "./actions.js";
import { Changes } from "./changes.js";
import { CommandCard } from "./command.js";
import { FilesCard } from "./files.js";
import { Graph } from "./graph.js";
import { RecordCards } from "./record-cards.js";
import { Refused } from "./refused.js";
import { Turns } from "./turns.js";
import { Waterfall } from "./waterfall.js";

const LIVE_MS = 1000;
const MOST_LOGS = 1000;

const pauseFor = (run?: Run): number => (!run || run.status === "running" || run.parked ? LIVE_MS : 0);

function logsOf(
  { skill, logs = [], calls, startedAt }: Run,
  origin = Date.parse(startedAt),
): (LogLine & { atMs: number })[] {
  const own = logs.map((line) => ({ ...line, skill, atMs: Math.max(0, Date.parse(startedAt) - origin + line.atMs) }));
  return [...own, ...calls.flatMap((call) => logsOf(call, origin))].sort((a, b) => a.atMs - b.atMs);
}

function LiveLog({ run: { id, skill } }: { run: Run }): ReactNode {
  const [{ logs, logsLeftOut, progress }, setEvents] = useState(NO_EVENTS);
  useEffect(() => {
    const leaving = new AbortController();
    // A failure is ignored here, because the page also polls the record, and reports a lost server from there.
    Promise.allSettled([follow(`/runs/${id}/events`, { signal: leaving.signal }, setEvents)]);
    return () => leaving.abort();
  }, [id]);
  return (
    <>
      <ProgressBar progress={progress} />
      <Log lines={logs} leftOut={logsLeftOut} own={skill} />
    </>
  );
}

/**
 * A record has each step's state but not the layout. The skill's current layout is used only if its digest is
 * unchanged.
 */
function Steps({ run, states }: { run: Run; states: StepState[] }): ReactNode {
  const { data, isLoading } = useApi<SkillPage>(`/skills/${segment(run.skill)}`);
  const stages = data?.digest === run.digest ? data?.stages : undefined;
  const note = !stages && !isLoading && "In a row, since the layout that it had is not known";
  return (
    <Graph
      stages={stages ?? states.map((state) => [state])}
      states={states}
      note={note}
      failedRun={failedStepCall(run)}
    />
  );
}

function Record({ run }: { run: Run }): ReactNode {
  const { error, parked, input, output, status, notes = {} } = run;
  const logs = logsOf(run);
  const stack = error?.details.stack;
  return (
    <>
      {error && !parked && <FailureNotice failure={error} />}
      {status === "interrupted" && (
        <Notice tone="warn" title="Its process ended before it did">
          <p>The effects below had begun. Check them before you run it again.</p>
        </Notice>
      )}
      {status !== "interrupted" && <Usage kind={run.kind} used={run} limits={run.limits} />}
      <div className="columns">
        <div className="stack">
          {status === "running" && <LiveLog run={run} />}
          <CommandCard run={run} />
          <FilesCard run={run.id} files={run.files} leftOut={run.filesLeftOut} expiresAt={run.filesExpireAt} />
          <Refused run={run} />
          <Changes run={run} />
          {Array.isArray(notes.steps) && <Steps run={run} states={notes.steps} />}
          <Waterfall run={run} />
          <Turns notes={notes} />
          {typeof stack === "string" && (
            <Card title="Stack">
              <Code label="the stack" text={stack} />
            </Card>
          )}
          {output !== undefined && run.command === undefined && <ValueCard title="Output" value={output} />}
          {input !== undefined && <ValueCard title="Input" value={input} />}
          {run.replayOf && (
            <Notice tone="plain" title="This is a replay">
              <p>
                <Link href={to.run(run.replayOf)}>Open the run that it replayed</Link> for the input, or to replay it
                again.
              </p>
            </Notice>
          )}
          {input === undefined && status !== "running" && !run.replayOf && (
            <Notice tone="plain" title="Its input was not kept, so it cannot be replayed">
              <p>
                {run.note} By default only a failed run keeps it. Add <code>--record</code> to a run, or set{" "}
                <code>history.payloads: all</code>.
              </p>
            </Notice>
          )}
          {status !== "running" && (
            <Log
              lines={logs.slice(-MOST_LOGS)}
              leftOut={(run.logsLeftOut ?? 0) + Math.max(0, logs.length - MOST_LOGS)}
              own={run.skill}
            />
          )}
        </div>
        <div className="stack">
          <RecordCards run={run} />
        </div>
      </div>
    </>
  );
}

export default function RunPage(): ReactNode {
  const answer = useApi<Run>(`/runs/${segment(usePathPart(3))}`, {
    revalidateOnFocus: false,
    refreshInterval: pauseFor,
  });
  const run = answer.data;
  const { buttons, notices } = useRunActions(run, answer.mutate);
  const tags = run && (
    <>
      <RunStatus status={run.status} code={run.code} />
      {run.door === "replay" && <Tag>replay</Tag>}
      {run.dryRun && <Tag>dry run</Tag>}
      {run.cached && <Tag>from the cache</Tag>}
      {run.unsandboxed && <Tag tone="warn">unsandboxed</Tag>}
    </>
  );
  return (
    <Page
      title={run ? `Run of ${run.skill}` : "Run"}
      back={{ href: to.runs(), name: "Runs" }}
      tags={tags}
      actions={buttons}
    >
      {notices}
      <Loaded from={answer}>{(loaded) => <Record run={loaded} />}</Loaded>
    </Page>
  );
}
