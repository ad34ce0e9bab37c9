import { formatDuration } from "../../../contract/units.js";
import { choiceOf, readFilter, type TypedFilter } from "../../../history/read-filter.js";
import { type Breach, GROUPINGS, statsOf } from "../../../history/stats.js";
import type { Command } from "../../command.js";
import { say, table } from "../../terminal.js";
import { FILTER_FLAGS } from "./filters.js";

const percent = (share: number): string => `${Number((share * 100).toFixed(2))}%`;

function inWords({ skill, measure, promised, measured }: Breach, group: string): string {
  const format = measure === "errorRate" ? percent : formatDuration;
  return `${skill === group ? "" : `${skill} `}${measure} ${format(measured)} > ${format(promised)}`;
}

export const runsStats: Command<TypedFilter & { by?: string }> = {
  name: "runs stats",
  summary: "Show calls, error rate, latency and cost, and mark each breach of a declared `sla`.",
  flags: [
    { usage: "--by <grouping>", help: "`skill` (the default), `version`, `owner`, `caller` or `label`." },
    ...FILTER_FLAGS,
  ],
  async run({ host, setup, flags }) {
    const by = choiceOf("--by", flags.by ?? "skill", GROUPINGS);
    const stats = statsOf(host.history.settled(), readFilter(flags), by);
    if (stats.length === 0) return { data: { by, stats }, remarks: () => say("No run is recorded that matches.") };
    const rows = stats.map(({ group, calls, errorRate, p50, p95, p99, cost, breaches }) => [
      ...[group || "-", String(calls), percent(errorRate), ...[p50, p95, p99].map(formatDuration), String(cost)],
      breaches.length > 0 ? `BREACH: ${breaches.map((breach) => inWords(breach, group)).join(", ")}` : "",
    ]);
    const { canaries, text } = await (await import("../../install/canary-stats.js")).canaryStats(host, setup);
    return {
      data: { by, stats, ...(canaries.length > 0 && { canaries }) },
      text: `${table([[by.toUpperCase(), "CALLS", "ERRORS", "P50", "P95", "P99", "COST", "SLA"], ...rows])}\n\n${text}`,
    };
  },
};
