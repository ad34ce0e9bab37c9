import { type Failure, Refusal, type Result } from "./answers.js";
import { answerTo } from "./command-line.js";
import { confirmedOutput, withApproval } from "./consent.js";
import { checkDebuggable, underDebugger } from "./debugger.js";
import { type Finding, findingsIn } from "./findings.js";
import { askForInput } from "./input.js";
import { withProgress } from "./messages.js";
import type { Results } from "./results.js";
import type { Subject } from "./subject.js";
import { pickEntryPoint, type Target } from "./target.js";

interface Tested {
  passed: number;
  failed: number;
  cases?: { skill: string; name: string; file: string; line: number; ok: boolean; faults: string[] }[];
}

export async function runSkill(
  results: Results,
  target: Target,
  { subject, isDebugged }: { subject?: Subject; isDebugged?: boolean } = {},
): Promise<void> {
  const { folder } = target;
  const { reference, help } = await withApproval(target, () => pickEntryPoint(target));
  if (isDebugged) checkDebuggable(help);
  const { ours, fields, stdin } = await askForInput(help, subject);
  const args = ["run", ...(isDebugged ? [] : ["--park"]), ...ours, "--", reference, ...fields];
  const output = await withApproval(target, async () => {
    const result = await withProgress(help.name, (listeners) => {
      const request = { folder, args, stdin, ...listeners };
      return isDebugged ? underDebugger(help.name, request) : answerTo<Result>(request);
    });
    return confirmedOutput(folder, result);
  });
  results.mark(help.name, findingsIn(output), folder, subject);
  await results.open(help.name, output);
}

export async function testSkill(results: Results, target: Target): Promise<void> {
  const { folder, reference } = target;
  const { cases, passed, failed, error } = await withProgress("Testing", (listeners) =>
    answerTo<Tested>({ folder, args: ["test", "--", reference], ...listeners }),
  );
  if (!cases) throw new Refusal(error as Failure);
  const source = `${cases[0]?.skill} tests`;
  const findings = cases
    .filter(({ ok }) => !ok)
    .map(
      ({ name, file, line, faults }): Finding => ({
        file,
        line,
        message: [name, ...faults].join("\n"),
        severity: "Error",
      }),
    );
  results.mark(source, findings, folder);
  const lines = cases.map(({ name, ok, faults }) => [`${ok ? "ok    " : "FAILED"}  ${name}`, ...faults].join("\n    "));
  await results.open(source, `${passed} passed, ${failed} failed\n\n${lines.join("\n")}\n`);
}
