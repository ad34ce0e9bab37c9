import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { messageOf, SkillcellError } from "../../../contract/errors.js";
import { builtFile } from "../../../disk/installation.js";
import type { Host } from "../../../runtime/index.js";
import type { WorkSource } from "../../worker.js";
import { codedErrorOf } from "../client/errors.js";
import type { Temporal } from "../client/temporal.js";
import { activitiesOf, HEARTBEAT_MS } from "./activities.js";

const HEALTH_MS = 2000;
const QUIET_MS = 60_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Temporal's library repeats its warnings while a server is down, so each is printed at most once a minute. */
function loggerFor(warn: (message: string) => void): DefaultLogger {
  const warnedAt = new Map<string, number>();
  return new DefaultLogger("WARN", ({ message, meta }) => {
    const line =
      `Temporal: ${message}${meta?.error ? `: ${messageOf(meta.error)}` : ""}`.split("\n")[0]?.slice(0, 300) ?? "";
    // A failed run is reported to its caller, and is no problem of the worker.
    if (message === "Workflow failed" || (warnedAt.get(line) ?? 0) > Date.now() - QUIET_MS) return;
    if (warnedAt.size > 1000) warnedAt.clear();
    warnedAt.set(line, Date.now());
    warn(line);
  });
}

export async function startWorker(
  host: Host,
  temporal: Temporal,
  warn: (message: string) => void,
): Promise<WorkSource> {
  const { address, client, dataConverter } = temporal;
  const { server, namespace, taskQueue } = address;
  const name = `Temporal at ${address.text}`;
  Runtime.install({
    logger: loggerFor(warn),
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: "ERROR", other: "ERROR" }, forward: {} } },
  });
  const connection = await NativeConnection.connect(server).catch((error: unknown) => {
    throw codedErrorOf(error, address);
  });
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue,
    dataConverter,
    workflowBundle: { codePath: builtFile("temporal-workflows.js") },
    activities: activitiesOf(host, client),
    // The worker takes no more steps than it has slots, so that the rest stay available to other workers.
    maxConcurrentActivityTaskExecutions: host.admission.slots,
    maxCachedWorkflows: 500,
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    stickyQueueScheduleToStartTimeout: "3s",
    // `drainWorker` decides when steps are cut short.
    shutdownGraceTime: LONGEST_TIMER_MS,
  });
  const stopped = worker.run().then(() => "it was shut down", messageOf);
  let isConnected = true;
  let isDraining = false;
  const polling = setInterval(async () => {
    isConnected = await temporal.isReachable(HEALTH_MS);
  }, HEALTH_MS).unref();
  return {
    name,
    isConnected: () => isConnected,
    broken: new Promise((resolve) =>
      stopped.then(
        (why) => isDraining || resolve(new SkillcellError("unavailable", `The worker of ${name} stopped: ${why}.`)),
      ),
    ),
    async drain() {
      isDraining = true;
      if (worker.getState() === "RUNNING") worker.shutdown();
      await stopped;
    },
    async close() {
      clearInterval(polling);
      if (["STOPPED", "FAILED"].includes(worker.getState())) await connection.close();
    },
  };
}
