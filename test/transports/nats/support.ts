import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "@nats-io/transport-node";
import { onTestFinished } from "vitest";
import { needs } from "../../support/processes.js";
import { World } from "../../support/world.js";
import { until } from "../support.js";

export const ECHO = "return input";
export const SLOW = "context.log.info('asleep'); await new Promise((end) => setTimeout(end, input.ms ?? 25000));";

/** A real `nats-server` on a loopback port of its own. `start` brings it back on the same one. */
export async function natsServer(context, args = [], config = "") {
  needs(context, "nats-server");
  const place = new World({ "nats.conf": config });
  let child: ReturnType<typeof spawn>;
  let port = "-1";
  async function start() {
    child = spawn("nats-server", [
      "-c",
      place.path("nats.conf"),
      "-a",
      "127.0.0.1",
      "-p",
      port,
      "-sd",
      place.root,
      ...args,
    ]);
    let said = "";
    child.stderr.on("data", (text) => (said += text));
    port = await until(() => /connections on 127.0.0.1:(\d+)[\s\S]*Server is ready/.exec(said)[1]);
  }
  async function stop() {
    if (child.exitCode === null && child.signalCode === null)
      await Promise.all([once(child, "close"), child.kill("SIGKILL")]);
  }
  onTestFinished(stop);
  await start();
  return { url: `nats://127.0.0.1:${port}`, port, start, stop };
}

export async function startWorker(world, url, args = [], env = {}) {
  const started = world.start(["worker", "--json", "--nats", url, ...args], { env });
  onTestFinished(async () => {
    started.child.kill("SIGKILL");
    await started.done;
  });
  const said = await until(() => JSON.parse(started.seen.stdout));
  if (said.error) throw new Error(said.error.message);
  return { ...started, ...said };
}

/** The official client, which knows nothing of Skillcell. */
export async function bareClient(url, options = {}) {
  const connection = await connect({ servers: url, ...options });
  onTestFinished(() => connection.close());
  const ask = (skill, body = {}) =>
    connection.request(`skillcell.call.${skill}`, typeof body === "string" ? body : JSON.stringify(body), {
      timeout: 30_000,
    });
  return { connection, ask, call: async (skill, body?) => (await ask(skill, body)).json() };
}
