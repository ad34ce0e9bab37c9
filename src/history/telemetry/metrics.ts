import type { Counter, Histogram } from "@opentelemetry/api";
import type { Resource } from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader, type PushMetricExporter } from "@opentelemetry/sdk-metrics";
import { isCall, outcomeFactsOf, outcomeOf } from "../../contract/outcome.js";
import type { RunRecord } from "../../contract/record.js";

import { DURATION_BOUNDS } from "./settings.js";

export class RunMetrics {
  readonly provider: MeterProvider;
  readonly #duration: Histogram;
  readonly #counters: Record<"calls" | "cpu" | "cost", Counter>;

  constructor(resource: Resource, exporter: PushMetricExporter) {
    const exportIntervalMillis = Number(process.env.OTEL_METRIC_EXPORT_INTERVAL) || 60_000;
    this.provider = new MeterProvider({
      resource,
      readers: [new PeriodicExportingMetricReader({ exporter, exportIntervalMillis })],
    });
    const meter = this.provider.getMeter("skillcell");
    this.#duration = meter.createHistogram("skillcell.call.duration", {
      unit: "s",
      advice: { explicitBucketBoundaries: DURATION_BOUNDS },
    });
    this.#counters = {
      calls: meter.createCounter("skillcell.calls", { unit: "{call}" }),
      cpu: meter.createCounter("skillcell.cpu.time", { unit: "s" }),
      cost: meter.createCounter("skillcell.cost"),
    };
  }

  add(run: RunRecord): void {
    const { skill, version, code, durationMs, cpuMs, cost } = run;
    // An unresolved name is arbitrary text from a caller, so it must not create a time series.
    const attributes = {
      "skillcell.skill": version ? skill : "",
      "skillcell.version": version,
      ...(code && { "error.type": code }),
    };
    if (isCall(outcomeOf({ ...run, isNested: run.parent !== undefined, ...outcomeFactsOf(run) }))) {
      this.#duration.record(durationMs / 1000, attributes);
      this.#counters.calls.add(1, attributes);
    }
    this.#counters.cpu.add(cpuMs / 1000, attributes);
    this.#counters.cost.add(cost, attributes);
  }
}
