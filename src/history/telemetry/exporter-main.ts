import { parentPort, workerData } from "node:worker_threads";
import { OTLPMetricExporter as JsonMetrics } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufMetrics } from "@opentelemetry/exporter-metrics-otlp-proto";
import { OTLPTraceExporter as JsonTraces } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufTraces } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { VERSION } from "../../disk/installation.js";
import { recordOf } from "../rows.js";
import { RunMetrics } from "./metrics.js";
import { Spans } from "./spans.js";
import type { FromExporter, Signal, ToExporter } from "./telemetry.js";

/* The entry point of the worker thread that runs the OpenTelemetry SDK. `Telemetry` starts it. */

const post = (message: FromExporter): void => parentPort?.postMessage(message);

function exporterFor<Exporter>(
  signal: Signal,
  json: new () => Exporter,
  protobuf: new () => Exporter,
): Exporter | undefined {
  if (!(workerData as Signal[]).includes(signal)) return undefined;
  const protocol =
    process.env[`OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_PROTOCOL`] ||
    process.env.OTEL_EXPORTER_OTLP_PROTOCOL ||
    "http/protobuf";
  if (protocol === "http/json") return new json();
  if (protocol === "http/protobuf") return new protobuf();
  post({
    error: `No ${signal} are sent: the OTLP protocol \`${protocol}\` is not supported. Use \`http/protobuf\` or \`http/json\`.`,
  });
  return undefined;
}

const resource = defaultResource()
  .merge(resourceFromAttributes({ "service.name": "skillcell", "service.version": VERSION }))
  .merge(detectResources({ detectors: [envDetector] }));
const traces = exporterFor<JsonTraces | ProtobufTraces>("traces", JsonTraces, ProtobufTraces);
const metrics = exporterFor<JsonMetrics | ProtobufMetrics>("metrics", JsonMetrics, ProtobufMetrics);
const sinks = [traces && new Spans(resource, traces), metrics && new RunMetrics(resource, metrics)].filter(
  (sink) => sink !== undefined,
);

parentPort?.on("message", (message: ToExporter) => {
  if (message === "close") {
    post("closing");
    Promise.allSettled(sinks.map(({ provider }) => provider.shutdown())).then(() => post("closed"));
    return;
  }
  for (const entry of message.filter(({ door }) => door !== "test" && door !== "replay")) {
    const record = recordOf(entry, JSON.parse(entry.context.json));
    for (const sink of sinks) sink.add(record);
  }
  post("taken");
});
