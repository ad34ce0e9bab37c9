import { AxisBottom, AxisLeft } from "@visx/axis";
import { GridRows } from "@visx/grid";
import { scaleBand, scaleLinear } from "@visx/scale";
import { Bar } from "@visx/shape";
import type { ReactNode } from "react";
import { count } from "../parts/format.js";
import { AXIS, Frame } from "./frame.js";

const [HEIGHT, LEFT, TOP, BOTTOM, WIDEST] = [230, 48, 10, 28, 44];

interface Column {
  label: string;
  /** A description for the tooltip and for screen readers. */
  title: string;
  calls: number;
  /** The part of the calls that is marked. */
  marked: number;
}

export function Bars({ label, columns }: { label: string; columns: Column[] }): ReactNode {
  function draw(width: number): ReactNode {
    const x = scaleBand({ domain: columns.map((_, at) => at), range: [LEFT, width - 12], padding: 0.2 });
    const y = scaleLinear({
      domain: [0, Math.max(...columns.map(({ calls }) => calls))],
      range: [HEIGHT - BOTTOM, TOP],
      nice: 4,
    });
    const ticks = y.ticks(4).filter(Number.isInteger);
    const every = Math.ceil((Math.max(...columns.map((column) => column.label.length)) * 7 + 16) / x.step());
    const thickness = Math.min(WIDEST, x.bandwidth());
    const bar = (at: number, amount: number) => ({
      x: (x(at) ?? 0) + (x.bandwidth() - thickness) / 2,
      y: y(amount),
      width: thickness,
      height: y(0) - y(amount),
      rx: Math.min(2, thickness / 3),
    });
    const words = columns.flatMap(({ title, calls }) => (calls > 0 ? [title] : []));
    return (
      <svg width={width} height={HEIGHT} role="img" aria-label={`${label}. ${words.join("; ")}`}>
        <GridRows scale={y} left={LEFT} width={width - LEFT} tickValues={ticks} />
        <AxisLeft {...AXIS} scale={y} left={LEFT} tickValues={ticks} tickFormat={(amount) => count(Number(amount))} />
        <AxisBottom
          {...AXIS}
          scale={x}
          top={HEIGHT - BOTTOM}
          tickValues={x.domain().filter((at) => at % every === 0)}
          tickFormat={(at) => columns[at]?.label}
        />
        {columns.map(({ title, calls, marked }, at) => (
          <g key={at} className="column">
            <title>{title}</title>
            <Bar className="good" {...bar(at, calls)} />
            <Bar className="bad" {...bar(at, marked)} />
          </g>
        ))}
      </svg>
    );
  }
  return <Frame height={HEIGHT}>{draw}</Frame>;
}
