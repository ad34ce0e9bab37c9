import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { type CancellationToken, type Uri, window, workspace } from "vscode";
import { type Failure, Refusal } from "./answers.js";
import { eachLine } from "./lines.js";

export interface Request {
  /** The workspace that the command works in. */
  folder: string;
  /** The command's words and flags. */
  args: string[];
  stdin?: string;
  signal?: AbortSignal;
  /** Each line of standard error. */
  onLog?(line: string): void;
}

const running = new Set<ChildProcessWithoutNullStreams>();

/** The folder that holds a file, or else the edited file, or else the first one. */
export function folderFor(uri: Uri | undefined = window.activeTextEditor?.document.uri): string {
  const folder = (uri && workspace.getWorkspaceFolder(uri)) ?? workspace.workspaceFolders?.[0];
  if (folder) return folder.uri.fsPath;
  throw new Refusal({ code: "usage", message: "Skills run in a workspace.", hint: "Open a folder first." });
}

export function signalOf(token: CancellationToken): AbortSignal {
  const controller = new AbortController();
  token.onCancellationRequested(() => controller.abort());
  return controller.signal;
}

function program(): [string, ...string[]] {
  // The setting's scope is `machine`, so the editor takes it from the user's settings alone.
  const path = (workspace.getConfiguration("skillcell").get<string>("path")?.trim() || "skillcell").replace(
    /^~(?=[\\/])/,
    homedir,
  );
  const isScript = /\.[cm]?js$/.test(path);
  if (isAbsolute(path) || !(isScript || /[\\/]/.test(path))) return isScript ? ["node", path] : [path];
  throw new Refusal({ code: "invalid_config", message: "`skillcell.path` must be a command's name or a whole path." });
}

/** Every process of the extension starts here. None starts in the workspace, where a `PATH` or a shim could find its files. */
export function start({ folder, args, signal, onLog }: Request, onLine: (line: string) => void) {
  if (!workspace.isTrusted)
    throw new Refusal({ code: "untrusted", message: "Skillcell runs nothing in a workspace that you do not trust." });
  const [command, ...first] = program();
  const ours = ["--json", "--no-interactive", "--workspace", folder];
  const child = spawn(command, [...first, ...ours, ...args], { cwd: homedir(), windowsHide: true });
  const stop = () => child.kill();
  running.add(child);
  if (signal?.aborted) stop();
  signal?.addEventListener("abort", stop);
  // A command that fails early does not read its input, and its answer says why.
  child.stdin.on("error", () => child.stdin.destroy());
  let stderrTail = "";
  eachLine(child.stdout, onLine);
  eachLine(child.stderr, (line) => {
    stderrTail = `${stderrTail} ${line}`.slice(-500);
    onLog?.(line);
  });
  const hint = "Install Skillcell, or give its path in the setting `skillcell.path`.";
  /** Resolves when the process has ended, with the error to report if it printed no answer. */
  const ended = new Promise<Refusal>((settle) => {
    child.on("error", ({ message }) =>
      settle(new Refusal({ code: "requirement_missing", message: `Cannot start \`${command}\`: ${message}.`, hint })),
    );
    child.on("close", (status) => {
      const message = `\`${command}\` ended with ${status ?? child.signalCode} and no answer.${stderrTail}`;
      settle(
        new Refusal(
          signal?.aborted
            ? { code: "cancelled", message: "The command was cancelled." }
            : { code: "unavailable", message },
        ),
      );
    });
  }).finally(() => {
    running.delete(child);
    signal?.removeEventListener("abort", stop);
  });
  return { stdin: child.stdin, ended };
}

/** Returns the command's JSON output, which may itself describe a failure. */
export async function answerTo<Answer>(request: Request): Promise<Answer & { error?: Failure }> {
  const lines: string[] = [];
  const { stdin, ended } = start(request, (line) => lines.push(line));
  stdin.end(request.stdin);
  const noAnswer = await ended;
  const answer = lines.findLast((line) => line.startsWith("{"));
  if (answer === undefined) throw noAnswer;
  return JSON.parse(answer);
}

/** The answer of a command that must succeed. */
export async function ask<Answer>(request: Request): Promise<Answer> {
  const answer = await answerTo<Answer>(request);
  if (answer.error) throw new Refusal(answer.error);
  return answer;
}

export function stopAll(): void {
  for (const child of running) child.kill();
}
