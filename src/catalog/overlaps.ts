import type { Contract } from "../contract/contract.js";
import type { Problem } from "../contract/problem.js";
import { patternOf, Triggers } from "./triggers.js";

type Triggered = Pick<Contract, "name" | "triggers" | "priority">;

const MAX_SAMPLES = 16;
const UNRELATED = "\ue000";

function choicesIn(source: string): string[] {
  const group = /(?<!\\)\((?:\?:)?([^()]*)\)/.exec(source);
  if (!group) return source.split(/(?<!\\)\|/);
  const [before, after] = [source.slice(0, group.index), source.slice(group.index + group[0].length)];
  const [first = "", ...others] = (group[1] ?? "").split("|").slice(0, MAX_SAMPLES);
  // Only the first choice of each later group is tried with the others, so the count stays small.
  const plain = (text: string) => text.replace(/(?<!\\)\((?:\?:)?([^()|]*)[^()]*\)/g, "$1");
  return [...choicesIn(before + first + after), ...others.map((each) => plain(before + each + after))];
}

/**
 * Generates sample requests that a trigger matches. For an unusual pattern they may be wrong, which at worst hides an
 * overlap.
 */
function samplesOf(trigger: string): string[] {
  const source = trigger.length < 500 ? patternOf(trigger)?.source : undefined;
  const spelled = (choice: string) =>
    choice
      .replace(/(?<!\\)\.[*+]\??|\\s[*+?]?/g, " ")
      .replace(/\[\\?([^\]])[^\]]*\]/g, "$1")
      .replace(/\\[dw]/g, "1")
      .replace(/\\b|(?<!\\)[\^$*+?]|\\/g, "");
  return [trigger, ...(source ? choicesIn(source).slice(0, MAX_SAMPLES).map(spelled) : [])];
}

/** Warns where one request would match this skill and another of the same priority. */
export async function triggerWarnings(skill: Triggered, path: string, all: Triggered[]): Promise<Problem[]> {
  const { name, triggers, priority = 0 } = skill;
  const own = new Triggers(triggers);
  const [broad = []] = await own.matching([UNRELATED]);
  const warnings: Problem[] = triggers.flatMap((trigger) => {
    if (broad.includes(trigger))
      return [{ path, message: `The trigger \`${trigger}\` matches any request.`, hint: "Narrow it." }];
    const isBroken = /\.[*+]|\\[bdsw]|\|/.test(trigger) && !patternOf(trigger);
    const message = `The trigger \`${trigger}\` is no valid regular expression, so it matches only as a phrase.`;
    return isBroken ? [{ path, message, hint: "Check its brackets." }] : [];
  });
  const rivals = all.filter((each) => triggers.length > 0 && each.name !== name && (each.priority ?? 0) === priority);
  const theirs = [...new Set(rivals.flatMap((each) => each.triggers))];
  const pairs = new Map<string, string>();
  const others = new Triggers(theirs);
  for (const mine of triggers)
    for (const found of (await others.matching(samplesOf(mine))).flat()) pairs.set(found, mine);
  const samples = theirs.flatMap((trigger) => samplesOf(trigger).map((sample) => ({ trigger, sample })));
  for (const [at, [mine]] of (await own.matching(samples.map(({ sample }) => sample))).entries())
    if (mine !== undefined) pairs.set(samples[at]?.trigger ?? "", mine);
  for (const rival of rivals) {
    const found = rival.triggers.find((each) => pairs.has(each));
    if (found === undefined) continue;
    warnings.push({
      path,
      message: `The trigger \`${pairs.get(found)}\` overlaps \`${found}\` of \`${rival.name}\`, at the same priority.`,
      hint: "Give one of the two a higher `priority`, or narrow a trigger.",
    });
  }
  return warnings;
}
