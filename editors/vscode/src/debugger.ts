import { debug, Uri, workspace } from "vscode";
import { Refusal, type Result } from "./answers.js";
import { answerTo, type Request } from "./command-line.js";

/** Runs a command that waits for a debugger, and attaches the editor's own to the port that it names. */
export async function underDebugger(
  name: string,
  request: Request & Required<Pick<Request, "signal">>,
): Promise<Result> {
  const failed = new AbortController();
  let isAttaching = false;
  const attach = (port: number) =>
    debug.startDebugging(workspace.getWorkspaceFolder(Uri.file(request.folder)), {
      ...{ name, type: "node", request: "attach", address: "127.0.0.1", port },
      // The bundle comes over a pipe, and has its source map within it.
      ...{ resolveSourceMapLocations: null, pauseForSourceMap: true, continueOnAttach: true },
    });
  const result = await answerTo<Result>({
    ...request,
    signal: AbortSignal.any([request.signal, failed.signal]),
    onLog(line) {
      request.onLog?.(line);
      // Only the first such line counts, since it comes before the skill can print.
      const port = /Debugger listening on ws:\/\/127\.0\.0\.1:(\d+)\//.exec(line)?.[1];
      if (!port || isAttaching) return;
      isAttaching = true;
      attach(Number(port)).then(
        (isAttached) => isAttached || failed.abort(),
        () => failed.abort(),
      );
    },
  });
  if (!result.ok && failed.signal.aborted)
    throw new Refusal({ code: "unavailable", message: "The debugger did not attach." });
  return result;
}
