import type { ReactNode } from "react";
import { APART, apartInWords } from "../../src/contract/outcome.js";
import type { GroupStats } from "../../src/history/stats.js";
import { Segments } from "../parts/controls.js";
import { cost, count, percent, timing } from "../parts/format.js";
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

export const failedShare = ({ calls, errors }: { calls: number; errors: number }): string =>
  calls === 0 ? "–" : percent(errors / calls);

/** The runs that are neither calls nor failures. */
export function CountedApart({ stats }: { stats: GroupStats[] }): ReactNode {
  const sums = APART.map((name) => [name, stats.reduce((sum, { apart }) => sum + apart[name], 0)]);
  const words = apartInWords(Object.fromEntries(sums));
  return words && <p className="muted">Not counted as calls: {words}.</p>;
}

export const FIGURES: Column<GroupStats>[] = [
  { name: "Calls", is: "number", cell: ({ calls }) => count(calls) },
  { name: "Failed", is: "number", cell: failedShare },
  { name: "P50", is: "number wide", cell: ({ p50 }) => timing(p50) },
  { name: "P95", is: "number", cell: ({ p95 }) => timing(p95) },
  { name: "Cost", is: "number wide", cell: (group) => cost(group.cost) },
];
