import { type CallerLimits, mayUse } from "../../../callers/callers.js";
import { winningSkills } from "../../../catalog/listing.js";
import { entryPoints, qualifiedName } from "../../../contract/contract.js";
import { SkillcellError } from "../../../contract/errors.js";
import { didYouMean } from "../../../contract/nearest.js";
import { parseDuration } from "../../../contract/units.js";
import { countOf } from "../../../history/read-filter.js";
import type { Flag, Invocation, Report } from "../../command.js";
import { say } from "../../terminal.js";

export type LimitFlags = Partial<Record<"rate" | "dailyCalls" | "dailyCost", string>> & {
  skills?: string[];
  metrics?: boolean;
};

export const LIMIT_FLAGS: Flag[] = [
  {
    usage: "--skills <names>",
    help: "The skills that it may use, with commas. `*` matches any text. By default, all.",
    repeats: true,
  },
  { usage: "--rate <calls/time>", help: "Such as `10/s` or `100/5m`, or `none`." },
  { usage: "--daily-calls <count>", help: "Calls in a UTC day, nested ones included, or `none`." },
  { usage: "--daily-cost <amount>", help: "The `cost` of those calls, or `none`." },
  { usage: "--metrics", help: "Let it read `/metrics`." },
  { usage: "--no-metrics", help: "Take that back." },
];

function rateOf(typed: string): CallerLimits["rate"] {
  const [, calls, amount, unit] = /^(\d+) ?\/ ?([\d.]*) ?([a-z]+)$/i.exec(typed.trim()) ?? [];
  const perMs = parseDuration(`${amount || 1}${unit}`.replace(/(?<=[smhd])(?:econd|inute|our|ay)s?$/, ""));
  if (perMs && Number(calls) > 0) return { calls: Number(calls), perMs };
  throw new SkillcellError("usage", `\`${typed}\` is not a rate.`, {
    hint: "Write it like `10/s`, `60/m` or `100/5m`.",
  });
}

function amountOf(typed: string): number {
  if (/^\d{1,9}(?:\.\d+)?$/.test(typed)) return Number(typed);
  throw new SkillcellError("usage", "`--daily-cost` must be a number, such as `2.5`.");
}

/** Returns only the limits that a flag sets, so that an update leaves the others alone. */
export function readLimitFlags({ skills, rate, dailyCalls, dailyCost, metrics }: LimitFlags): Partial<CallerLimits> {
  const unlessNone = <Value>(typed: string, read: (typed: string) => Value) =>
    typed === "none" ? undefined : read(typed);
  const names = skills?.flatMap((each) => each.normalize("NFC").split(/[,，、]/)).map((name) => name.trim());
  return {
    ...(names && { skills: names.filter(Boolean) }),
    ...(rate !== undefined && { rate: unlessNone(rate, rateOf) }),
    ...(dailyCalls !== undefined && {
      dailyCalls: unlessNone(dailyCalls, (typed) => countOf("--daily-calls", typed, 1e12)),
    }),
    ...(dailyCost !== undefined && { dailyCost: unlessNone(dailyCost, amountOf) }),
    ...(metrics !== undefined && { metrics }),
  };
}

/** Only a warning, since a caller belongs to the home, and a skill may come later or be in another workspace. */
export async function warnOfUnknownSkills({ setup: { catalog }, flags }: Invocation<LimitFlags>): Promise<void> {
  const { skills } = readLimitFlags(flags);
  if (!skills) return;
  const names = winningSkills(catalog, await catalog.scan()).flatMap(({ contract }) =>
    entryPoints(contract).map((action) => qualifiedName(contract, action)),
  );
  for (const pattern of skills.filter((each) => !names.some((name) => mayUse({ skills: [each] }, name)))) {
    const hint = didYouMean(pattern, names) ?? "Give names with commas between them, and no versions.";
    say(`No skill here matches \`${pattern}\`. ${hint}`, "warning");
  }
}

export function tokenReport(caller: object, token: string): Report {
  return {
    data: { ...caller, token },
    text: token,
    remarks: () => say("Keep this token now. Only its hash is stored."),
  };
}
