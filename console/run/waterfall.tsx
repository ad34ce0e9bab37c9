import { scaleLinear } from "@visx/scale";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Run } from "../api/answers.js";
import { duration } from "../parts/format.js";
import { Card } from "../parts/page.js";
import { useFirstOf } from "../parts/views.js";
import { to } from "../shell/addresses.js";

const FIRST_SHOWN = 100;

interface Span {
  depth: number;
  startMs: number;
  durationMs?: number;
  /** An effect has a type, and a call an id. */
  type?: string;
  id?: string;
  name: string;
  error?: string;
}

/** Calls and effects in the order that they began, each under its caller. */
function spansOf(run: Run, origin: number, depth = 0): Span[] {
  const startMs = Date.parse(run.startedAt) - origin;
  const effects = (run.effects ?? []).map(({ type, target, method, denied, error, ...times }): Span[] => [
    {
      depth: depth + 1,
      startMs: startMs + times.startMs,
      durationMs: times.durationMs,
      type,
      name: [method, target].filter(Boolean).join(" "),
      error: denied ? "denied" : error?.code,
    },
  ]);
  const inner = [...effects, ...run.calls.map((call) => spansOf(call, origin, depth + 1))];
  // A call's start is known only to the millisecond.
  const order = ([first]: Span[]) => (first?.startMs ?? 0) + (first?.id ? 0.999 : 0);
  const own = { depth, startMs, durationMs: run.durationMs, id: run.id, name: run.skill, error: run.code };
  return [own, ...inner.sort((a, b) => order(a) - order(b)).flat()];
}

const isCut = (run: Run): boolean => Boolean(run.callsLeftOut || run.effectsLeftOut) || run.calls.some(isCut);

export function Waterfall({ run }: { run: Run }): ReactNode {
  const first = run.calls.reduce(
    (least, call) => Math.min(least, Date.parse(call.startedAt)),
    Date.parse(run.startedAt),
  );
  const spans = spansOf(run, first);
  const [shown, more] = useFirstOf(spans, FIRST_SHOWN);
  const end = spans.reduce((most, { startMs, durationMs = 0 }) => Math.max(most, startMs + durationMs), 0.01);
  const scale = scaleLinear({ domain: [0, end], range: [0, 100] });
  return (
    <Card title="Calls and effects" aside={isCut(run) && <span className="muted">The record leaves some out</span>}>
      <ol className="waterfall">
        <li aria-hidden>
          <span />
          <span className="track axis">
            {scale.ticks(3).map((tick) => (
              <span key={tick} style={{ left: `${scale(tick)}%` }}>
                {tick === 0 ? 0 : duration(tick)}
              </span>
            ))}
          </span>
        </li>
        {shown.map(({ depth, startMs, durationMs, type, id, name, error }, at) => (
          <li
            key={at}
            className={error ? (error === "confirmation_required" ? "warn" : "bad") : type ? "effect" : "good"}
          >
            <span className="span-name" style={{ paddingLeft: Math.min(depth, 8) * 14 }} title={name}>
              {type && <code>{type}</code>}
              {id && depth > 0 ? <Link href={to.run(id)}>{name}</Link> : <span>{name}</span>}
              {error && <em>{error.replaceAll("_", " ")}</em>}
            </span>
            <span className="track" title={`From +${duration(startMs)}`}>
              <i style={{ left: `${scale(startMs)}%`, width: `${scale(durationMs ?? 0)}%` }} />
            </span>
            <span className="number muted">{durationMs !== undefined && duration(durationMs)}</span>
          </li>
        ))}
      </ol>
      {more}
    </Card>
  );
}
