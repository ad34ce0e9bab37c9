import { SkillcellError } from "../contract/errors.js";
import { formatDuration } from "../contract/units.js";
import { matchesSource } from "../packages/sources/patterns.js";
import type { Source } from "../packages/sources/source.js";
import type { Policy } from "../policy/config.js";

/* What a policy says of where a skill may come from, and how old it must be. No flag and no answer overrides these. */

/** `base` is where a relative source starts. */
export function checkSourceAllowed({ sourceLists }: Policy, source: Source, base: string): void {
  // An adopted server fetches only packages, and `server-packages.ts` brings each of those here as a source.
  if (source.server) return;
  const refusing = sourceLists.find((patterns) => !matchesSource(patterns, source, base));
  if (!refusing) return;
  const { type, location, registry } = source;
  const named =
    type === "npm" || type === "pypi"
      ? `\`${type}:${location}\`${registry ? ` from ${registry}` : ""}`
      : `\`${location}\``;
  throw new SkillcellError("untrusted", `The policy does not allow the source ${named}.`, {
    hint: `\`policy.allowedSources\` allows ${refusing.map((each) => `\`${each}\``).join(", ") || "nothing"}.`,
    details: { source: location, allowedSources: refusing },
  });
}

/** In milliseconds. It is 0 where no policy sets an age for this source. */
export function minimumAgeOf({ releaseAges }: Policy, source: Source, base: string): number {
  if (source.server) return 0;
  return Math.max(0, ...releaseAges.flatMap(({ age, except }) => (matchesSource(except, source, base) ? [] : age)));
}

/** Returns why a release may not be installed yet, if it may not. `label` names the skill and its version. */
export function ageProblem(label: string, releasedAt: number | undefined, minimum: number): SkillcellError | undefined {
  const rule = `the policy wants a release to be ${formatDuration(minimum)} old`;
  if (!releasedAt || releasedAt < 0 || Number.isNaN(new Date(releasedAt + minimum).getTime())) {
    return new SkillcellError("untrusted", `The source of ${label} does not say when it was released, and ${rule}.`, {
      hint: "Install it from git or npm, or list its source under `policy.minimumReleaseAgeExclude`.",
      details: { minimumReleaseAge: formatDuration(minimum) },
    });
  }
  if (Date.now() - releasedAt >= minimum) return undefined;
  const [released, allowed] = [releasedAt, releasedAt + minimum].map((time) => new Date(time).toISOString());
  return new SkillcellError("untrusted", `${label} was released at ${released}, and ${rule}.`, {
    hint: `Wait until ${allowed}, or add an older version, as \`<source>#<tag>\` or \`npm:<name>@<version>\`.`,
    details: { minimumReleaseAge: formatDuration(minimum), releasedAt: released, allowedAt: allowed },
  });
}
