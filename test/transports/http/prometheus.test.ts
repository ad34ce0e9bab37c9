/** @module-tag real */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { needs } from "../../support/processes.js";
import { CHECKOUT, World } from "../../support/world.js";
import { addCaller, served, until } from "../support.js";

test("every query of the dashboard has an answer from a real Prometheus that scrapes the server", async (context) => {
  for (const program of ["prometheus", "promtool"]) needs(context, program);
  const world = new World()
    .skill("good", "await new Promise((end) => setTimeout(end, 110))")
    .skill("bad", "throw new Error('no')");
  const credentials = await addCaller(world, "prometheus", "--metrics", "--skills", "");
  const { url, ask, execute } = await served(world);
  const job = {
    job_name: "skillcell",
    authorization: { credentials },
    static_configs: [{ targets: [new URL(url).host] }],
  };
  world.write({ "../prometheus.yml": { global: { scrape_interval: "250ms" }, scrape_configs: [job] } });
  const flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"];
  const child = spawn("prometheus", flags, { cwd: world.root });
  onTestFinished(() => child.kill("SIGKILL") && once(child, "close"));
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const address = await until(() => /Listening on.*address=(\S+)/.exec(log)[1]);

  async function query({ targets: [{ expr }] }) {
    const query = expr.replaceAll("$__rate_interval", "1m").replaceAll("$skill", ".+").replaceAll("$job", job.job_name);
    const { data } = await (await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)).json();
    return Object.fromEntries(
      data.result.map(({ metric, value }) => [metric.skill ?? metric.code ?? "all", Number(value[1])]),
    );
  }
  const { panels } = JSON.parse(readFileSync(join(CHECKOUT, "deploy/grafana-dashboard.json"), "utf8"));
  const [some, within] = [
    expect.toSatisfy((value) => value > 0),
    expect.toSatisfy((value) => value > 0.1 && value < 10),
  ];
  await until(async () => {
    await Promise.all([execute("good"), execute("bad"), execute("nobody"), execute("good", {}, { token: "" })]);
    expect(await Promise.all(panels.map(query))).toEqual([
      { good: within, bad: some },
      { good: some, bad: some },
      { good: 0, bad: 1 },
      { bad: some },
      { all: expect.any(Number) },
      { unauthenticated: some },
    ]);
  });
  const { text } = await ask("/metrics");
  expect(text).not.toContain("nobody");
  execFileSync("promtool", ["check", "metrics"], { input: text });
});
