import { type Action, kindOf, type Skill } from "../contract/contract.js";
import { defaultLimitsOf, formatLimits, type Limits, lowerLimits } from "../contract/limits.js";
import { formatPermission } from "../contract/permission.js";
import { formatDuration } from "../contract/units.js";
import { callSteps } from "../contract/workflow.js";
import { isCovered, needsApproval, type PermissionRequest } from "../policy/permission-requests.js";
import { requestsInWords } from "../policy/plain-words.js";
import { policyDenials } from "../resolution/draft-approval.js";
import { approvedActions, permissionRequestOf, reachOf } from "../resolution/reach.js";
import type { Setup } from "../resolution/resolver.js";
import type { VerifiedSkill } from "../resolution/verify.js";

/*
 * `inspect/` answers questions about skills without running them, for the command and the transports: what a contract
 * says (this file), whether it is valid (`validate.ts`), whether it can run (`readiness.ts`), and which tools an agent
 * may call (`tool-offer.ts`).
 */

/** The limits that a call of an action gets: its own over the defaults, lowered to the policy's ceilings. */
function describeLimits({ body, limits }: Action, ceilings: Partial<Limits>): Record<string, string> {
  return formatLimits(lowerLimits({ ...defaultLimitsOf(body), ...limits }, ceilings));
}

function describeAction(action: Action, ceilings: Partial<Limits>) {
  const {
    description,
    body,
    input,
    output,
    dependencies,
    requirements,
    environment,
    engines,
    isolation,
    writes,
    confirm,
  } = action;
  return {
    description,
    kind: kindOf(body),
    input: input ?? {},
    output: output ?? {},
    permissions: action.permissions.map(formatPermission),
    limits: describeLimits(action, ceilings),
    dependencies,
    requirements,
    environment,
    engines,
    isolation,
    writes,
    confirm,
    steps:
      body.kind === "workflow"
        ? callSteps(body.workflow.steps).map(({ name, call }) => ({ name, skill: call.skill }))
        : undefined,
    cache: action.cacheMs === undefined ? undefined : formatDuration(action.cacheMs),
  };
}

/** A contract as users see it: in the canonical spelling, with the limits that will apply. */
export function describeContract({ contract, path, scope }: Skill, action: Action | undefined, { config }: Setup) {
  const { name, version, description, kind, allowedTools, triggers, owner } = contract;
  const actions = contract.actions.map(
    (each) => [each.name ?? "", describeAction(each, config.policy.ceilings)] as const,
  );
  const own = action && describeAction(action, config.policy.ceilings);
  return {
    name,
    action: action?.name,
    version,
    description,
    kind,
    path,
    scope,
    ...own,
    actions: Object.fromEntries(actions),
    allowedTools,
    triggers,
    owner,
  };
}

/** A script skill's code runs under `exec`, so the permissions and limits of `exec` describe the skill as a whole. */
export function describeScripts({ scripts, exec }: VerifiedSkill, actionName: string | undefined, { config }: Setup) {
  if (scripts.length === 0 || actionName !== undefined) return undefined;
  return { permissions: exec.permissions.map(formatPermission), limits: describeLimits(exec, config.policy.ceilings) };
}

export interface ApprovalStatus {
  state: "not needed" | "approved" | "needed" | "outdated";
  abilities: string[];
  allow: string[];
  deny: string[];
}

/**
 * The permission requests of some entry points and of all the skills that they call, and whether the approval covers
 * them.
 */
export async function permissionRequestsOf(
  setup: Setup,
  verified: VerifiedSkill,
  actions: Action[],
): Promise<{ asks: PermissionRequest[]; needing: PermissionRequest[]; isApproved: boolean }> {
  const { approval } = verified;
  const denials = [...policyDenials(setup), ...(approval?.deny ?? [])];
  const own = permissionRequestOf(setup, verified, actions, denials);
  const asks = await reachOf(setup, verified, own, denials);
  const needing = asks.filter((request) => needsApproval(request, setup.workspace));
  return { asks, needing, isApproved: [own, ...needing].every((request) => isCovered(request, approval?.asks ?? [])) };
}

/** The approval status of a whole skill, or of some of its entry points. */
export async function approvalStatusOf(
  setup: Setup,
  verified: VerifiedSkill,
  actions = approvedActions(verified),
): Promise<ApprovalStatus> {
  const { approval } = verified;
  const { asks, needing, isApproved } = await permissionRequestsOf(setup, verified, actions);
  const unapproved = needing.length === 0 ? "not needed" : approval ? "outdated" : "needed";
  return {
    state: isApproved ? "approved" : unapproved,
    abilities: requestsInWords(asks, setup.workspace),
    allow: approval?.allow.map(formatPermission) ?? [],
    deny: approval?.deny.map(formatPermission) ?? [],
  };
}
