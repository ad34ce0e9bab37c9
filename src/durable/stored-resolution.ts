import { SkillcellError } from "../contract/errors.js";
import { parseReference } from "../contract/reference.js";
import type { LogEntry } from "../contract/result.js";
import { Fingerprints } from "../disk/fingerprints.js";
import { approvalKeyOf } from "../manifest/skill-files.js";
import type { Approvals } from "../policy/approvals.js";
import type { Resolution, Setup } from "../resolution/resolver.js";
import { withoutFiles } from "../resolution/verify.js";
import type { RunStart } from "./durable-run.js";

/** Returns nothing where the workflow's file has changed, broken or gone. It throws if that is disabled or no longer trusted. */
async function ifUnchanged(
  { resolver }: Setup,
  { reference, identity, skill }: RunStart,
): Promise<Resolution | undefined> {
  try {
    const today = await resolver.resolve(reference);
    return today.skill.path === skill.path && (await resolver.verify(today)).identity === identity ? today : undefined;
  } catch (error) {
    const isGone = error instanceof SkillcellError && ["not_found", "invalid_manifest"].includes(error.code);
    if (isGone && !error.details.disabled) return undefined;
    throw error;
  }
}

/** The workflow as it was when a run began, with today's approval. A copy from the database counts as unsigned. */
export async function storedResolution(
  setup: Setup,
  approvals: Approvals,
  start: RunStart,
  log: (entry: Omit<LogEntry, "skill">) => void,
): Promise<Resolution> {
  const today = await ifUnchanged(setup, start);
  if (today) return today;
  const { skill, digest, identity, origin, reference } = start;
  const message = `\`${skill.contract.name}\` has changed since this run began, and the run goes on as it was then. To use the change, start a new run.`;
  log({ level: "warn", message });
  const fingerprints = new Fingerprints();
  const approval = approvals.get(approvalKeyOf(skill), fingerprints, skill.installation !== undefined);
  const verified = withoutFiles(skill, digest, { identity, origin, approval });
  return { skill, actionName: parseReference(reference).action, fingerprints, verified };
}
