import { type Client, type JSONRPCMessage, ProtocolError, type Transport } from "@modelcontextprotocol/client";
import type { RemoteBody } from "../../contract/contract.js";
import { isRecord, tryParse } from "../../contract/json.js";
import { MB } from "../../contract/units.js";
import { LineSplitter } from "../line-splitter.js";
import type { Execution } from "../runner.js";
import { type WarmCall, WarmProgram } from "../warm-program.js";
import { asCodedError, callTool, newClient, UNTIMED } from "./tool.js";

/** The tool that each call is for. One server serves all of a skill's actions, since its tools may share state. */
export const WANTED = new WeakMap<Execution, RemoteBody>();

/** An MCP server on standard input and output, warm in its jail. */
export class McpProgram extends WarmProgram {
  readonly #lines = new LineSplitter();
  #idleBytes = 0;
  #transport: Transport | undefined;
  #client: Promise<Client> | undefined;

  protected override begin(warmCall: WarmCall): void {
    // A server of the 2025 revisions may exit on any first message but `initialize`, so that is tried first.
    this.#client ??= this.#connect("legacy").catch((error: unknown) => {
      if (error instanceof ProtocolError) return this.#connect("auto");
      throw error;
    });
    this.#idleBytes = 0;
    // A call that was stopped, or whose server has ended, is failed once the jail is gone.
    const isOpen = () => this.warmCall === warmCall && this.isAlive && !warmCall.execution.cancellation.reason;
    this.#client.catch((error: unknown) => isOpen() && warmCall.supervision.enforce(asCodedError(error)));
    this.#client
      .then((client) => callTool(client, WANTED.get(warmCall.execution) as RemoteBody, warmCall.execution))
      .then(
        (output) => isOpen() && warmCall.resolve(output),
        (error: unknown) => isOpen() && warmCall.reject(asCodedError(error)),
      );
  }

  protected override read(chunk: Buffer): void {
    this.#idleBytes += this.warmCall ? 0 : chunk.length;
    if (this.#idleBytes > MB) this.kill();
    if (this.#idleBytes > MB || (this.warmCall && !this.charge(this.warmCall, chunk.length))) return;
    for (const line of this.#lines.push(chunk)) {
      const message = tryParse(line);
      // Many servers print a greeting.
      if (isRecord(message) && message.jsonrpc === "2.0") this.#transport?.onmessage?.(message as JSONRPCMessage);
      else this.warmCall?.log.write(`${line}\n`);
    }
  }

  async #connect(mode: "legacy" | "auto"): Promise<Client> {
    const transport: Transport = {
      start: async () => undefined,
      send: async (message) => void this.confinement.jail.stdin.write(`${JSON.stringify(message)}\n`),
      close: async () => transport.onclose?.(),
    };
    this.#transport = transport;
    this.gone.then(() => transport.close());
    const client = newClient(mode);
    await client.connect(transport, UNTIMED);
    return client;
  }
}
