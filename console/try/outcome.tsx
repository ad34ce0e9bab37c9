import { ArrowRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Effect, Result } from "../../src/contract/result.js";
import type { SkillPage } from "../api/answers.js";
import { Log, ProgressBar } from "../parts/log.js";
import { Usage } from "../parts/meters.js";
import { Card } from "../parts/page.js";
import { Empty, FailureNotice } from "../parts/states.js";
import { Table } from "../parts/table.js";
import { RunStatus, Tag } from "../parts/tags.js";
import { ValueCard } from "../parts/value.js";
import { FilesCard } from "../run/files.js";
import { to } from "../shell/addresses.js";
import { referenceOf } from "../skill/reference.js";
import type { Trial } from "./trial.js";

function Effects({ effects }: { effects: Effect[] }): ReactNode {
  return (
    <Card title="What it would have done">
      {effects.length === 0 ? (
        <p className="muted">Nothing outside its sandbox.</p>
      ) : (
        <Table
          label="Effects"
          rows={effects.slice(0, 500)}
          columns={[
            { name: "Effect", cell: ({ type }) => <code>{type}</code> },
            {
              name: "On",
              cell: ({ method, target }) => <span className="mono">{[method, target].filter(Boolean).join(" ")}</span>,
            },
            { name: "By", cell: ({ skill }) => skill, is: "wide" },
          ]}
        />
      )}
      {effects.length > 500 && <p className="muted">And {effects.length - 500} more.</p>}
    </Card>
  );
}

function Verdict({ result, isDry }: { result: Result; isDry?: boolean }): ReactNode {
  return (
    <div className="row verdict" role="status">
      {result.ok ? <RunStatus status="ok" /> : <RunStatus status="failed" code={result.error.code} />}
      {isDry && <Tag>dry run</Tag>}
      {result.run.cached && <Tag>from the cache</Tag>}
      <Link href={to.run(result.run.id)} className="button">
        Open the run
        <ArrowRight />
      </Link>
    </div>
  );
}

export function Outcome({ trial, skill }: { trial: Trial | undefined; skill: SkillPage }): ReactNode {
  if (!trial)
    return (
      <Empty title="Nothing has run yet">
        Fill in the input and press Run. A dry run lists what the skill would do, and changes nothing.
      </Empty>
    );
  const { result, refusal, usage, progress, logs, logsLeftOut, isDry } = trial;
  // A call that was refused never started, so it used nothing, and nothing is known of what it would do.
  const isRefused = refusal || (result?.ok === false && result.run.peakMemoryKb === 0 && result.run.cpuMs === 0);
  const effects = result?.ok || result?.effects?.length ? result.effects : undefined;
  return (
    <>
      {refusal ? (
        <FailureNotice failure={refusal} />
      ) : result ? (
        <Verdict result={result} isDry={isDry} />
      ) : (
        <ProgressBar progress={progress} />
      )}
      {result && !result.ok && <FailureNotice failure={result.error} />}
      {usage && !isRefused && <Usage kind={skill.kind} used={{ ...usage, ...result?.run }} limits={skill.limits} />}
      {effects && <Effects effects={effects} />}
      {result && <FilesCard run={result.run.id} files={result.files} leftOut={result.filesLeftOut} />}
      {result?.ok && <ValueCard title="Output" value={result.output} />}
      <Log lines={logs} leftOut={logsLeftOut} own={referenceOf(skill)} />
    </>
  );
}
