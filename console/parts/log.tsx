import type { ReactNode } from "react";
import type { LogEntry, Progress } from "../../src/contract/result.js";
import { count, duration } from "./format.js";
import { Card } from "./page.js";
import { Scroller } from "./table.js";

const MOST_SHOWN = 4000;

const clipped = (text: string): string =>
  text.length > MOST_SHOWN ? `${text.slice(0, MOST_SHOWN).toWellFormed()}…` : text;

export type LogLine = LogEntry & { atMs?: number };

/** A line from any skill but `own` is prefixed with that skill's name. */
export function Log({ lines, leftOut, own }: { lines: LogLine[]; leftOut?: number; own: string }): ReactNode {
  if (lines.length === 0) return null;
  return (
    <Card title="Log" aside={leftOut ? <span className="muted">{count(leftOut)} left out</span> : undefined}>
      <Scroller label="Log lines" className="log">
        <ol>
          {lines.map(({ skill, level, message, data, atMs }, at) => (
            <li key={at} className={level}>
              <span className="level">{level}</span>
              <span>
                {skill !== own && <span className="muted">{skill}: </span>}
                {clipped(message)}{" "}
                {data !== undefined && <span className="muted">{clipped(JSON.stringify(data))}</span>}
              </span>
              {atMs !== undefined && <span className="muted">+{duration(atMs)}</span>}
            </li>
          ))}
        </ol>
      </Scroller>
    </Card>
  );
}

export function ProgressBar({ progress }: { progress: Progress | undefined }): ReactNode {
  const { done = 0, total, message } = progress ?? {};
  return (
    <label className="card progress">
      <span>{message || "Running"}</span>
      <span className="muted">{total ? `${count(done)} of ${count(total)}` : done > 0 && count(done)}</span>
      <progress value={total ? done : undefined} max={total} />
    </label>
  );
}
