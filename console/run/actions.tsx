import { Check, Download, Repeat, RotateCcw, Square, X } from "lucide-react";
import { type MouseEvent, type ReactNode, useState } from "react";
import { Link } from "wouter";
import { type Failure, toFailure } from "../../src/contract/errors.js";
import { replayableFailure } from "../../src/contract/failed-call.js";
import type { Replayed } from "../../src/replay/replay.js";
import type { Run, Whoami } from "../api/answers.js";
import { get, post, useApi } from "../api/client.js";
import { download, Json } from "../parts/code.js";
import { Facts } from "../parts/page.js";
import { FailureNotice, Notice, Words } from "../parts/states.js";
import { to } from "../shell/addresses.js";

function Comparison({ replayed: { replay, run } }: { replayed: Replayed }): ReactNode {
  const { divergence, mode, notes } = replay;
  const subject = mode === "journal" ? "The replay" : "The new run";
  const place = divergence?.at === "result" ? "its result" : `request ${divergence?.at}`;
  return (
    <Notice
      tone={divergence ? "warn" : "good"}
      title={divergence ? `${subject} diverges at ${place}` : `${subject} gave the recorded result`}
    >
      {divergence && <Facts facts={{ Recorded: divergence.recorded, Now: divergence.replayed }} />}
      {notes.map((note) => (
        <p key={note}>{note}</p>
      ))}
      <p>
        <Link href={to.run(run.id)}>Open {subject.toLowerCase()}</Link>
      </p>
    </Notice>
  );
}

/** The buttons that cancel, confirm or replay a run, and the notices that show their results. */
export function useRunActions(
  run: Run | undefined,
  refresh: () => Promise<unknown>,
): { buttons: ReactNode; notices: ReactNode } {
  const isOperator = useApi<Whoami>("/whoami").data?.operator;
  const [state, setState] = useState<{ busy?: string; failure?: Failure; replayed?: Replayed; isAsking?: boolean }>({});
  if (!run) return { buttons: null, notices: null };
  const { parked, status, hasJournal, input, skill } = run;
  const failed = replayableFailure(run);
  const path = `/runs/${run.id}`;

  function button(
    name: string,
    icon: ReactNode,
    action: () => Promise<typeof state | undefined>,
    variant = "",
  ): ReactNode {
    const isHeld = state.busy !== undefined && variant !== "danger";
    async function act({ detail: clicks }: MouseEvent): Promise<void> {
      // By the second click of a double click, the page may already show the next call to confirm.
      if (isHeld || clicks > 1) return;
      setState({ busy: name });
      const ended = await action().catch((error) => ({ failure: toFailure(error) }));
      await refresh();
      setState(ended ?? {});
    }
    return (
      <button
        type="button"
        className={`button ${variant}`}
        aria-disabled={isHeld}
        aria-busy={state.busy === name}
        onClick={act}
      >
        {icon}
        {name}
      </button>
    );
  }
  const order = (verb: string, body?: object) => async () => void (await post(`${path}/${verb}`, body));
  const replay = (options: object) => async () => ({ replayed: await post<Replayed>(`${path}/replay`, options) });
  const saveCase = async () =>
    void download(`run-${run.id.slice(-8)}.yaml`, (await get<{ yaml: string }>(`${path}/case`)).yaml);
  const canReplay = isOperator && !parked && status !== "running" && input !== undefined;

  const buttons = (
    <>
      {status === "running" && button("Cancel", <Square />, order("cancel"), "danger")}
      {canReplay && button("Download as a test", <Download />, saveCase)}
      {canReplay && hasJournal && button("Replay today's code", <Repeat />, replay({ current: true }))}
      {canReplay &&
        button("Replay", <RotateCcw />, hasJournal ? replay({}) : async () => ({ isAsking: true }), "primary")}
    </>
  );
  const notices = (
    <>
      {state.failure && <FailureNotice failure={state.failure} />}
      {state.replayed && <Comparison replayed={state.replayed} />}
      {state.isAsking && (
        <Notice tone="warn" title="This run has no journal">
          <p>A replay would run today's {skill} with the same input, and with real effects.</p>
          {failed && (
            <p>
              <Link href={to.run(failed.id)}>Open the failed call of {failed.skill}</Link> to replay just that, with no
              effect.
            </p>
          )}
          <div className="row">
            {button("Run it again", <RotateCcw />, replay({ rerun: true }), "primary")}
            {button("Leave it", <X />, async () => undefined)}
          </div>
        </Notice>
      )}
      {parked && (
        <Notice
          tone="warn"
          title={`A call of ${parked.skill} waits for ${isOperator ? "your" : "the operator's"} confirmation`}
        >
          {parked.reason && (
            <p>
              <Words text={parked.reason} />
            </p>
          )}
          {parked.abilities && (
            <p>
              <Words text={`It could ${parked.abilities.join("; ") || "only turn its input into output"}.`} />
            </p>
          )}
          {parked.input !== undefined && <Json label="the input to confirm" value={parked.input} />}
          <div className="row">
            {isOperator && button("Confirm", <Check />, order("confirm", { call: parked.call }), "primary")}
            {button("Drop it", <X />, order("cancel"))}
          </div>
        </Notice>
      )}
    </>
  );
  return { buttons, notices };
}
