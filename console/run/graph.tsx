import type { ReactNode } from "react";
import type { StepState } from "../../src/contract/workflow.js";
import type { StageStep, WorkflowStage } from "../../src/workflow/stages.js";
import { duration, several } from "../parts/format.js";
import { Card } from "../parts/page.js";
import { Words } from "../parts/states.js";
import { Tag } from "../parts/tags.js";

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

function Step({ step, state }: { step: StageStep; state: StepState | undefined }): ReactNode {
  const { name, skill, when = [], each, fallback = [], undo } = step;
  const plan = [
    ...when.map((source) => `when ${source}`),
    each && `each of ${each}`,
    ...fallback.map((other) => `else ${other}`),
    undo && `undo with ${undo}`,
  ];
  const figures = [
    state?.durationMs !== undefined && duration(state.durationMs),
    state?.items && `${state.items.done} of ${several(state.items.total, "item")}`,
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
    </li>
  );
}

/** Stages follow one another, and the steps of one run at once. */
export function Graph({
  stages,
  states,
  note,
}: {
  stages: WorkflowStage[];
  states?: StepState[];
  note?: ReactNode;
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
                <Step key={step.name} step={step} state={named.get(step.name)} />
              ))}
            </ul>
          </li>
        ))}
        <li className="end">result</li>
      </ol>
    </Card>
  );
}
