import { type Client, type JSONRPCMessage, ProtocolError, type Transport } from "@modelcontextprotocol/client";
import type { McpMessage } from "../../contract/mcp.js";
import type { Execution } from "../runner.js";
import type { McpProgram } from "./program.js";
import { asCodedError, callTool, newClient, UNTIMED, type WantedTool } from "./tool.js";

/** One client for each server, since all of a skill's actions share the server's state. */
const CLIENTS = new WeakMap<McpProgram, Promise<Client>>();

async function connect(program: McpProgram, mode: "legacy" | "auto", { onlyLists }: Execution): Promise<Client> {
  const transport: Transport = {
    start: async () => undefined,
    send: async (message) => program.send(message as McpMessage, JSON.stringify(message)),
    close: async () => transport.onclose?.(),
  };
  program.onMessage = (message) => transport.onmessage?.(message as JSONRPCMessage);
  program.gone.then(() => transport.close());
  const client = newClient(mode, onlyLists);
  await client.connect(transport, UNTIMED);
  return client;
}

/** Calls one tool of a server in a jail. A server that cannot be connected to is ended. */
export async function callProgramTool(program: McpProgram, wanted: WantedTool, execution: Execution): Promise<unknown> {
  // A server of the 2025 revisions may exit on any first message but `initialize`, so that is tried first.
  const connecting =
    CLIENTS.get(program) ??
    connect(program, "legacy", execution).catch((error: unknown) => {
      if (error instanceof ProtocolError) return connect(program, "auto", execution);
      throw error;
    });
  CLIENTS.set(program, connecting);
  const client = await connecting.catch((error: unknown) => {
    if (program.isAlive) execution.cancellation.cancel(asCodedError(error));
    throw asCodedError(error);
  });
  return callTool(client, wanted, execution).catch((error: unknown) => {
    const coded = asCodedError(error);
    if (coded.code === "skill_failed") program.explain(coded.message, execution);
    throw coded;
  });
}
