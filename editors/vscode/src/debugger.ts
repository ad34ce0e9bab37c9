import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { debug, Uri, workspace } from "vscode";
import { type Help, Refusal, type Result } from "./answers.js";
import { answerTo, type Request } from "./command-line.js";

export function checkDebuggable({ name, kind }: Help): void {
  if (kind === "js" || kind === "wasm") return;
  const hint = kind === "workflow" ? "Debug the skill of one of its steps." : "";
  throw new Refusal({ code: "incompatible", message: `\`${name}\` has no code in a cell to debug.`, hint });
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Runs a skill under the editor's debugger. The port is not read from the log, where a skill's text could name another. */
export async function underDebugger(
  name: string,
  request: Request & Required<Pick<Request, "signal">>,
): Promise<Result> {
  const port = await freePort();
  const failed = new AbortController();
  let isAttaching = false;
  const attach = () =>
    debug.startDebugging(workspace.getWorkspaceFolder(Uri.file(request.folder)), {
      name,
      type: "node",
      request: "attach",
      address: "127.0.0.1",
      port,
      // The bundle comes over a pipe, and has its source map within it.
      resolveSourceMapLocations: null,
      pauseForSourceMap: true,
      continueOnAttach: true,
    });
  const result = await answerTo<Result>({
    ...request,
    args: request.args.toSpliced(1, 0, "--inspect-port", String(port)),
    signal: AbortSignal.any([request.signal, failed.signal]),
    onLog(line) {
      request.onLog?.(line);
      if (isAttaching || !line.includes(`Debugger listening on ws://127.0.0.1:${port}/`)) return;
      isAttaching = true;
      attach().then(
        (isAttached) => isAttached || failed.abort(),
        () => failed.abort(),
      );
    },
  });
  if (!result.ok && failed.signal.aborted)
    throw new Refusal({ code: "unavailable", message: "The debugger did not attach." });
  return result;
}
