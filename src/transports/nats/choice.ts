import { inRange } from "../../catalog/ranges.js";
import { SkillcellError } from "../../contract/errors.js";
import { didYouMean, listOf } from "../../contract/nearest.js";
import { looseName } from "../../contract/reference.js";
import { shellWord } from "../../contract/shell-word.js";
import { clip } from "../../runners/thrown.js";
import type { Advert, SkillAdvert } from "./advert.js";

const byVersion = new Intl.Collator("en", { numeric: true }).compare;

/**
 * Groups the workers' contracts by skill name. The contract that most workers have comes first, and a tie goes to the
 * later version.
 */
export function rankContracts(adverts: Advert[]): Map<string, SkillAdvert[]> {
  const counted = new Map<string, { skill: SkillAdvert; workers: number }>();
  for (const skill of adverts.flatMap(({ skills }) => skills)) {
    const key = JSON.stringify([skill.name, skill.actions.map(({ name, pin }) => [name, pin])]);
    const { skill: first, workers } = counted.get(key) ?? { skill, workers: 0 };
    counted.set(key, { skill: first.digest === skill.digest ? first : { ...first, digest: "" }, workers: workers + 1 });
  }
  const order = [...counted.values()].sort(
    (a, b) => b.workers - a.workers || byVersion(b.skill.version, a.skill.version),
  );
  const ranked = new Map<string, SkillAdvert[]>();
  for (const { skill } of order) ranked.set(skill.name, [...(ranked.get(skill.name) ?? []), skill]);
  return ranked;
}

export function contractsNamed(ranked: Map<string, SkillAdvert[]>, name: string): SkillAdvert[] {
  return ranked.get(name) ?? [...ranked].find(([each]) => looseName(each) === looseName(name))?.[1] ?? [];
}

export function firstFitting(contracts: SkillAdvert[], range: string | undefined): SkillAdvert | undefined {
  return contracts.find(({ version }) => range === undefined || inRange(version, range));
}

/** A name that nobody serves may be one whose workers are down, so it is not `not_found`. */
export function unserved(adverts: Advert[], place: string, name: string, range?: string): SkillcellError {
  const ranked = rankContracts(adverts);
  const versions = contractsNamed(ranked, name).map(({ version }) => version);
  if (versions.length > 0 && range !== undefined)
    return new SkillcellError("not_found", `No worker has a version of \`${name}\` in the range \`${range}\`.`, {
      hint: `They have ${listOf([...new Set(versions)])}.`,
    });
  if (adverts.some(({ withheld }) => withheld.some((each) => looseName(each) === looseName(name))))
    return new SkillcellError("approval_required", `\`${name}\` is not approved on any worker that has it.`, {
      hint: `Run \`skillcell approve ${shellWord(name)}\` on the worker. No flag of a call can approve it.`,
    });
  const guess = didYouMean(
    name,
    [...ranked.keys()].filter((each) => each !== name),
  );
  return new SkillcellError("unavailable", `No worker on ${place} serves \`${clip(name, 300)}\`.`, {
    hint: guess ?? "Start one that has it, with `skillcell worker --nats`.",
    retryable: true,
    details: { unserved: true },
  });
}
