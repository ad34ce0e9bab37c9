import { type Failure, toFailure } from "../../contract/errors.js";
import type { ExecInput, ExecOutput } from "../../contract/exec.js";
import { blankRun, type Result } from "../../contract/result.js";
import { refusalLines } from "../../inspect/refusals.js";
import { runSkill } from "../../runtime/index.js";
import { preparePipes } from "../../sandbox/jail/pipes.js";
import { type Invocation, type Report, typedReference } from "../command.js";
import { ownAttachment } from "../exec/attachment.js";
import { type ExecFlags, parseExec } from "../exec/flags.js";
import { effectsInWords, listenersFor, usageInWords } from "../run/listeners.js";
import { inSession, present } from "../session.js";
import { StatusLine } from "../status-line.js";
import { say } from "../terminal.js";

/** The exit status for Skillcell's own failures. As with `env` and `docker run`, it is one that programs rarely use. */
const OUR_FAILURE = 125;

/** The program writes to standard error too, so Skillcell's own lines get a prefix. */
const note = (text: string): void => say(text.replace(/^/gm, "skillcell: "));

function report(result: Result, { verbose }: ExecFlags): Report {
  const error = result.ok ? undefined : result.error;
  const own = error?.code === "skill_failed" ? (error.details as Partial<ExecOutput>).exitCode : undefined;
  const lines = [
    error && own === undefined && `${error.message} [${error.code}]`,
    ...refusalLines(result.run),
    error?.hint,
    result.effects && (!error || own !== undefined) && effectsInWords(result.effects),
    verbose && usageInWords(result.run),
  ];
  const remarks = () => {
    for (const line of lines) if (line) note(line);
  };
  return { data: result, remarks, exitStatus: error ? (own ?? OUR_FAILURE) : 0 };
}

async function exec(invocation: Invocation<ExecFlags>, skill: string, input: ExecInput): Promise<Report> {
  const { host, flags, signal } = invocation;
  const { yes, allow, deny, dryRun, unsandboxed, record } = flags;
  const status = new StatusLine(skill);
  const running = runSkill(host, typedReference(skill, host), input, {
    yes,
    allow,
    deny,
    dryRun,
    unsandboxed,
    record,
    signal,
    ...listenersFor(invocation, status),
    exec: ownAttachment(flags.json === true, () => status.stop()),
    onLog: ({ message }) => note(message),
  });
  return report(await running.finally(() => status.stop()), flags);
}

/** Returns false if the general parser should print the help instead. */
export async function execCommand(argv: string[]): Promise<boolean> {
  const flags: ExecFlags = { allow: [], deny: [] };
  const onFailure = (error: Failure) =>
    report({ ok: false, error, run: blankRun("", "") }, { ...flags, verbose: false });
  try {
    const parsed = parseExec(argv, flags);
    if (!parsed) return false;
    preparePipes();
    await inSession([], flags, (invocation) => exec(invocation, parsed.skill, parsed.input), { onFailure, warn: note });
  } catch (error) {
    present(onFailure(toFailure(error)), flags.json);
  }
  return true;
}

/** What the guard's wrapper runs: one line that the hook rerouted. It takes no flags, and asks no questions. */
export async function reroutedCommand(words: string[]): Promise<void> {
  const flags: ExecFlags = { allow: [], deny: [], interactive: false };
  const onFailure = (error: Failure) => report({ ok: false, error, run: blankRun("", "") }, flags);
  try {
    const { enterTicket, runTicket } = await import("../../guard/rerouted.js");
    const entered = enterTicket(words);
    preparePipes();
    const work = async ({ host, signal }: Invocation<ExecFlags>) => {
      const options = { door: "cli" as const, signal, onLog: ({ message }: { message: string }) => note(message) };
      return report(
        await runTicket(
          host,
          entered,
          ownAttachment(false, () => undefined),
          options,
        ),
        flags,
      );
    };
    await inSession([], { ...flags, workspace: entered.ticket.workspace }, work, { onFailure, warn: note });
  } catch (error) {
    present(onFailure(toFailure(error)), false);
  }
}
