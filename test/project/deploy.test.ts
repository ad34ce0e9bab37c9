/** @module-tag real */
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needs } from "../support/processes.js";
import { CHECKOUT } from "../support/world.js";

const run = (program, ...args) => execFileSync(program, args, { cwd: join(CHECKOUT, "deploy"), encoding: "utf8" });

test.for([
  ["compose.yaml", ["gateway", "grafana", "nats", "prometheus", "temporal", "worker"]],
  ["compose.dev.yaml", ["skillcell"]],
])("%s is valid, mounts what exists, and listens on loopback only", ([file, names], context) => {
  needs(context, "docker-compose", ["version"]);
  const { services } = JSON.parse(run("docker-compose", "-f", file, "config", "--format", "json"));
  expect(Object.keys(services).sort()).toEqual(names);
  for (const { build, volumes = [], ports = [] } of Object.values(services)) {
    const paths = volumes.filter(({ type }) => type === "bind").map(({ source }) => source);
    if (build) paths.push(join(build.context, build.dockerfile));
    expect(paths.filter((path) => !existsSync(path))).toEqual([]);
    expect(ports.filter(({ host_ip }) => host_ip !== "127.0.0.1")).toEqual([]);
  }
});

test("Prometheus accepts its configuration", (context) => {
  needs(context, "promtool");
  expect(run("promtool", "check", "config", "--syntax-only", "prometheus.yml")).toContain("SUCCESS");
});
