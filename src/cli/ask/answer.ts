import { qualifiedName } from "../../contract/contract.js";
import { toFailure } from "../../contract/errors.js";
import { promptOf } from "../../contract/prompt.js";
import { modelsFor, noModel } from "../../effects/llm/choice.js";
import { choose, rankSkills, reasonOf } from "../../planner/choose.js";
import { fillInput, pathsTyped } from "../../planner/fill.js";
import { clip } from "../../runners/thrown.js";
import type { Report } from "../command.js";
import { InputReader } from "../run/input-reader.js";
import { resultReport } from "../run/report.js";
import { failureReport } from "../session.js";
import { say, table } from "../terminal.js";
import { type AskContext, runFor } from "./context.js";

const SHOWN = 10;

export async function explain(context: AskContext): Promise<Report> {
  const { ranked, leaders, isClear } = await rankSkills(context);
  const ranking = ranked.slice(0, SHOWN).map(({ item: { name }, ...why }) => ({ name, ...why }));
  const names = leaders.map(({ item }) => item.name);
  const [first] = leaders;
  const settler = context.hasModel ? "the model" : "you";
  const unclear = first
    ? `No clear choice (${names.slice(0, SHOWN).join(", ")}), so ${settler} would be asked.`
    : "No skill matches.";
  const rows = ranking.map(({ name, trigger, priority, score }) => [
    name,
    trigger ?? "",
    trigger ? String(priority) : "",
    score.toFixed(1),
  ]);
  return {
    data: { choice: isClear ? names[0] : null, tied: isClear ? [] : names, ranking },
    text: [
      first && table([["SKILL", "TRIGGER", "PRIORITY", "SCORE"], ...rows]),
      first && isClear ? `\`${names[0]}\` would be chosen, ${reasonOf(first)}.` : unclear,
    ]
      .filter(Boolean)
      .join("\n\n"),
  };
}

/** An instruction skill has no input fields, so `--input` is appended to the request. */
function withData(request: string, given: unknown): string {
  return given === undefined ? request : `${request}\n\nData, as JSON:\n${JSON.stringify(given)}`;
}

export async function answer(context: AskContext): Promise<Report> {
  const { host, setup, flags, request, signal } = context;
  if (flags.model !== undefined) modelsFor(setup.config, flags.model);
  const given = flags.input === undefined ? undefined : await new InputReader(host, signal).json(flags.input);
  const { skill, action, reason } = await choose(context);
  const name = qualifiedName(skill.contract, action);
  if (!flags.json) say(`Using \`${name}\`, ${reason}.`);
  const isFollowed = "instructions" in (promptOf(action)?.source ?? {});
  if (action.body.kind === "prompt" && !context.hasModel && !flags.dryRun) {
    const error = toFailure(noModel(setup.config));
    return { ...failureReport(error), data: { ok: false, error, choice: { skill: name, reason } } };
  }
  const input = isFollowed ? { request: withData(request, given) } : await fillInput(context, name, action, given);
  const shown = JSON.stringify(input);
  if (!flags.json && !isFollowed && shown !== "{}") say(`Input: ${clip(shown, 500)}`);
  const allow = isFollowed ? [...(flags.allow ?? []), "llm"] : flags.allow;
  const result = await runFor(context, name, input, { allow, typedPaths: pathsTyped(request, action.input, input) });
  const report = {
    ...resultReport(result, flags.verbose),
    data: { ...result, choice: { skill: name, reason, input } },
  };
  if (result.ok && action.body.kind === "instructions" && !flags.json)
    say("With a model in the configuration, `ask` follows these instructions.", "hint");
  return result.ok && isFollowed && !result.effects ? { data: report.data, text: String(result.output) } : report;
}
