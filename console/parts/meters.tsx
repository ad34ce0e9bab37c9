import type { ReactNode } from "react";
import { KB, parseDuration, parseSize } from "../../src/contract/units.js";
import { count, duration, size } from "./format.js";

interface MeterProps {
  name: string;
  used: number;
  limit: number | undefined;
  format: (amount: number) => string;
}

export function Meter({ name, used, limit, format }: MeterProps): ReactNode {
  const share = limit === undefined || used === 0 ? 0 : Math.min(1, used / limit);
  return (
    <div className={`meter ${share === 1 ? "bad" : share > 0.8 ? "warn" : "good"}`}>
      <span className="label">{name}</span>
      <strong>{format(used)}</strong>
      <span className="bar">{share > 0 && <i style={{ width: `${share * 100}%` }} />}</span>
      <span className="muted">{limit === undefined ? "no limit" : `of ${format(limit)}`}</span>
    </div>
  );
}

interface UsageProps {
  used: { durationMs: number; cpuMs: number; peakMemoryKb: number; requests?: number };
  limits?: Record<string, string>;
  kind?: string;
}

export function Usage({
  used,
  kind,
  limits: { timeout = "", cpu = "", memory = "", requests } = {},
}: UsageProps): ReactNode {
  return (
    <section className="card meters" aria-label="Use of limits">
      <Meter name="Time" used={used.durationMs} limit={parseDuration(timeout)} format={duration} />
      {kind === "workflow" ? (
        <p className="muted">Each step has limits and meters of its own, on the page of its run.</p>
      ) : (
        <>
          <Meter name="CPU" used={used.cpuMs} limit={parseDuration(cpu)} format={duration} />
          <Meter name="Memory" used={used.peakMemoryKb * KB} limit={parseSize(memory)} format={size} />
          <Meter
            name="Requests"
            used={used.requests ?? 0}
            limit={requests === undefined ? undefined : Number(requests)}
            format={count}
          />
        </>
      )}
    </section>
  );
}
