import { once } from "node:events";
import { SkillcellError } from "../../contract/errors.js";
import { fileLimitsOf } from "../../transfer/limits.js";
import type { StatusServer } from "../../transports/http/status.js";
import { drainWorker, type WorkSource } from "../../transports/worker.js";
import { CAPACITY_FLAGS, type Command, type Invocation, TEMPORAL_FLAG } from "../command.js";
import { printJson, printText, say } from "../terminal.js";

type Flags = { port?: string; host?: string; nats?: string };

/** One function for each source of work. Each returns `undefined` if its flag is absent. */
const SOURCES: ((invocation: Invocation<Flags>) => Promise<WorkSource | undefined>)[] = [
  async ({ host, flags: { nats } }) =>
    nats === undefined ? undefined : (await import("../../transports/nats/source.js")).serveOnNats(host, nats),
  async ({ host, temporal }) =>
    temporal &&
    (await import("../../transports/temporal/open.js")).openWorker(host, temporal, (text) => say(text, "warning")),
];

async function serveStatus(
  { host, setup, flags, signal }: Invocation<Flags>,
  sources: WorkSource[],
): Promise<StatusServer | undefined> {
  if (flags.port === undefined) return undefined;
  const [{ readSettings }, { startStatusServer }] = await Promise.all([
    import("../../transports/http/settings.js"),
    import("../../transports/http/status.js"),
  ]);
  const settings = readSettings(flags, setup.config);
  if (!settings.isLoopback && settings.madeToken)
    say("Anyone who can reach the port can read the metrics. Set `SKILLCELL_TOKEN` to guard them.", "warning");
  const waiting = () => sources.reduce((sum, source) => sum + (source.waiting?.() ?? 0), 0);
  return startStatusServer(host, settings, waiting, () => {
    if (signal.aborted) return "The worker is stopping.";
    if (sources.length === 0) return "The worker is starting.";
    const lost = sources.find((source) => !source.isConnected());
    return lost && `The worker has no connection to ${lost.name}.`;
  });
}

export const worker: Command<Flags> = {
  name: "worker",
  summary: "Run the approved skills here for callers on other machines, until it is told to stop.",
  flags: [
    { usage: "--nats <url>", help: "Take calls from this NATS server." },
    TEMPORAL_FLAG,
    { usage: "--port <port>", help: "Serve `/healthz` and `/metrics` on this port. With 0, on any free one." },
    { usage: "--host <address>", help: "The address for that. By default 127.0.0.1." },
    ...CAPACITY_FLAGS,
  ],
  isLongLived: true,
  isWorker: true,
  async run(invocation) {
    const { host, setup, flags, signal } = invocation;
    const sources: WorkSource[] = [];
    const status = await serveStatus(invocation, sources);
    try {
      host.database.warmUp();
      host.sweeper.watch(fileLimitsOf(setup.config));
      for (const open of SOURCES) {
        const source = await open(invocation);
        if (source) sources.push(source);
      }
      if (sources.length === 0)
        throw new SkillcellError("usage", "A worker needs a place to take work from.", {
          hint: "See `skillcell worker --help`.",
        });
      const names = sources.map(({ name }) => name);
      if (flags.json) printJson({ sources: names, url: status?.url }, false);
      else
        printText(
          `Serving ${host.workspace} to ${names.join(" and ")}${status ? `, with status at ${status.url}` : ""}`,
        );
      const ended =
        signal.aborted || (await Promise.race([once(signal, "abort"), ...sources.map(({ broken }) => broken)]));
      if (ended instanceof SkillcellError) throw ended;
      if (host.calls.size > 0) say(`Waiting for ${host.calls.size} running calls to end.`);
      return { data: undefined };
    } finally {
      await drainWorker(host, sources, setup.config.server?.drainTimeout ?? 30_000);
      status?.close();
    }
  },
};
