import { installPathOf } from "../contract/contract.js";
import { distinctPermissions, formatPermission, type Permission, parsePermission } from "../contract/permission.js";
import type { Approval } from "../policy/approvals.js";
import { resolveDenials, resolvePermissions } from "../policy/coverage.js";
import { approvedActions, currentApproval, permissionRequestOf, reachOf, storedAllows } from "./reach.js";
import type { Setup } from "./resolver.js";
import type { VerifiedSkill } from "./verify.js";

export interface ApprovalOptions {
  allow?: readonly string[];
  deny?: readonly string[];
  /** Waives the digest, so that edits need no new approval unless they ask for more. */
  dev?: boolean;
  unsandboxed?: boolean;
  writes?: Approval["writes"];
}

export function readPermissionFlags(
  { workspace, config }: Setup,
  { allow = [], deny = [] }: ApprovalOptions,
): Pick<Approval, "allow" | "deny"> {
  return {
    allow: resolvePermissions(
      allow.flatMap((text) => parsePermission(text)),
      workspace,
      config.env,
    ),
    deny: resolveDenials(
      deny.flatMap((text) => parsePermission(text, "denial")),
      workspace,
    ),
  };
}

export function policyDenials({ workspace, config }: Setup): Permission[] {
  return resolveDenials(config.policy.deny, workspace);
}

/**
 * Drafts the approval of all of a skill's entry points, keeping what the user allowed and denied before. It is not yet
 * stored.
 */
export async function draftApproval(
  setup: Setup,
  verified: VerifiedSkill,
  options: ApprovalOptions,
): Promise<Approval> {
  const added = readPermissionFlags(setup, options);
  const unless = (earlier: Permission[], reversed: Permission[]) =>
    earlier.filter((each) => !reversed.map(formatPermission).includes(formatPermission(each)));
  const allow = distinctPermissions([...unless(storedAllows(verified), added.deny), ...added.allow]);
  const deny = distinctPermissions([...unless(verified.approval?.deny ?? [], added.allow), ...added.deny]);
  const self = {
    name: "",
    path: installPathOf(verified.skill),
    identity: verified.identity,
    permissions: [],
    dependencies: [],
  };
  const draft = {
    asks: [self],
    allow,
    deny,
    unsandboxed: options.unsandboxed ?? false,
    writes: options.writes ?? currentApproval(verified)?.writes,
    approvedAt: new Date().toISOString(),
  };

  const denials = [...policyDenials(setup), ...deny];
  const own = permissionRequestOf(setup, { ...verified, approval: draft }, approvedActions(verified), denials);
  const asks = await reachOf(setup, verified, own, denials);
  return {
    ...draft,
    asks: asks.map((request) =>
      options.dev && request.path === own.path ? { ...request, identity: null, sidecar: null } : request,
    ),
  };
}
