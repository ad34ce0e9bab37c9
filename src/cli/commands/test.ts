import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, relative, resolve } from "node:path";
import { SkillcellError, toFailure } from "../../contract/errors.js";
import { reasonOf } from "../../disk/files.js";
import { statOf } from "../../disk/paths.js";
import type { CaseResult, TestedSkill } from "../../testing/run-cases.js";
import { type Command, type Invocation, typedPath } from "../command.js";
import { namedSkills } from "../named-skills.js";
import { INSPECT_FLAGS, type InspectFlags, inspectPortOf } from "../run/inspect.js";
import { listenersFor } from "../run/listeners.js";
import { StatusLine } from "../status-line.js";
import { printText, say } from "../terminal.js";

interface Flags extends InspectFlags {
  filter?: string;
  junit?: string;
  yes?: boolean;
  unsandboxed?: boolean;
}

function describe({ skill, name, file, line, ok, faults, logs }: CaseResult): string {
  if (ok) return `ok      ${skill}: ${name}`;
  const details = [...faults, ...logs.slice(-10).map(({ message }) => `log: ${message}`)];
  return `FAILED  ${skill}: ${name} (${relative(process.cwd(), file)}:${line})\n${details.join("\n").replace(/^/gm, "    ")}`;
}

async function writeJunit(file: string, results: CaseResult[]): Promise<void> {
  const xml = (await import("../../testing/junit.js")).junitXml(results);
  try {
    mkdirSync(dirname(resolve(file)), { recursive: true });
    writeFileSync(file, xml);
  } catch (error) {
    throw new SkillcellError("usage", `Cannot write \`${file}\`: ${reasonOf(error)}.`);
  }
}

/** An argument may also be a case file, which selects its skill and only the cases in that file. */
async function testedSkills(invocation: Invocation<Flags>): Promise<TestedSkill[]> {
  const found: TestedSkill[] = [];
  for (const typed of invocation.args.length > 0 ? invocation.args : [undefined]) {
    const at = typed !== undefined && /\.ya?ml$/i.test(typed) ? typedPath(typed, invocation.host) : undefined;
    const caseFile = at && basename(dirname(at)) === "tests" && statOf(at) ? at : undefined;
    const args = caseFile ? [dirname(dirname(caseFile))] : typed === undefined ? [] : [typed];
    for (const { name, path, file, scope } of await namedSkills({ ...invocation, args }))
      found.push({ name, path, reference: file ?? (scope === "workspace" ? path : name), caseFile });
  }
  return found;
}

async function runAll(invocation: Invocation<Flags>): Promise<CaseResult[]> {
  const { host, flags, signal } = invocation;
  const { runCases } = await import("../../testing/run-cases.js");
  const inspectPort = await inspectPortOf(flags);
  const results: CaseResult[] = [];
  for (const skill of await testedSkills(invocation)) {
    const status = new StatusLine(skill.name);
    const { approve, onLog } = listenersFor(invocation, status);
    // The debugger's address comes as a log line.
    const debugging = inspectPort !== undefined && { inspectPort, onLog };
    const options = { yes: flags.yes, unsandboxed: flags.unsandboxed, signal, approve, ...debugging };
    try {
      for await (const result of runCases(host, skill, options, flags.filter)) {
        results.push(result);
        status.clear();
        if (!flags.json) printText(describe(result));
      }
    } finally {
      status.stop();
    }
  }
  return results;
}

export const test: Command<Flags> = {
  name: "test",
  args: "[skills...]",
  summary:
    "Run the cases in a skill's `tests/*.yaml`, in its real sandbox. By default: this folder's skill, or the workspace's.",
  flags: [
    { usage: "--filter <text>", help: "Only the cases whose name holds this." },
    { usage: "--junit <file>", help: "Write the results there too, as JUnit XML." },
    ...INSPECT_FLAGS,
    { usage: "--unsandboxed", help: "Run programs with no jail. Their effects are then real." },
    { usage: "-y, --yes", help: "Approve installing the skills' dependencies." },
  ],
  async run(invocation) {
    const cases = await runAll(invocation);
    const { junit, filter } = invocation.flags;
    if (cases.length === 0) {
      throw new SkillcellError(
        "not_found",
        filter ? `No case has \`${filter}\` in its name.` : "There are no cases to run.",
        {
          hint: "Write one in the skill's `tests/` folder, or make one from a run: `skillcell runs show <id> --as-test`.",
        },
      );
    }
    if (junit) await writeJunit(junit, cases);
    const failed = cases.filter(({ ok }) => !ok).length;
    const tally = `${cases.length - failed} passed, ${failed} failed`;
    const failure = failed > 0 ? toFailure(new SkillcellError("skill_failed", tally)) : undefined;
    return { data: { ok: !failure, passed: cases.length - failed, failed, cases }, remarks: () => say(tally), failure };
  },
};
