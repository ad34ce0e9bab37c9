import { once } from "node:events";
import type { ServerFlags } from "../../transports/http/settings.js";
import { CAPACITY_FLAGS, type Command, TEMPORAL_FLAG } from "../command.js";
import { NATS_FLAG, type NatsFlags, useWorkers } from "../nats.js";
import { printJson, printText, say } from "../terminal.js";
import { saySchedulerEvent } from "./schedule/run.js";

export const serve: Command<ServerFlags & NatsFlags> = {
  name: "serve",
  summary: "Serve skills over HTTP, JSON-RPC and MCP, and fire schedules, until it is told to stop.",
  flags: [
    { usage: "--port <port>", help: "By default 3000. With 0, any free one." },
    { usage: "--host <address>", help: "The address to listen on. By default 127.0.0.1." },
    { usage: "--tls-cert <file>", help: "Serve HTTPS with this certificate chain." },
    { usage: "--tls-key <file>", help: "Its private key." },
    { usage: "--no-auth", help: "Treat every request as the operator's. On loopback only." },
    NATS_FLAG,
    TEMPORAL_FLAG,
    ...CAPACITY_FLAGS,
  ],
  isLongLived: true,
  async run(invocation) {
    const { host, setup, flags, signal } = invocation;
    const [{ readSettings }, { startServer }, { startScheduler }] = await Promise.all([
      import("../../transports/http/settings.js"),
      import("../../transports/http/server.js"),
      import("../../schedule/scheduler.js"),
    ]);
    const settings = readSettings(flags, setup.config);
    await useWorkers(invocation, true);
    const mcp = async () => new (await import("../../transports/mcp/http.js")).McpOverHttp(host);
    const asTest = async (id: string) => (await import("../../testing/as-test.js")).asTest(host.history.settled(), id);
    const server = await startServer(host, settings, { mcp, asTest });
    const link = `${server.url}/${settings.madeToken ? `#token=${settings.madeToken}` : ""}`;
    if (flags.json) printJson({ url: server.url, link, token: settings.madeToken }, false);
    else printText(`Serving ${host.fleet ? "the workers' skills" : host.workspace} at ${link}`);
    if (!settings.isLoopback && !settings.tls)
      say(
        "Tokens cross the network in the clear. Add `--tls-cert` and `--tls-key`, or a proxy that has TLS.",
        "warning",
      );
    const stopScheduler = startScheduler(host, "serve", saySchedulerEvent);
    if (!signal.aborted) await once(signal, "abort");
    stopScheduler();
    if (host.calls.size > 0) say(`Waiting for ${host.calls.size} running calls to end.`);
    await server.drain();
    return { data: undefined };
  },
};
