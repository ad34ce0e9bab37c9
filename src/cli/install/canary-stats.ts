import { formatDuration, formatShare } from "../../contract/units.js";
import { type Side, sidesOf } from "../../history/stats.js";
import type { Setup } from "../../resolution/resolver.js";
import type { Host } from "../../runtime/index.js";
import { table } from "../terminal.js";

/** Each canary beside its installed version. The two may have the same version number, so they are told apart by folder. */
export async function canaryStats(host: Host, { catalog }: Setup): Promise<{ canaries: object[]; text: string }> {
  const canaries = (await catalog.scan()).entries.flatMap(({ name, contract, installation: { canary } = {} }) => {
    if (!canary || !contract) return [];
    const { share, margin, version } = canary;
    const sides = sidesOf(host.history.settled(), canary);
    return [
      {
        name,
        share,
        margin,
        installed: { version: contract.version, ...sides.installed },
        canary: { version, ...sides.canary },
      },
    ];
  });
  const row = (label: string, { version, calls, errorRate, p50, p95, p99 }: Side & { version: string }) => [
    label,
    version,
    String(calls),
    formatShare(errorRate),
    ...[p50, p95, p99].map((ms) => (ms === null ? "-" : formatDuration(ms))),
  ];
  const tables = canaries.map(({ name, share, margin, installed, canary }) => {
    const rows = [
      ["SIDE", "VERSION", "CALLS", "ERRORS", "P50", "P95", "P99"],
      row("installed", installed),
      row("canary", canary),
    ];
    return `${name}: a canary takes ${formatShare(share)} of calls, with a margin of ${formatShare(margin)}.\n${table(rows)}`;
  });
  return { canaries, text: tables.join("\n\n") };
}
