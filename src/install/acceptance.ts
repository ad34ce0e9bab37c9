import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { didYouMean, listOf } from "../contract/nearest.js";
import { formatRecord, readRecord } from "../packages/locks/records.js";
import { type Detection, type Finding, findingInWords, isAtLeast } from "../review/finding.js";
import { reviewFiles } from "../review/review.js";
import { RULES } from "../review/rules.js";
import type { Candidate } from "./candidates.js";
import type { Installer } from "./installer.js";

/*
 * A finding that blocks needs a person's answer or `--accept`. The acceptance is stored in the home folder, under the
 * skill's digest. The lock file does not carry it, because anyone who can edit a project could then accept for you.
 */

/** What the review found in one version. */
export interface Screening {
  name: string;
  detections: Detection[];
  /** The findings that block, and that neither `--accept` nor an earlier answer covers. */
  unanswered: Finding[];
  /** The file that stores the acceptance. It is written only if the install goes ahead. */
  acceptance?: { path: string; text: string };
}

/** Each value of `--accept` is `<rule>` or `<skill>:<rule>`, or several with commas between. */
export function parseAccepted(typed: string[] = []): string[] {
  const accepted = typed.flatMap((list) => list.trim().split(/\s*,\s*/));
  const known = Object.entries(RULES).flatMap(([rule, { severity }]) => (severity === "note" ? [] : rule));
  const unknown = accepted.map((each) => each.replace(/^.*:/, "")).find((rule) => !known.includes(rule));
  if (unknown === undefined) return accepted;
  throw new SkillcellError("usage", `\`${unknown}\` is not a rule that can block.`, {
    hint: didYouMean(unknown, known) ?? `The rules are ${listOf(known)}.`,
  });
}

export function screen({ host, setup, options }: Installer, { name, entry, files }: Candidate): Screening {
  const detections = reviewFiles(files);
  const blocking = detections
    .map(({ finding }) => finding)
    .filter(({ severity }) => isAtLeast(severity, setup.config.policy.blockOn));
  if (blocking.length === 0) return { name, detections, unanswered: [] };
  const path = join(host.home, "accepted", `${entry.digest.replace("sha256:", "")}.json`);
  const stored = readRecord<{ rules?: unknown }>(path, "Delete that file, and accept the findings again.")?.rules;
  const earlier = Array.isArray(stored) ? stored : [];
  const answered = [...earlier, ...(options.accept ?? [])];
  const unanswered = blocking.filter(({ rule }) => !answered.includes(rule) && !answered.includes(`${name}:${rule}`));
  const rules = [...new Set([...earlier, ...blocking.map(({ rule }) => rule)])].sort();
  return { name, detections, unanswered, acceptance: { path, text: formatRecord({ rules }) } };
}

export function unansweredInWords(screenings: Screening[]): string[] {
  return screenings.flatMap(({ name, unanswered }) =>
    unanswered.map((finding) => `${name}: ${findingInWords(finding)}`),
  );
}

export function blockedError(screenings: Screening[]): SkillcellError {
  const blocked = screenings.filter(({ unanswered }) => unanswered.length > 0);
  const rules = new Set(blocked.flatMap(({ unanswered }) => unanswered.map(({ rule }) => `--accept ${rule}`)));
  const names = blocked.map(({ name }) => `\`${name}\``).join(", ");
  const points = unansweredInWords(blocked).map((line) => `\n  ${line}`);
  return new SkillcellError("untrusted", `The review blocks ${names}.${points.join("")}`, {
    hint: `Nothing was changed. A person who has read those lines and trusts them can add \`${[...rules].join(" ")}\`.`,
    details: { skills: blocked.map(({ name, unanswered }) => ({ name, findings: unanswered })) },
  });
}

/** Reviews versions that are installed with no approval, as from a lock file. It asks only about findings that block. */
export async function screenAll(installer: Installer, candidates: Candidate[]): Promise<Screening[]> {
  const screenings = candidates.map((candidate) => screen(installer, candidate));
  const points = unansweredInWords(screenings);
  if (points.length === 0) return screenings;
  if (await installer.dialogue.confirm?.("The review found:", points, "Accept these findings, and install?"))
    return screenings;
  throw blockedError(screenings);
}

export function findingsOf(screenings: Screening[], name: string): Finding[] {
  return screenings.find((each) => each.name === name)?.detections.map(({ finding }) => finding) ?? [];
}
