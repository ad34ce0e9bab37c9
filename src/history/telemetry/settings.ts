import type { Signal } from "./telemetry.js";

/** The signals to send over OTLP, according to the standard `OTEL_*` variables. */
export function wantedSignals(env = process.env): Signal[] {
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === "true") return [];
  return (["traces", "metrics"] as const).filter((signal) => {
    const exporters = env[`OTEL_${signal.toUpperCase()}_EXPORTER`];
    if (exporters) return exporters.split(",").some((name) => name.trim() === "otlp");
    return Boolean(env.OTEL_EXPORTER_OTLP_ENDPOINT || env[`OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_ENDPOINT`]);
  });
}

export interface TraceParent {
  traceId: string;
  spanId: string;
  flags: string;
}

/** By W3C Trace Context, a header that is not valid is ignored. */
export function parseTraceparent(text: unknown): TraceParent | undefined {
  const pattern = /^(?!ff)([\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(-.*)?$/;
  const [, version, traceId, spanId = "", flags = "", rest] =
    (typeof text === "string" && pattern.exec(text.trim())) || [];
  return traceId && !(version === "00" && rest) ? { traceId, spanId, flags } : undefined;
}

/** A run's span id is the last 16 hex digits of its run id. */
export function spanIdOf(runId: string): string {
  return runId.slice(-17).replace("-", "");
}

/** The buckets of a histogram of calls, in seconds. */
export const DURATION_BOUNDS = [0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];
