import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { checkName } from "../../authoring/scaffold.js";
import { SkillcellError, toFailure } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { looseName } from "../../contract/reference.js";
import { writeAtomically } from "../../disk/files.js";
import { modelsFor } from "../../effects/llm/choice.js";
import { approvalStatusOf } from "../../inspect/describe.js";
import { type DraftedPlan, draftPlan } from "../../planner/draft.js";
import { pathsTyped } from "../../planner/fill.js";
import { permissionsInWords } from "../../policy/plain-words.js";
import { readPermissionFlags } from "../../resolution/draft-approval.js";
import type { Report } from "../command.js";
import { InputReader } from "../run/input-reader.js";
import { resultReport } from "../run/report.js";
import { failureReport } from "../session.js";
import { oneLine, say } from "../terminal.js";
import { type AskContext, runFor } from "./context.js";

/** A saved plan neither overwrites a skill nor hides one. */
async function freeFolder({ host, setup }: AskContext, name: string): Promise<string> {
  checkName(name);
  const folder = join(host.workspace, "skills", name);
  const { entries } = await setup.catalog.scan();
  if (!existsSync(folder) && !entries.some((entry) => looseName(entry.name) === name)) return folder;
  throw new SkillcellError("conflict", `There is already a skill named \`${name}\`.`, {
    hint: "Choose another: `--save <name>`.",
  });
}

async function save(context: AskContext, { name, text }: DraftedPlan): Promise<string> {
  const file = join(await freeFolder(context, name), "skill.yaml");
  writeAtomically(file, text);
  if (!context.flags.json) say(`Saved ${relative(process.cwd(), file)}. Run it again with \`skillcell run ${name}\`.`);
  return file;
}

async function showAndRun(context: AskContext, draft: DraftedPlan, file: string): Promise<Report> {
  const { host, setup, flags, signal, canAsk, request } = context;
  const { name, text, input, warnings } = draft;
  const approval = await approvalStatusOf(setup, await setup.resolver.resolveAndVerify(file));
  const added = permissionsInWords(readPermissionFlags(setup, flags).allow, host.workspace);
  const abilities = [...approval.abilities, ...added];
  const plan = { name, workflow: text, input, abilities, warnings, saved: undefined as string | undefined };
  const isAsked = canAsk && !flags.yes && !flags.explain;
  if (!flags.json || isAsked) {
    say(
      `${text}\nInput: ${JSON.stringify(input)}\nIt could:\n${abilities.map((each) => `- ${oneLine(each)}`).join("\n")}`,
    );
    for (const warning of warnings) say(warning, "warning");
  }
  if (flags.explain) return { data: { plan } };
  if (flags.save && !flags.dryRun) plan.saved = await save(context, draft);
  const question = async () =>
    (await import("../questions.js")).askYesOrNo("A model wrote this plan.", [], "Run it?", signal);
  if (!flags.yes && !(isAsked && (await question()))) {
    if (plan.saved) return { data: { ok: true, plan } };
    const hint = isAsked
      ? ""
      : "Keep it with `--save`, then approve and run that. `--yes` runs whatever the model plans.";
    const failure = toFailure(
      new SkillcellError("approval_required", "The plan was not approved, so nothing ran.", { hint }),
    );
    return { ...failureReport(failure), data: { ok: false, error: failure, plan } };
  }
  // `yes` is passed only if approval is needed. Otherwise it would open keys and tokens, which the plan showed as
  // closed.
  const options = { yes: approval.state !== "not needed", typedPaths: pathsTyped(request, draft.action.input, input) };
  const result = await runFor(context, plan.saved ?? file, input, options);
  return { ...resultReport(result, flags.verbose), data: { ...result, plan } };
}

export async function plan(context: AskContext): Promise<Report> {
  const { host, setup, flags, signal } = context;
  modelsFor(setup.config, flags.model);
  const name = typeof flags.save === "string" ? flags.save.normalize("NFC") : undefined;
  if (name !== undefined) await freeFolder(context, name);
  const given = flags.input === undefined ? {} : await new InputReader(host, signal).json(flags.input);
  if (!isRecord(given)) throw new SkillcellError("usage", "A plan's `--input` is an object.");
  const draft = await draftPlan(context, name, given);
  const folder = mkdtempSync(join(tmpdir(), "skillcell-plan-"));
  try {
    writeFileSync(join(folder, "skill.yaml"), draft.text);
    return await showAndRun(context, draft, folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
