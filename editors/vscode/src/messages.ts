import { commands, ProgressLocation, window } from "vscode";
import { Refusal } from "./answers.js";
import { signalOf } from "./command-line.js";

export const log = window.createOutputChannel("Skillcell");

/** Notifications and prompts make links of `[text](command:…)`, and icons of `$(name)`. A skill's text stays text. */
export function plain(text: string): string {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}

/** Ends the current command without a message, after the person has closed a prompt. */
export function dismissed(): never {
  throw new Refusal({ code: "cancelled", message: "The question was closed." });
}

export async function showFailure(error: unknown): Promise<void> {
  const code = error instanceof Refusal ? error.failure.code : "internal";
  if (code === "cancelled") return;
  const { message } = error as Error;
  log.appendLine(`error: ${message} [${code}]`);
  if (error instanceof Refusal && error.failure.details.stack) log.appendLine(String(error.failure.details.stack));
  const isOurs = message.includes("`skillcell.path`");
  const choice = await window.showErrorMessage(plain(`${message} [${code}]`), isOurs ? "Open Settings" : "Show Log");
  if (choice === "Show Log") log.show(true);
  else if (choice) await commands.executeCommand("workbench.action.openSettings", "skillcell.path");
}

/** Shows the work's log lines as they come, with a button that cancels it. */
export async function withProgress<Value>(
  title: string,
  work: (listeners: { signal: AbortSignal; onLog(line: string): void }) => Promise<Value>,
): Promise<Value> {
  const options = { location: ProgressLocation.Notification, title: plain(title), cancellable: true };
  return window.withProgress(options, (progress, token) =>
    work({
      signal: signalOf(token),
      onLog(line) {
        log.appendLine(line);
        progress.report({ message: plain(line.slice(0, 200)) });
      },
    }),
  );
}
