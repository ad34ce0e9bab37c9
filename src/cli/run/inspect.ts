import { createServer } from "node:net";
import { SkillcellError } from "../../contract/errors.js";
import type { Flag } from "../command.js";

export const INSPECT_FLAGS: Flag[] = [
  { usage: "--inspect", help: "Wait for a debugger, and suspend the limits on time." },
  { usage: "--inspect-port <port>", help: "Do so on this port of 127.0.0.1. By default 9229, and 0 takes a free one." },
];

export interface InspectFlags {
  inspect?: boolean;
  inspectPort?: string;
}

/** Deno would hang if it could not listen on the port, so the port is tried here first. */
export async function inspectPortOf({ inspect, inspectPort }: InspectFlags): Promise<number | undefined> {
  if (!inspect && inspectPort === undefined) return undefined;
  const port = /^\d+$/.test(inspectPort ?? "0") ? Number(inspectPort ?? 9229) : -1;
  if (port < 0 || port > 65535) throw new SkillcellError("usage", `\`${inspectPort}\` is not a port.`);
  const server = createServer();
  await new Promise<void>((resolve, reject) => {
    const taken = new SkillcellError("unavailable", `A debugger cannot be awaited on port ${port}: it is taken.`, {
      hint: "Name another with `--inspect-port`.",
    });
    server.on("error", () => reject(taken)).listen(port, "127.0.0.1", resolve);
  });
  const { port: free } = server.address() as { port: number };
  await new Promise((resolve) => server.close(resolve));
  return free;
}
