import type { Flag, Invocation } from "./command.js";

export type NatsFlags = { nats?: string };

export const NATS_FLAG: Flag = {
  usage: "--nats <url>",
  help: "Use the skills of the workers on this NATS server, in place of those here.",
};

/** With `--nats`, the catalog shows the workers' skills from now on. A command that calls by name need not list them. */
export async function useWorkers({ host, flags }: Invocation<NatsFlags>, isListing: boolean): Promise<void> {
  if (flags.nats === undefined) return;
  const fleet = await (await import("../transports/nats/fleet.js")).joinFleet(host, flags.nats, true);
  if (isListing) await fleet.directory.rollCall();
}
