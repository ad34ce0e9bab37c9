import { CommanderError, Command as Parser } from "commander";
import { SkillcellError, toFailure } from "../contract/errors.js";
import { VERSION } from "../disk/installation.js";
import { dropEarlyCell } from "../sandbox/cell/cell-process.js";
import { COMMON_FLAGS, type Command, type CommonFlags } from "./command.js";
import { findCommand } from "./command-word.js";
import { add } from "./commands/add.js";
import { adopt } from "./commands/adopt.js";
import { approve } from "./commands/approve.js";
import { ask } from "./commands/ask.js";
import { callerList } from "./commands/caller/list.js";
import { callerAdd, callerRevoke, callerRotate, callerUpdate } from "./commands/caller/manage.js";
import { completionCommand } from "./commands/completion.js";
import { doctor } from "./commands/doctor.js";
import { exportCommand } from "./commands/export.js";
import { guard } from "./commands/guard.js";
import { info } from "./commands/info.js";
import { init } from "./commands/init.js";
import { install } from "./commands/install.js";
import { keyCommands } from "./commands/key.js";
import { list } from "./commands/list.js";
import { login, logout } from "./commands/login.js";
import { mcp } from "./commands/mcp.js";
import { pack } from "./commands/pack.js";
import { publish } from "./commands/publish.js";
import { remove } from "./commands/remove.js";
import { review } from "./commands/review.js";
import { rollback } from "./commands/rollback.js";
import { runsAudit } from "./commands/runs/audit.js";
import { runsCancel } from "./commands/runs/cancel.js";
import { runsApply, runsDiff, runsUndo } from "./commands/runs/changes.js";
import { runsConfirm } from "./commands/runs/confirm.js";
import { runsList } from "./commands/runs/list.js";
import { runsPrune } from "./commands/runs/prune.js";
import { runsReplay } from "./commands/runs/replay.js";
import { runsResume } from "./commands/runs/resume.js";
import { runsShow } from "./commands/runs/show.js";
import { runsStats } from "./commands/runs/stats.js";
import { scheduleAdd } from "./commands/schedule/add.js";
import { scheduleList } from "./commands/schedule/list.js";
import { scheduleRemove } from "./commands/schedule/remove.js";
import { scheduleRun } from "./commands/schedule/run.js";
import { search } from "./commands/search.js";
import { serve } from "./commands/serve.js";
import { sign } from "./commands/sign.js";
import { status } from "./commands/status.js";
import { suggest } from "./commands/suggest.js";
import { test } from "./commands/test.js";
import { types } from "./commands/types.js";
import { update } from "./commands/update.js";
import { validate } from "./commands/validate.js";
import { verify } from "./commands/verify.js";
import { worker } from "./commands/worker.js";
import { EXEC_USAGE } from "./exec/flags.js";
import { RUN_USAGE } from "./run/flags.js";
import { failureReport, inSession, present } from "./session.js";
import { printJson, printText } from "./terminal.js";

export const COMMANDS: (Omit<Command, "run"> & Partial<Command>)[] = [
  RUN_USAGE,
  EXEC_USAGE,
  ask,
  list,
  search,
  info,
  status,
  approve,
  login,
  logout,
  init,
  adopt,
  validate,
  test,
  types,
  exportCommand,
  add,
  review,
  install,
  update,
  remove,
  rollback,
  verify,
  guard,
  pack,
  sign,
  publish,
  ...keyCommands,
  doctor,
  completionCommand(() => COMMANDS),
  suggest,
  serve,
  mcp,
  worker,
  runsList,
  runsShow,
  runsDiff,
  runsUndo,
  runsApply,
  runsReplay,
  runsResume,
  runsConfirm,
  runsCancel,
  runsStats,
  runsAudit,
  runsPrune,
  callerAdd,
  callerList,
  callerUpdate,
  callerRotate,
  callerRevoke,
  scheduleAdd,
  scheduleList,
  scheduleRemove,
  scheduleRun,
];

/** Commands of two words are grouped by the first. */
const GROUPS: Record<string, string> = {
  key: "Make, trust and revoke signing keys.",
  runs: "Look at, undo, replay and audit recorded runs.",
  caller: "Make and limit the tokens that agents call a server with.",
  schedule: "Run skills at set times.",
};

/** The help's headings, each by the first command under it. */
const HEADINGS: Record<string, string> = {
  run: "Using:",
  init: "Writing:",
  add: "Installing:",
  pack: "Publishing:",
  doctor: "Operating:",
};

function buildParser(json: boolean): Parser {
  const program = new Parser("skillcell")
    .description("Run agent skills under an enforced contract.")
    .version(VERSION)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .exitOverride()
    .configureOutput({
      outputError: () => undefined,
      writeOut: (text) => (json ? printJson({ text: text.trim() }) : printText(text)),
    });
  for (const { name, args, summary, flags, run, ...manner } of COMMANDS) {
    if (HEADINGS[name]) program.commandsGroup(HEADINGS[name]);
    const [first = "", second] = name.split(" ");
    const group =
      second &&
      (program.commands.find((each) => each.name() === first) ??
        program.command(first).description(GROUPS[first] ?? ""));
    const parser = (group || program).command(second ?? first).description(summary);
    if (args) parser.arguments(args);
    for (const { usage, help, repeats } of [...flags, ...COMMON_FLAGS]) {
      if (repeats) parser.option(usage, help, (value, earlier: string[] = []) => [...earlier, value]);
      else parser.option(usage, help);
    }
    if (run) parser.action(() => inSession(parser.args, parser.opts<CommonFlags>() as never, run, manner));
  }
  return program;
}

/** The common flags may come between a command's two words too. */
function wordsFirst([first, ...rest]: string[]): string[] {
  if (first === undefined) return [];
  if (!Object.hasOwn(GROUPS, first)) return [first, ...rest];
  const at = findCommand(rest);
  // If the second word is missing, the flags are dropped, so that the error names the missing word and not an unknown
  // flag.
  if (at < 0) return [first, ...rest.filter((word) => word === "--help" || word === "-h")];
  return [first, rest[at] as string, ...rest.toSpliced(at, 1)];
}

export async function runProgram(typed: string[]): Promise<void> {
  const argv = wordsFirst(typed);
  const json = typed.includes("--json");
  dropEarlyCell();
  try {
    await buildParser(json).parseAsync(argv.every((word) => word === "--json") ? ["--help"] : argv, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return;
    const [problem = "", guess] = error.message
      .replace(/^error: /, "")
      .replace(/'([^']*)'/g, "`$1`")
      .split("\n");
    const command = [argv.slice(0, 2).join(" "), argv[0]].find((typed) =>
      COMMANDS.some(({ name }) => `${name} `.startsWith(`${typed} `)),
    );
    const hint = guess?.slice(1, -1) ?? `See \`skillcell ${command ? `${command} ` : ""}--help\`.`;
    const message =
      error.code === "commander.help" ? "No command was given" : problem.charAt(0).toUpperCase() + problem.slice(1);
    present(failureReport(toFailure(new SkillcellError("usage", `${message.replace(/\.$/, "")}.`, { hint }))), json);
  }
}
export { COMMON_FLAGS };
