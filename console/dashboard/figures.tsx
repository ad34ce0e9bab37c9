import type { ReactNode } from "react";
import type { GroupStats } from "../../src/history/stats.js";
import { Segments } from "../parts/controls.js";
import { cost, count, duration, percent } from "../parts/format.js";
import type { Column } from "../parts/table.js";
import { useQuery } from "../shell/addresses.js";

export const REFRESH = { keepPreviousData: true, refreshInterval: 30_000 };
const PERIODS: [string, string][] = [
  ["1h", "Hour"],
  ["24h", "Day"],
  ["7d", "Week"],
  ["30d", "Month"],
  ["all", "All"],
];

/** `typed` is as the address has it, and `since` as the API takes it. */
export function usePeriod(): { typed?: string; since?: string; picker: ReactNode } {
  const [{ since: typed }, update] = useQuery();
  const period = typed ?? "7d";
  const picker = <Segments label="Period" value={period} choices={PERIODS} onChange={(since) => update({ since })} />;
  return { typed, since: period === "all" ? undefined : period, picker };
}

export function Tiles({ tiles }: { tiles: Record<string, string> }): ReactNode {
  return (
    <dl className="card tiles">
      {Object.entries(tiles).map(([name, figure]) => (
        <div key={name}>
          <dt className="label">{name}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  );
}

export const FIGURES: Column<GroupStats>[] = [
  { name: "Calls", is: "number", cell: ({ calls }) => count(calls) },
  { name: "Failed", is: "number", cell: ({ errorRate }) => percent(errorRate) },
  { name: "P50", is: "number wide", cell: ({ p50 }) => duration(p50) },
  { name: "P95", is: "number", cell: ({ p95 }) => duration(p95) },
  { name: "Cost", is: "number wide", cell: (group) => cost(group.cost) },
];
