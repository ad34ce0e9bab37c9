import { SkillcellError, toFailure } from "../../contract/errors.js";
import { problemError } from "../../contract/problem.js";
import type { Validation } from "../../inspect/validate.js";
import type { Command, Invocation } from "../command.js";
import { namedSkills } from "../named-skills.js";
import { say, sayProblem } from "../terminal.js";
import { readUnsaved } from "../unsaved.js";

interface Flags {
  strict?: boolean;
  stdin?: string;
}

async function validateAll(invocation: Invocation<Flags>): Promise<Validation[]> {
  const { host, setup, flags } = invocation;
  const { validateSkill } = await import("../../inspect/validate.js");
  if (flags.stdin !== undefined) {
    if (invocation.args.length > 0)
      throw new SkillcellError("usage", "`--stdin` checks one file, and takes no skills.");
    const { path, bytes } = await readUnsaved(invocation, flags.stdin);
    return [await validateSkill(host, setup.catalog.filesIfSaved(path, bytes), "workspace", flags.strict === true)];
  }
  const results: Validation[] = [];
  for (const entry of await namedSkills(invocation)) {
    const files = setup.catalog.filesAt(entry.file ?? entry.path, entry.scope);
    results.push(await validateSkill(host, files, entry.scope, flags.strict === true, entry));
  }
  return results;
}

export const validate: Command<Flags> = {
  name: "validate",
  args: "[skills...]",
  summary:
    "Check manifests, schemas and imports, without running anything. By default: this folder's skill, or the workspace's.",
  flags: [
    { usage: "--strict", help: "Hold `SKILL.md` to the Agent Skills specification, and fail on any warning." },
    { usage: "--stdin <file>", help: "Check the text on standard input, as if it were saved as this file." },
  ],
  async run(invocation) {
    const found = await validateAll(invocation);
    const skills = invocation.flags.strict
      ? found.map((each) => ({ ...each, errors: [...each.errors, ...each.warnings], warnings: [] }))
      : found;
    const problems = skills.flatMap(({ errors }) => errors);
    const warnings = skills.flatMap((skill) => skill.warnings);
    const failure = problems.length > 0 ? toFailure(problemError("invalid_manifest", problems)) : undefined;
    const summary = skills.map(({ name, path, errors }) => ({ name, path, ok: errors.length === 0 }));
    const remarks = () => {
      for (const warning of warnings) sayProblem("warning", warning);
      for (const problem of problems) sayProblem("error", problem);
      if (failure) say(`${summary.filter(({ ok }) => !ok).length} of ${skills.length} failed. [${failure.code}]`);
    };
    const text = summary.map(({ name, ok }) => `${ok ? "ok     " : "invalid"}  ${name}`).join("\n");
    return { data: { ok: !failure, skills: summary, problems, warnings, error: failure }, text, remarks, failure };
  },
};
