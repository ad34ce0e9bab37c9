import type { Action, Skill } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { sortedJson } from "../../contract/json.js";
import { defaultLimitsOf, lowerLimits } from "../../contract/limits.js";
import type { Permission } from "../../contract/permission.js";
import { sha256 } from "../../disk/files.js";
import type { Fingerprints } from "../../disk/fingerprints.js";
import { permissionRequestsOf } from "../../inspect/describe.js";
import type { ToolCatalog } from "../../inspect/tool-offer.js";
import { currentApproval } from "../../resolution/reach.js";
import type { VerifiedSkill } from "../../resolution/verify.js";
import type { Host } from "../../runtime/index.js";
import type { ActionAdvert, Advert } from "./advert.js";

const HARMLESS: Permission["kind"][] = ["fs-read", "env", "secret"];

/** A skill that calls others is never repeatable, since another worker may serve those. */
export function isRepeatable(verified: VerifiedSkill, permissions: Permission[]): boolean {
  return !currentApproval(verified)?.unsandboxed && permissions.every(({ kind }) => HARMLESS.includes(kind));
}

/** The description of `exec` on this machine names the skill's folder, which an advert must not reveal. */
function execDescription({ skill: { contract } }: VerifiedSkill): string {
  return `Runs a shell command in a jail, for the skill ${contract.name}, whose files are in $SKILL_DIR. Call ${contract.name} first to get its instructions.`;
}

async function advertiseAction(host: Host, verified: VerifiedSkill, action: Action): Promise<ActionAdvert> {
  const setup = await host.setup();
  const { name, description, input, output, permissions, confirm } = action;
  const reached = (await permissionRequestsOf(setup, verified, [action])).asks.flatMap((ask) => ask.permissions);
  const limits = lowerLimits({ ...defaultLimitsOf(action.body), ...action.limits }, setup.config.policy.ceilings);
  const promised = { input, output, isRepeatable: isRepeatable(verified, reached) };
  const isExec = action.body.kind === "exec" || undefined;
  return {
    name,
    description: isExec ? execDescription(verified) : description,
    isExec,
    permissions,
    confirm,
    // JSON has no infinity, and an absent `cpu` means no limit for `exec`.
    limits: { ...limits, cpu: Number.isFinite(limits.cpu) ? limits.cpu : undefined },
    ...promised,
    reaches: [...new Set(reached.map(({ kind }) => kind))],
    pin: sha256(sortedJson([verified.skill.contract.version, promised])).slice(0, 12),
  };
}

/**
 * Builds this worker's advert. It reveals no path, variable or code of this machine beyond what the manifests declare.
 */
export async function advertise(
  host: Host,
  { tools, exec, withheld }: ToolCatalog,
  fingerprints: Fingerprints,
): Promise<Advert> {
  const setup = await host.setup();
  const offered = new Map<Skill, Action[]>();
  for (const { source, action } of [...tools, ...exec]) offered.set(source, [...(offered.get(source) ?? []), action]);
  const advert: Advert = { skills: [], withheld: [...new Set(withheld.map(({ skill }) => skill.replace(/:.*/, "")))] };
  for (const [skill, own] of offered) {
    const { name, version, description, kind, triggers, invokedBy, owner, cost } = skill.contract;
    try {
      const verified = await setup.resolver.verify({ skill, fingerprints });
      const actions = await Promise.all(own.map((action) => advertiseAction(host, verified, action)));
      const { digest } = verified.snapshot;
      advert.skills.push({ name, version, description, kind, triggers, invokedBy, owner, cost, digest, actions });
    } catch (error) {
      if (!(error instanceof SkillcellError)) throw error;
      host.history.onError(`\`${name}\` is not served. ${error.message}`);
    }
  }
  return advert;
}
