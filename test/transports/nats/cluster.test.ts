/** @module-tag real */
import { once } from "node:events";
import { createServer } from "node:net";
import { Objm } from "@nats-io/obj";
import { expect, test, vi } from "vitest";
import { World } from "../../support/world.js";
import { served } from "../support.js";
import { bareClient, ECHO, natsServer, startWorker } from "./support.js";

/** Electing a leader takes a cluster several seconds. */
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 250 });

async function cluster(context) {
  const probes = [0, 1, 2].map(() => createServer().listen(0, "127.0.0.1"));
  await Promise.all(probes.map((probe) => once(probe, "listening")));
  const routes = probes.map((probe) => `nats://127.0.0.1:${probe.address().port}`);
  await Promise.all(probes.map((probe) => once(probe.close(), "close")));
  const flags = ["--jetstream", "--cluster_name", "test", "--routes", routes.join()];
  return Promise.all(
    routes.map((route, at) =>
      natsServer(context, [...flags, "--name", String(at), "--cluster", route], "max_payload: 200000"),
    ),
  );
}

test("calls and large payloads go on when a cluster loses the node that a worker and the store were on", async (context) => {
  const nodes = await cluster(context);
  const [small, large] = ["a", "b".repeat(300_000)];
  const gateway = await served(new World(), ["--nats", nodes.map(({ url }) => url).join()]);
  const echoes = async (text) => {
    const { error, output } = (await gateway.execute("echo", { text })).body;
    expect([error, output?.text === text]).toEqual([undefined, true]);
  };
  const world = new World().skill("echo", ECHO);
  const first = await startWorker(world, nodes[0].url);
  const stores = new Objm((await bareClient(nodes[0].url)).connection);
  // This succeeds once all three nodes have joined.
  await eventually(() => stores.create("probe", { replicas: 3 }));
  await eventually(() => echoes(large));
  const store = await stores.open("skillcell-payloads");
  const leader = nodes[Number((await store.status()).streamInfo.cluster.leader)];
  first.child.kill("SIGTERM");
  await first.done;
  // This worker is told of one node only, so it must learn of the others.
  await startWorker(world, leader.url);
  await eventually(() => echoes(small));

  await leader.stop();
  await eventually(() => echoes(small));
  await eventually(() => echoes(large));
});

test("a cluster that has already lost a node still takes its first large payload", async (context) => {
  const [lost, ...rest] = await cluster(context);
  await lost.stop();
  const world = new World().skill("echo", ECHO);
  await startWorker(world, rest[0].url);
  const gateway = await served(new World(), ["--nats", rest[1].url]);
  const text = "b".repeat(300_000);
  await eventually(async () => expect((await gateway.execute("echo", { text })).body.output?.text === text).toBe(true));
});
