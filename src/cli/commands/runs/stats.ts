import { apartInWords } from "../../../contract/outcome.js";
import { formatDuration, formatShare } from "../../../contract/units.js";
import { type Profile, profileOf } from "../../../history/profile.js";
import { choiceOf, readFilter, type TypedFilter } from "../../../history/read-filter.js";
import { type Breach, GROUPINGS, statsOf } from "../../../history/stats.js";
import type { Command } from "../../command.js";
import { localTime, say, table } from "../../terminal.js";
import { FILTER_FLAGS } from "./filters.js";

function inWords({ skill, measure, promised, measured }: Breach, group: string): string {
  const format = measure === "errorRate" ? formatShare : formatDuration;
  return `${skill === group ? "" : `${skill} `}${measure} ${format(measured)} > ${format(promised)}`;
}

function profileTables({ latency, trend }: Profile): string[] {
  return [
    table([["UNDER", "CALLS"], ...latency.map(({ toMs, calls }) => [formatDuration(toMs), String(calls)])]),
    table([
      ["FROM", "CALLS", "ERRORS"],
      ...trend.map(({ at, calls, errors }) => [localTime(at), String(calls), String(errors)]),
    ]),
  ];
}

export const runsStats: Command<TypedFilter & { by?: string; profile?: boolean }> = {
  name: "runs stats",
  summary: "Show calls, error rate, latency and cost, and mark each breach of a declared `sla`.",
  flags: [
    {
      usage: "--by <grouping>",
      help: "`skill` (the default), `action`, `version`, `owner`, `caller`, `label`, or `total` for one row.",
    },
    { usage: "--profile", help: "Add the distribution of latency, and the trend of errors." },
    ...FILTER_FLAGS,
  ],
  async run({ host, setup, flags }) {
    const by = choiceOf("--by", flags.by ?? "skill", GROUPINGS);
    const [database, filter] = [host.history.settled(), readFilter(flags)];
    const stats = statsOf(database, filter, by);
    const profile = flags.profile ? profileOf(database, filter) : undefined;
    if (stats.length === 0)
      return { data: { by, stats, profile }, remarks: () => say("No run is recorded that matches.") };
    const rows = stats.map(({ group, calls, errorRate, p50, p95, p99, cost, apart, breaches }) => [
      group || "-",
      String(calls),
      formatShare(errorRate),
      ...[p50, p95, p99].map((ms) => (ms === null ? "-" : formatDuration(ms))),
      String(cost),
      apartInWords(apart),
      breaches.length > 0 ? `BREACH: ${breaches.map((breach) => inWords(breach, group)).join(", ")}` : "",
    ]);
    const { canaries, text } = await (await import("../../install/canary-stats.js")).canaryStats(host, setup);
    return {
      data: { by, stats, profile, ...(canaries.length > 0 && { canaries }) },
      text: [
        table([[by.toUpperCase(), "CALLS", "ERRORS", "P50", "P95", "P99", "COST", "APART", "SLA"], ...rows]),
        ...(profile ? profileTables(profile) : []),
        text,
      ].join("\n\n"),
    };
  },
};
