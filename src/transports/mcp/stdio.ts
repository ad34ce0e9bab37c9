import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { MAX_INPUT_BYTES } from "../../contract/limits.js";
import { MB } from "../../contract/units.js";
import type { Host } from "../../runtime/index.js";
import { mcpServer, watched } from "./server.js";
import { McpTransport } from "./transport.js";

/** Serves one client on standard input and output, until either is closed or the signal aborts. */
export async function serveOnStdio(host: Host, signal: AbortSignal): Promise<void> {
  const transport = new McpTransport(host, true);
  const { stdin, stdout } = process;
  const stdio = new StdioServerTransport(stdin, stdout, { maxBufferSize: MAX_INPUT_BYTES + MB });
  const onerror = ({ message }: Error) => host.history.onError(message.slice(0, 500));
  const handle = serveStdio(() => watched(transport, mcpServer(transport, "")), { transport: stdio, onerror });
  await new Promise((end) => {
    // The transport pauses the input when it gives up, as on a line that is too long.
    for (const event of ["end", "close", "pause"]) stdin.once(event, end);
    stdout.once("error", end);
    signal.addEventListener("abort", end);
    if (signal.aborted) end(undefined);
  });
  transport.close();
  await handle.close();
  stdin.destroy();
}
