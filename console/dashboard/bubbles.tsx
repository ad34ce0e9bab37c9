import { AxisLeft } from "@visx/axis";
import { GridRows } from "@visx/grid";
import { scaleLog, scalePoint, scaleSqrt } from "@visx/scale";
import { Circle } from "@visx/shape";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { GroupStats } from "../../src/history/stats.js";
import { duration, percent, several, timing, When } from "../parts/format.js";
import { Words } from "../parts/states.js";
import { to } from "../shell/addresses.js";
import { AXIS, Frame } from "./frame.js";

const [HEIGHT, LEFT, TOP, TIP_WIDTH] = [410, 58, 34, 290];
/** The height below the plot for skill names, when they are tilted and when they are level. */
const [TILTED_ROOM, LEVEL_ROOM] = [96, 28];
const [LEAST_MS, ROOM_FOR_EACH] = [0.01, 34];

const toneOf = ({ breaches, errors }: GroupStats) => (breaches.length > 0 ? "bad" : errors > 0 ? "warn" : "good");
const summaryOf = ({ p95, calls, errorRate }: GroupStats) =>
  `P95 ${timing(p95)} · ${several(calls, "call")} · ${percent(errorRate)} failed`;

function Tip({ skill, left, top }: { skill: GroupStats; left: number; top: number }): ReactNode {
  const { group, lastFailure } = skill;
  return (
    <div id="bubble-tip" role="tooltip" className="tip" style={{ left, top, width: TIP_WIDTH }}>
      <strong>{group}</strong>
      <span>{summaryOf(skill)}</span>
      {lastFailure ? (
        <p>
          <span className="label">
            Last failure, <When at={lastFailure.startedAt} />
          </span>
          <Words text={lastFailure.message.slice(0, 240)} />
        </p>
      ) : (
        <p>No failure in this period.</p>
      )}
    </div>
  );
}

function Chart({ stats, since, width }: { stats: GroupStats[]; since?: string; width: number }): ReactNode {
  const [pointed, point] = useState<string>();
  const shown = stats.slice(0, Math.floor((width - LEFT) / ROOM_FOR_EACH));
  const heights = shown.map(({ p95 }) => Math.max(p95 ?? 0, LEAST_MS));
  const [low, high] = [
    Math.floor(Math.log10(Math.min(...heights) / 1.3)),
    Math.ceil(Math.log10(Math.max(...heights) * 1.05)),
  ];
  const ticks = Array.from({ length: high - low + 1 }, (_, at) => 10 ** (low + at));
  const x = scalePoint({ domain: shown.map(({ group }) => group), range: [LEFT, width], padding: 0.7 });
  const isTilted = shown.some(({ group }) => group.length * 6.6 > x.step());
  const baseline = HEIGHT - (isTilted ? TILTED_ROOM : LEVEL_ROOM);
  const y = scaleLog({ domain: [10 ** low, 10 ** high], range: [baseline, TOP] });
  const radius = scaleSqrt({ domain: [0, shown[0]?.calls ?? 1], range: [0, Math.min(32, x.step() * 0.62)] });
  const placeOf = ({ group, p95, calls }: GroupStats) => ({
    cx: x(group) ?? 0,
    cy: y(Math.max(p95 ?? 0, LEAST_MS)),
    r: Math.max(4, radius(calls)),
  });
  const tipped = shown.find(({ group }) => group === pointed);
  const place = tipped && placeOf(tipped);
  return (
    <>
      <svg
        width={width}
        height={HEIGHT}
        aria-label="Skills by P95 and calls"
        onKeyDown={({ key }) => key === "Escape" && point(undefined)}
      >
        <GridRows scale={y} left={LEFT} width={width - LEFT} tickValues={ticks} />
        <AxisLeft {...AXIS} scale={y} left={LEFT} tickValues={ticks} tickFormat={(ms) => duration(Number(ms))} />
        {shown.map((skill) => {
          const { group } = skill;
          const { cx, cy, r } = placeOf(skill);
          const [enter, leave] = [() => point(group), () => point(undefined)];
          return (
            <g key={group} className={`bubble ${toneOf(skill)}`}>
              <line x1={cx} x2={cx} y1={Math.min(cy + r, baseline)} y2={baseline} />
              <text
                transform={`translate(${cx} ${baseline + 18}) rotate(${isTilted ? -40 : 0})`}
                textAnchor={isTilted ? "end" : "middle"}
              >
                {isTilted && group.length > 18 ? `${group.slice(0, 17).toWellFormed()}…` : group}
              </text>
              <Link
                href={to.stats(group, since)}
                aria-label={`${group}: ${summaryOf(skill)}`}
                aria-describedby={pointed === group ? "bubble-tip" : undefined}
                onMouseEnter={enter}
                onMouseLeave={leave}
                onFocus={enter}
                onBlur={leave}
              >
                <Circle className="reach" cx={cx} cy={cy} r={Math.max(r, 14)} />
                <Circle cx={cx} cy={cy} r={r} />
              </Link>
            </g>
          );
        })}
      </svg>
      {place && (
        <Tip
          skill={tipped}
          left={Math.max(0, Math.min(place.cx - TIP_WIDTH / 2, width - TIP_WIDTH))}
          top={place.cy + place.r + 10}
        />
      )}
      {shown.length < stats.length && (
        <span className="chart-note muted">
          The {shown.length} most called, of {stats.length}
        </span>
      )}
    </>
  );
}

/** `stats` has the most called first. */
export function Bubbles({ stats, since }: { stats: GroupStats[]; since?: string }): ReactNode {
  return <Frame height={HEIGHT}>{(width) => <Chart stats={stats} since={since} width={width} />}</Frame>;
}
