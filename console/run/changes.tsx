import { Check, Undo2 } from "lucide-react";
import { type MouseEvent, type ReactNode, useState } from "react";
import { type Failure, toFailure } from "../../src/contract/errors.js";
import type { FileChange } from "../../src/contract/record.js";
import type { ChangeGroup, RunChanges } from "../../src/transports/http/routes/changes.js";
import type { Run, Whoami } from "../api/answers.js";
import { post, segment, useApi } from "../api/client.js";
import { count } from "../parts/format.js";
import { Card } from "../parts/page.js";
import { FailureNotice, Loading, Words } from "../parts/states.js";
import { Tag } from "../parts/tags.js";
import { Diff } from "./diff.js";

const TONES = { created: "good", changed: "busy", deleted: "bad" } as const;
const MOST_LISTED = 200;

export const withNested = (run: Run): Run[] => [run, ...run.calls.flatMap(withNested)];

function ChangeList({ changes }: { changes: FileChange[] }): ReactNode {
  return (
    <ul className="changes">
      {changes.slice(0, MOST_LISTED).map(({ path, type }, at) => (
        <li key={at}>
          <Tag tone={TONES[type]}>{type}</Tag>
          <span className="mono">{path}</span>
        </li>
      ))}
      {changes.length > MOST_LISTED && <li className="muted">And {count(changes.length - MOST_LISTED)} more.</li>}
    </ul>
  );
}

function Group({ id, label, group }: { id: string; label: string; group: ChangeGroup }): ReactNode {
  return (
    <>
      <ChangeList changes={group.changes} />
      {group.diff && <Diff label={label} diff={group.diff} />}
      {group.isCut && (
        <p className="muted">
          The diff is too long to show. <code>skillcell runs diff {id}</code> prints all of it.
        </p>
      )}
    </>
  );
}

/** What the record itself lists, for a caller, or once the content of the changes has been pruned. */
function Recorded({ run, children }: { run: Run; children?: ReactNode }): ReactNode {
  const [changes, held] = [withNested(run).flatMap((each) => each.changes ?? []), run.held ?? []];
  return (
    <Card title="Changes">
      <ChangeList changes={changes} />
      {held.length > 0 && <p className="muted">The run ended with these changes held:</p>}
      {held.length > 0 && <ChangeList changes={held} />}
      {children}
    </Card>
  );
}

function Diffs({ run }: { run: Run }): ReactNode {
  const path = `/runs/${segment(run.id)}`;
  const { data, error, mutate } = useApi<RunChanges>(`${path}/changes`, { shouldRetryOnError: false });
  const [state, setState] = useState<{ busy?: string; failure?: Failure }>({});
  if (!data)
    return (
      <Recorded run={run}>
        {error ? (
          <p className="muted">
            <Words text={`${error.message} ${error.hint}`} />
          </p>
        ) : (
          <Loading />
        )}
      </Recorded>
    );
  const { landed, held, notUndoable } = data;

  function button(name: "Undo" | "Apply", icon: ReactNode, variant = ""): ReactNode {
    async function act({ detail: clicks }: MouseEvent): Promise<void> {
      // By the second click of a double click, Undo may have taken the place of Apply.
      if (state.busy || clicks > 1) return;
      setState({ busy: name });
      const failure = await post(`${path}/${name.toLowerCase()}`).then(() => undefined, toFailure);
      await mutate();
      setState({ failure });
    }
    return (
      <button type="button" className={`button ${variant}`} aria-busy={state.busy === name} onClick={act}>
        {icon}
        {name}
      </button>
    );
  }
  const undo = landed.isUndone ? <Tag>undone</Tag> : landed.changes.length > 0 && button("Undo", <Undo2 />);
  return (
    <>
      {state.failure && <FailureNotice failure={state.failure} />}
      {held.changes.length > 0 && (
        <Card title="Held changes" aside={!held.isCut && button("Apply", <Check />, "primary")}>
          <p className="muted">None of these has reached your files. Read them before you apply them.</p>
          <Group id={run.id} label="The held changes" group={held} />
        </Card>
      )}
      {landed.changes.length + notUndoable.length > 0 && (
        <Card title="Changes" aside={undo}>
          <Group id={run.id} label="The changes" group={landed} />
          {notUndoable.length > 0 && (
            <p className="muted">
              A program wrote these directly, so they have no diff and cannot be undone:{" "}
              <span className="mono">{notUndoable.slice(0, MOST_LISTED).join(", ")}</span>
            </p>
          )}
        </Card>
      )}
    </>
  );
}

/** A run's changes to files. The operator also gets their diff, and can undo or apply them. */
export function Changes({ run }: { run: Run }): ReactNode {
  const whoami = useApi<Whoami>("/whoami").data;
  if (!whoami || run.status === "running" || !withNested(run).some(({ changes, held }) => changes ?? held)) return null;
  return whoami.operator ? <Diffs key={run.id} run={run} /> : <Recorded run={run} />;
}
