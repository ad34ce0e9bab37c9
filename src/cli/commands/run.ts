import { actionOf } from "../../catalog/catalog.js";
import type { Action } from "../../contract/contract.js";
import { type Failure, toFailure } from "../../contract/errors.js";
import { blankRun } from "../../contract/result.js";
import { fieldsOf } from "../../contract/schema-fields.js";
import { describeContract } from "../../inspect/describe.js";
import { resolveSkill, runSkill } from "../../runtime/index.js";
import type { Invocation, Report } from "../command.js";
import { fetchedReference } from "../install/package-reference.js";
import { useWorkers } from "../nats.js";
import { FieldParser } from "../run/fields.js";
import { checkFitsWorkers, hasFreeYes, type RunFlags, takeOurFlags, usageError } from "../run/flags.js";
import { InputReader, isStdinRedirected } from "../run/input-reader.js";
import { inspectPortOf } from "../run/inspect.js";
import { listenersFor } from "../run/listeners.js";
import { resultReport } from "../run/report.js";
import { skillHelp } from "../run/skill-help.js";
import { inSession, present } from "../session.js";
import { StatusLine } from "../status-line.js";
import { printJson, say, sayProblem } from "../terminal.js";

/** The field that a program gets as its whole standard input. */
function stdinFieldOf(action: Action | undefined): string | undefined {
  return action?.body.kind === "process"
    ? /^\{\{\s*input\.(\w+)\s*\}\}$/.exec(action.body.stdin ?? "")?.[1]
    : undefined;
}

async function run(invocation: Invocation<RunFlags>, typed: string): Promise<Report> {
  const { host, args, flags, signal } = invocation;
  checkFitsWorkers(flags);
  await useWorkers(invocation, false);
  if (flags.parallel) return (await import("../run/parallel.js")).runParallel(invocation, typed);
  const reference = host.fleet ? typed : await fetchedReference(invocation, typed);
  const { setup } = invocation;
  const { allow, deny, dryRun, unsandboxed } = flags;
  const shared = { allow, deny, dryRun, unsandboxed, signal };
  let resolved = await setup.catalog.resolve(reference);
  if (resolved.skill.contract.package?.isProbed === false) {
    const status = new StatusLine(typed);
    const yes = flags.yes || hasFreeYes(args);
    const options = { ...shared, yes, ...listenersFor(invocation, status) };
    resolved = await resolveSkill(host, reference, options).finally(() => status.stop());
  }
  const { skill } = resolved;
  const wantsOverview =
    (flags.help || flags.schema || args.includes("-h")) && !resolved.actionName && !skill.contract.main;
  const action = wantsOverview ? undefined : actionOf(resolved);
  const parser = new FieldParser(action?.input, typed, action?.body.kind === "instructions");
  if (!flags.help && !flags.schema) parser.parse(args, flags);
  if (flags.parallel) throw usageError("`--parallel` comes before the skills' names.");
  if (flags.raw && flags.json) throw usageError("`--raw` does not go with `--json`.", "Keep one of the two.");
  checkFitsWorkers(flags);
  if (flags.help || flags.schema) {
    const contract = describeContract(skill, action, setup);
    return flags.help
      ? { data: { ...contract, fields: fieldsOf(action?.input ?? true) }, text: skillHelp(typed, skill, action) }
      : { data: contract, remarks: () => printJson(contract) };
  }

  for (const warning of [...skill.warnings, ...(await setup.catalog.hidingWarnings(reference, skill))])
    sayProblem("warning", warning);
  if (host.engine && !host.fleet && (dryRun || action?.body.kind !== "workflow"))
    say(`Only a workflow's real run goes to Temporal, so this call runs here.`, "warning");
  const reader = new InputReader(host, signal);
  const pipedField = flags.input === undefined ? stdinFieldOf(action) : undefined;
  if (pipedField !== undefined && isStdinRedirected()) parser.fillFromStdin(pipedField);
  const { input, typedPaths } = await parser.read(
    flags.input === undefined ? undefined : await reader.json(flags.input),
    reader,
  );
  const options = {
    ...shared,
    yes: flags.yes,
    typedPaths,
    model: flags.model,
    record: flags.record,
    park: flags.park,
    inspectPort: await inspectPortOf(flags),
  };
  async function once(signal: AbortSignal): Promise<Report> {
    const status = new StatusLine(typed);
    const running = runSkill(host, reference, input, { ...options, signal, ...listenersFor(invocation, status) });
    // The database opens while the sandbox starts.
    setImmediate(() => host.isClosed || host.database.warmUp());
    return resultReport(await running.finally(() => status.stop()), flags.verbose, flags.raw);
  }
  if (!flags.watch) return once(signal);
  return (await import("../run/watch.js")).onEachSave(skill.path, signal, async (saved) => {
    const report = await once(saved);
    if (!saved.aborted) present(report, flags.json);
  });
}

/** Returns false if the general parser should print the help instead. */
export async function runCommand(argv: string[]): Promise<boolean> {
  const flags: RunFlags = { from: [], allow: [], deny: [] };
  let skill = "";
  const failed = (error: Failure) =>
    resultReport({
      ok: false,
      error,
      run: blankRun("", skill),
    });
  try {
    const { reference, rest } = takeOurFlags(argv, flags);
    if (reference === undefined && flags.help) return false;
    if (reference === undefined)
      throw usageError("`run` needs a skill's name or path.", "`skillcell list` shows the skills here.");
    skill = reference;
    await inSession(rest, flags, (invocation) => run(invocation, reference), { onFailure: failed });
  } catch (error) {
    present(failed(toFailure(error)), argv.includes("--json"));
  }
  return true;
}
