import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { isCall } from "../../contract/outcome.js";
import type { HistoryEntry } from "../../history/chain.js";
import { outcomeOfEntry } from "../../history/tally.js";
import { DURATION_BOUNDS } from "../../history/telemetry/settings.js";
import type { Host } from "../../runtime/index.js";

/** Prometheus metrics of this process. They are counted from each batch of records, so a call pays nothing for them. */
export class PrometheusMetrics {
  readonly #host: Host;
  readonly #registry = new Registry();
  readonly #calls;
  readonly #apart;
  readonly #cost;
  readonly #duration;
  readonly #refused;
  #hasProcessMetrics = false;

  constructor(host: Host) {
    const registers = [this.#registry];
    const about = (name: string, help: string, ...labelNames: string[]) => ({
      name: `skillcell_${name}`,
      help,
      labelNames,
      registers,
    });
    this.#host = host;
    this.#calls = new Counter(
      about("calls_total", "Calls that have ended. The code is `ok` or an error's.", "skill", "code"),
    );
    this.#apart = new Counter(
      about("runs_apart_total", "Runs that were refused, unconfirmed, cancelled or dry.", "skill", "outcome", "code"),
    );
    this.#cost = new Counter(about("cost_total", "What calls have cost.", "skill"));
    this.#duration = new Histogram({
      ...about("call_duration_seconds", "How long calls took.", "skill"),
      buckets: DURATION_BOUNDS,
    });
    this.#refused = new Counter(
      about("requests_refused_total", "Requests that were turned away before any call.", "code"),
    );
    this.gauge("calls_in_flight", "Outermost calls that run or wait.", () => host.calls.size);
    host.history.listeners.add((entries) => this.#count(entries));
  }

  gauge(name: string, help: string, read: () => number): void {
    const registers = [this.#registry];
    const gauge: Gauge = new Gauge({ name: `skillcell_${name}`, help, registers, collect: () => gauge.set(read()) });
  }

  refused(code: string): void {
    this.#refused.inc({ code });
  }

  async answer(): Promise<Response> {
    if (!this.#hasProcessMetrics) collectDefaultMetrics({ register: this.#registry });
    this.#hasProcessMetrics = true;
    this.#host.history.flush();
    // These three are gauges whose names end in `_total`, which Prometheus keeps for counters.
    for (const kind of ["handles", "requests", "resources"])
      this.#registry.removeSingleMetric(`nodejs_active_${kind}_total`);
    return new Response(await this.#registry.metrics(), { headers: { "content-type": this.#registry.contentType } });
  }

  #count(entries: HistoryEntry[]): void {
    for (const entry of entries) {
      const { kind, skill: name, version, code, door, durationUs, costMicros } = entry;
      if (kind !== "run" || door === "replay" || door === "test") continue;
      const outcome = outcomeOfEntry(entry);
      // A name that was not found is whatever a caller sent, and must not become a series.
      const skill = version ? name : "";
      if (isCall(outcome)) {
        this.#calls.inc({ skill, code: code ?? "ok" });
        this.#duration.observe({ skill }, durationUs / 1e6);
      } else if (outcome !== "uncounted") this.#apart.inc({ skill, outcome, code: code ?? "ok" });
      if (costMicros > 0) this.#cost.inc({ skill }, costMicros / 1e6);
    }
  }
}
