import { SkillcellError } from "../contract/errors.js";
import { parseReference } from "../contract/reference.js";
import { Fingerprints } from "../disk/fingerprints.js";
import { execActionOf } from "../manifest/script-skill.js";
import { approvalKeyOf } from "../manifest/skill-files.js";
import type { Call } from "../runtime/call.js";
import { type Resolution, resolve, type Verified, verify } from "../resolution/resolver.js";
import type { RunStart } from "./begin.js";

/** Gives nothing where its file has changed, broken or gone. One that is disabled or no longer trusted is an error. */
async function unchanged(
  { host, setup }: Call,
  { reference, identity, skill }: RunStart,
): Promise<Resolution | undefined> {
  try {
    const today = await resolve(host, setup, reference);
    return today.skill.path === skill.path && (await verify(host, today)).identity === identity ? today : undefined;
  } catch (error) {
    const isGone = error instanceof SkillcellError && ["not_found", "invalid_manifest"].includes(error.code);
    if (isGone && !error.details.disabled) return undefined;
    throw error;
  }
}

/** The workflow as it was when the run began, with today's approval. A copy from the database counts as unsigned. */
export async function keptResolution(call: Call, start: RunStart): Promise<Resolution> {
  const today = await unchanged(call, start);
  if (today) return today;
  const { skill, digest, identity, origin, reference } = start;
  const message = `\`${skill.contract.name}\` has changed since this run began, and the run goes on as it was then. To use the change, start a new run.`;
  call.log({ level: "warn", message });
  const fingerprints = new Fingerprints();
  const verified: Verified = {
    skill,
    identity,
    origin,
    signers: [],
    snapshot: { digest, files: new Map(), caches: [] },
    borrowed: {},
    implied: new Map(),
    scripts: [],
    exec: execActionOf(skill, []),
    approval: call.host.approvals.get(approvalKeyOf(skill), fingerprints, skill.installation !== undefined),
  };
  return { skill, actionName: parseReference(reference).action, fingerprints, verified };
}
