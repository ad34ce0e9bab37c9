import type { ReactNode } from "react";
import { Link } from "wouter";
import type { StepState } from "../../src/contract/workflow.js";
import type { StageStep, WorkflowStage } from "../../src/workflow/stages.js";
import { count, duration, several } from "../parts/format.js";
import { Card } from "../parts/page.js";
import { Words } from "../parts/states.js";
import { Tag } from "../parts/tags.js";
import { to } from "../shell/addresses.js";

const TONES = {
  pending: "plain",
  running: "busy",
  waiting: "warn",
  done: "good",
  skipped: "plain",
  failed: "bad",
  cancelled: "plain",
  undoing: "busy",
  undone: "warn",
} as const satisfies Record<StepState["status"], string>;

/** The call that made a workflow fail. */
interface FailedRun {
  id: string;
  /** With the item, as in `resize[3]`. */
  step?: string;
}

function Step({
  step,
  state,
  failedRun,
}: {
  step: StageStep;
  state: StepState | undefined;
  failedRun?: FailedRun;
}): ReactNode {
  const { name, skill, when = [], each, fallback = [], undo } = step;
  const plan = [
    ...when.map((source) => `when ${source}`),
    each && `each of ${each}`,
    ...fallback.map((other) => `else ${other}`),
    undo && `undo with ${undo}`,
  ];
  const figures = [
    state?.durationMs !== undefined && duration(state.durationMs),
    state?.items && `${count(state.items.done)} of ${several(state.items.total, "item")}`,
    state && state.attempts > (state.items?.total ?? 1) && several(state.attempts, "attempt"),
    state?.fallbacks && several(state.fallbacks, "fallback"),
  ];
  return (
    <li className={`step ${state ? TONES[state.status] : "plain"} ${state?.status ?? ""}`}>
      <div className="row">
        <strong>{name}</strong>
        {state && <Tag tone={TONES[state.status]}>{state.status}</Tag>}
      </div>
      <span className="muted">{[skill, ...figures].filter(Boolean).join(" · ")}</span>
      {plan.filter(Boolean).map((line, at) => (
        <span key={at} className="mono muted">
          {line}
        </span>
      ))}
      {state?.reason && (
        <span>
          <Words text={state.reason} />
        </span>
      )}
      {state?.status === "failed" && failedRun && (
        <Link href={to.run(failedRun.id)}>Open the run of {failedRun.step ?? name}</Link>
      )}
    </li>
  );
}

/** Stages follow one another, and the steps of one run at once. */
export function Graph({
  stages,
  states,
  note,
  failedRun,
}: {
  stages: WorkflowStage[];
  states?: StepState[];
  note?: ReactNode;
  failedRun?: FailedRun;
}): ReactNode {
  const named = new Map(states?.map((state) => [state.name, state]));
  return (
    <Card title="Steps" aside={note && <span className="muted">{note}</span>}>
      <ol className="graph">
        <li className="end">input</li>
        {stages.map((stage, at) => (
          <li key={at}>
            <ul
              className={stage.length > 1 ? "stage parallel" : "stage"}
              aria-label={stage.length > 1 ? "At once" : undefined}
            >
              {stage.map((step) => (
                <Step key={step.name} step={step} state={named.get(step.name)} failedRun={failedRun} />
              ))}
            </ul>
          </li>
        ))}
        <li className="end">result</li>
      </ol>
    </Card>
  );
}
