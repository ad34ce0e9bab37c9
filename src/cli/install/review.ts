import { dirname, join } from "node:path";
import { type Failure, SkillcellError, toFailure } from "../../contract/errors.js";
import { listOf } from "../../contract/nearest.js";
import { VERSION } from "../../disk/installation.js";
import { statOf } from "../../disk/paths.js";
import type { Installer } from "../../install/installer.js";
import { reviewInPlace, reviewSource, type SkillReview } from "../../install/review-source.js";
import { splitLists } from "../../install/selection.js";
import { checkNotAmbiguous, parseSource } from "../../packages/sources/parse.js";
import { findingInWords, isAtLeast, SEVERITIES, type Severity } from "../../review/finding.js";
import { sarifOf } from "../../review/sarif.js";
import type { Invocation, Report } from "../command.js";
import { namedSkills } from "../named-skills.js";
import { printJson, sayFailure } from "../terminal.js";
import { withInstaller } from "./session.js";

export interface ReviewFlags {
  skill?: string[];
  plugin?: string[];
  format?: string;
  failOn?: string;
  registry?: string;
}

function choiceOf<Choice extends string>(flag: string, typed: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((each) => each === typed);
  if (choice) return choice;
  throw new SkillcellError("usage", `\`${typed}\` is not a value of \`${flag}\`.`, {
    hint: `The values are ${listOf([...choices])}.`,
  });
}

async function reviewNamed(invocation: Invocation<ReviewFlags>, args: string[]): Promise<SkillReview[]> {
  const reviews: SkillReview[] = [];
  for (const { name, path } of await namedSkills({ ...invocation, args }))
    reviews.push(await reviewInPlace(name, statOf(path)?.isFile() ? dirname(path) : path));
  return reviews;
}

/** A bare word is a skill's name, or else a folder here. Anything else is a source, as for `add`. */
async function reviewTyped(
  invocation: Invocation<ReviewFlags>,
  installer: Installer,
  typed: string,
): Promise<SkillReview[]> {
  const { skill, plugin, registry } = invocation.flags;
  const isWord = !/[\\/:@]|^[.~]|\.(?:tgz|tar\.gz|zip|skill)$/i.test(typed);
  if (isWord) {
    try {
      return await reviewNamed(invocation, [typed]);
    } catch (error) {
      if (toFailure(error).code !== "not_found" || !statOf(typed)) throw error;
    }
  }
  checkNotAmbiguous(typed, process.cwd());
  const request = parseSource(isWord ? `./${typed}` : typed, process.cwd(), installer.layout.base, registry);
  return reviewSource(installer, request, splitLists(skill), splitLists(plugin));
}

function repositoryRoot(workspace: string): string {
  for (let folder = workspace; folder !== dirname(folder); folder = dirname(folder))
    if (statOf(join(folder, ".git"))) return folder;
  return workspace;
}

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

function inWords(reviews: SkillReview[]): string {
  const sections = reviews.map(({ name, detections }) =>
    detections.length === 0
      ? `${name}: no findings`
      : [name, ...detections.map(({ finding }) => `  ${findingInWords(finding)}`)].join("\n"),
  );
  const all = reviews.flatMap(({ detections }) => detections);
  const count = (severity: Severity) => all.filter(({ finding }) => finding.severity === severity).length;
  const totals = `${count("blocking")} blocking, ${counted(count("warning"), "warning")}, ${counted(count("note"), "note")}`;
  return [...sections, `${counted(reviews.length, "skill")}: ${totals}.`].join("\n");
}

function failureOf(reviews: SkillReview[], threshold: Severity): Failure | undefined {
  const failing = reviews.filter(({ detections }) =>
    detections.some(({ finding }) => isAtLeast(finding.severity, threshold)),
  );
  if (failing.length === 0) return undefined;
  const names = [...new Set(failing.map(({ name }) => name))];
  const kind = threshold === "blocking" ? "a blocking finding" : `a ${threshold} or worse`;
  return toFailure(
    new SkillcellError("untrusted", `The review found ${kind} in ${listOf(names)}.`, { details: { skills: names } }),
  );
}

export async function reviewReport(invocation: Invocation<ReviewFlags>): Promise<Report> {
  const { host, setup, args, flags } = invocation;
  const format = choiceOf("--format", flags.format ?? (flags.json ? "json" : "text"), ["text", "json", "sarif"]);
  const threshold = choiceOf("--fail-on", flags.failOn ?? setup.config.policy.blockOn, [...SEVERITIES, "none"]);
  if (flags.json && format !== "json")
    throw new SkillcellError("usage", `\`--json\` does not go with \`--format ${format}\`.`);
  if ((flags.skill ?? flags.plugin) && args.length === 0)
    throw new SkillcellError(
      "usage",
      `\`--${flags.skill ? "skill" : "plugin"}\` chooses from a source, and none was given.`,
    );
  const reviews = args.length === 0 ? await reviewNamed(invocation, []) : [];
  await withInstaller({ ...invocation, flags: { onlyReads: true } }, async (installer) => {
    for (const typed of args) reviews.push(...(await reviewTyped(invocation, installer, typed)));
  });
  const failure = threshold === "none" ? undefined : failureOf(reviews, threshold);
  const skills = reviews.map(({ name, folder, scripts, detections }) => ({
    name,
    path: folder,
    scripts,
    findings: detections.map(({ finding }) => finding),
  }));
  const data =
    format === "sarif"
      ? sarifOf(reviews, repositoryRoot(host.workspace), VERSION)
      : { ok: !failure, skills, error: failure };
  const remarks = () => {
    if (format !== "text") printJson(data);
    if (failure) sayFailure(failure);
  };
  return { data, text: format === "text" ? inWords(reviews) : undefined, remarks, failure };
}
