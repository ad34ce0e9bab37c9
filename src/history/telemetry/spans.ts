import { type Attributes, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import type { Resource } from "@opentelemetry/resources";
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  RandomIdGenerator,
  type SpanExporter,
} from "@opentelemetry/sdk-trace-base";
import type { EffectRecord, RunRecord } from "../../contract/record.js";
import { parseTraceparent, spanIdOf } from "./settings.js";

/** A URL's query and login are dropped, because they often hold tokens that the redactor does not know. */
function effectAttributes({ type, target, method, bytes, denied, error }: EffectRecord): Attributes {
  const url = type === "fetch" && URL.canParse(target) ? new URL(target) : undefined;
  return {
    "skillcell.effect.target": url ? url.origin + url.pathname : target,
    "skillcell.effect.bytes": bytes as number | undefined,
    "skillcell.effect.denied": denied,
    "http.request.method": method as string | undefined,
    "error.type": error?.code,
  };
}

function runAttributes(run: RunRecord): Attributes {
  const { id, skill, version, digest, caller, door, cpuMs, peakMemoryKb, cost, cached, label } = run;
  const own = {
    "run.id": id,
    skill,
    version,
    digest,
    caller,
    door,
    cpu_ms: cpuMs,
    peak_memory_kb: peakMemoryKb,
    cost,
    cached,
    label,
  };
  return {
    ...Object.fromEntries(Object.entries(own).map(([name, value]) => [`skillcell.${name}`, value])),
    "error.type": run.code,
  };
}

/** Makes spans from finished records, so a span holds nothing that a record does not. */
export class Spans {
  readonly provider: BasicTracerProvider;
  readonly #random = new RandomIdGenerator();
  #next: { traceId: string; spanId?: string } = { traceId: "" };

  constructor(resource: Resource, exporter: SpanExporter) {
    const idGenerator = {
      generateTraceId: () => this.#next.traceId,
      generateSpanId: () => this.#next.spanId ?? this.#random.generateSpanId(),
    };
    this.provider = new BasicTracerProvider({
      resource,
      idGenerator,
      spanProcessors: [new BatchSpanProcessor(exporter)],
    });
  }

  add(run: RunRecord): void {
    const tracer = this.provider.getTracer("skillcell");
    const { traceId, error } = run;
    const start = Date.parse(run.startedAt);
    const remote = parseTraceparent(run.traceparent);
    const above = run.parent ? spanIdOf(run.parent) : remote?.spanId;
    const traceFlags = remote ? Number.parseInt(remote.flags, 16) : 1;
    const context = above
      ? trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId: above, traceFlags, isRemote: !run.parent })
      : ROOT_CONTEXT;
    const at = (ms: number): [number, number] => [
      Math.floor((start + ms) / 1000),
      Math.floor(((start + ms) % 1000) * 1e6),
    ];
    this.#next = { traceId, spanId: spanIdOf(run.id) };
    const span = tracer.startSpan(`run ${run.skill}`, { startTime: at(0), attributes: runAttributes(run) }, context);
    this.#next = { traceId };
    for (const effect of run.effects ?? []) {
      const kind = /^(?:fs|cache)\./.test(effect.type) ? SpanKind.INTERNAL : SpanKind.CLIENT;
      const child = tracer.startSpan(
        effect.type,
        { kind, startTime: at(effect.startMs), attributes: effectAttributes(effect) },
        trace.setSpan(ROOT_CONTEXT, span),
      );
      if (effect.error) child.setStatus({ code: SpanStatusCode.ERROR });
      child.end(at(effect.startMs + (effect.durationMs ?? run.durationMs - effect.startMs)));
    }
    if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: error.message });
    span.end(at(run.durationMs));
  }
}
