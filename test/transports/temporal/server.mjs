import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Connection } from "@temporalio/client";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Temporal's development server on loopback, with its database in a file. `settings` are its dynamic configuration. */
export async function startTemporal(file, settings = {}) {
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const args = [
    "server",
    "start-dev",
    "--headless",
    "--ip",
    "127.0.0.1",
    "--port",
    String(port),
    "--db-filename",
    file,
  ];
  args.push("--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL");
  for (const [key, value] of Object.entries(settings)) args.push("--dynamic-config-value", `${key}=${value}`);
  let child;
  async function isUp() {
    const connection = Connection.lazy({ address, connectTimeout: 1000 });
    const [{ status }] = await Promise.allSettled([
      connection.workflowService.describeNamespace({ namespace: "default" }),
    ]);
    await connection.close();
    return status === "fulfilled";
  }
  async function start() {
    child = spawn("temporal", args, { stdio: "ignore" });
    await once(child, "spawn");
    while (!(await isUp())) {
      if (child.exitCode !== null) throw new Error("The Temporal server did not start.");
      await sleep(100);
    }
  }
  async function kill() {
    if (child.kill("SIGKILL")) await once(child, "exit");
  }
  await start();
  return { address, port, start, kill };
}
