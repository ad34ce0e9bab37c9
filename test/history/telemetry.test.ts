import { expect, test } from "vitest";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";

const [TRACE, ABOVE] = ["0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"];
const PLANTED = "planted-7f3a9c1e5b";

async function nested() {
  const site = await serve();
  const inner = `console.log(context.env.TOKEN); await fetch("${site.origin}/" + context.env.TOKEN + "?key=query"); throw new Error(context.env.TOKEN);`;
  const world = new World()
    .skill("outer", 'return context.call("inner").catch(() => 1)', { permissions: ["skill:inner"] })
    .skill("inner", inner, { permissions: [`network:${site.origin}`, "env:TOKEN"] });
  return { site, run: (env) => world.cli(["run", "outer", "--yes"], { env: { TOKEN: PLANTED, ...env } }) };
}

test("a collector gets one trace with the right parents, and metrics, and no hidden value", async () => {
  const [{ site, run }, collector] = [await nested(), await serve((_request, response) => response.end("{}"))];
  await run({
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.origin,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_SERVICE_NAME: "mine",
    TRACEPARENT: `00-${TRACE}-${ABOVE}-01`,
  });
  const sent = (path) => collector.requests.filter(({ url }) => url === path).map(({ body }) => JSON.parse(body));
  const [{ resource, scopeSpans }] = sent("/v1/traces").flatMap(({ resourceSpans }) => resourceSpans);
  const spans = Object.fromEntries(scopeSpans[0].spans.map((span) => [span.name, span]));
  expect(spans).toMatchObject({
    "run outer": { traceId: TRACE, parentSpanId: ABOVE },
    "run inner": { traceId: TRACE, parentSpanId: spans["run outer"].spanId, status: { code: 2 } },
    fetch: { traceId: TRACE, parentSpanId: spans["run inner"].spanId },
  });
  expect(resource.attributes).toContainEqual({ key: "service.name", value: { stringValue: "mine" } });
  expect(site.requests[0].headers.traceparent).toBe(`00-${TRACE}-${spans["run inner"].spanId}-01`);
  const { metrics } = sent("/v1/metrics")[0].resourceMetrics[0].scopeMetrics[0];
  expect(metrics.find(({ name }) => name === "skillcell.calls").sum.dataPoints).toHaveLength(2);
  expect(JSON.stringify(collector.requests)).not.toMatch(new RegExp(`${PLANTED}|key=query`));
});

test("the wire is protobuf by default, and nothing is sent or passed on unless asked for", async () => {
  const [{ site, run }, collector] = [await nested(), await serve((_request, response) => response.end())];
  await run({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.origin, OTEL_SDK_DISABLED: "true", TRACEPARENT: "not valid" });
  expect([collector.requests, site.requests[0].headers.traceparent]).toEqual([[], undefined]);
  await run({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.origin, OTEL_METRICS_EXPORTER: "none" });
  expect(collector.requests).toMatchObject([
    {
      url: "/v1/traces",
      headers: { "content-type": "application/x-protobuf" },
      body: expect.stringContaining("run inner"),
    },
  ]);
});

test("a collector that never answers, or is gone, fails no call and does not hold the command", async () => {
  const [{ run }, silent, gone] = [await nested(), await serve(() => {}), await serve()];
  gone.server.close();
  // The exporter's own timeout is longer than this test's.
  for (const { origin } of [silent, gone])
    expect(await run({ OTEL_EXPORTER_OTLP_ENDPOINT: origin, OTEL_EXPORTER_OTLP_TIMEOUT: "600000" })).toMatchObject({
      status: 0,
      stdout: "1\n",
    });
});
