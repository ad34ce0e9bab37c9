import { resolve as resolvePath } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { defaultLimitsOf, type Limits, lowerLimits } from "../contract/limits.js";
import {
  distinctPermissions,
  formatPermission,
  isFilePermission,
  type Permission,
  parsePermission,
} from "../contract/permission.js";
import { sha256 } from "../disk/files.js";
import { isInside, pathOnEntering, realPath } from "../disk/paths.js";
import { placeholderOf } from "../effects/net/secrets.js";
import { resolveDenials, resolvePermissions, withoutDenied } from "../policy/coverage.js";
import { checkNotDenied, type Grant, targetsOf } from "../policy/grant.js";
import { isCovered, needsApproval, type PermissionRequest, without } from "../policy/permission-requests.js";
import { policyDenials, readPermissionFlags } from "../resolution/draft-approval.js";
import type { Call } from "./call.js";
import { obtainApproval } from "./consent.js";
import { permissionRequestOf, reachOf } from "../resolution/reach.js";
import type { Target, Verified } from "../resolution/resolver.js";
import type { Simulation } from "../effects/mode.js";

/** What a call may do, and what it hands down to the calls that it makes. */
export interface Authority {
  grant: Grant;
  limits: Limits;
  /** Equal for equal code and grants. */
  key: string;
  variables: string[];
  secrets: Record<string, string>;
  /** The identities of the skills that it can reach. */
  reach: (string | null)[];
  /** What the outermost skill's approval covers. */
  approved: PermissionRequest[];
  /** Whether that covers this skill as it is now, which it need not where the skill asks for little. */
  isApproved: boolean;
  writesDirectly: boolean;
  /** What the user added for this run. It reaches the called skills that declare the same kind. */
  allow: Permission[];
}

const SEALED = process.platform === "win32" ? [] : ["/proc", "/sys", "/dev"];

function relevantTo(ask: PermissionRequest, allow: Permission[]): Permission[] {
  const kinds = ask.permissions.flatMap(({ kind }) => (kind === "fs-write" ? [kind, "fs-read"] : [kind]));
  if (kinds.includes("fs-read")) kinds.push("secret-files");
  return allow.filter(({ kind }) => kind !== "skill" && kinds.includes(kind));
}

/** The user typed a name. Where a link in the workspace leads is its author's choice, and is not opened by that. */
function typedPermissions({ host: { workspace }, cwd, options: { typedPaths = [] } }: Call): Permission[] {
  return typedPaths.flatMap((path): Permission[] => {
    if (path === "" || path.includes("\0")) return [];
    const named = resolvePath(cwd, path);
    const target = realPath(named);
    return (pathOnEntering(workspace, named) ?? target) === target ? [{ kind: "fs-read", target }] : [];
  });
}

function authorityOf(
  call: Call,
  target: Target,
  own: PermissionRequest,
  asks: PermissionRequest[],
  parts: Pick<Authority, "approved" | "allow"> & Pick<Grant, "permissions" | "denials">,
): Authority {
  const { host, setup } = call;
  const { policy } = setup.config;
  const grant: Grant = {
    workspace: call.options.simulation?.workspace ?? host.workspace,
    cwd: call.cwd,
    permissions: withoutDenied(distinctPermissions(parts.permissions), parts.denials),
    denials: parts.denials,
    originLists: policy.originLists,
    sealed: [host.home, ...SEALED],
    readOnly: setup.readOnly,
  };
  const limits = lowerLimits(
    { ...defaultLimitsOf(target.action.body.kind), ...target.action.limits, ...call.options.simulation?.limits },
    policy.ceilings,
  );
  return {
    grant,
    limits,
    key: sha256(
      JSON.stringify([
        own.path,
        own.identity,
        own.sidecar,
        target.name,
        grant,
        limits,
        call.skill?.installation?.dependencies,
      ]),
    ),
    variables: targetsOf(grant, "env"),
    secrets: Object.fromEntries(targetsOf(grant, "secret").map((name) => [name, placeholderOf(name)])),
    reach: asks.map(({ identity }) => identity),
    approved: parts.approved,
    isApproved: isCovered(own, parts.approved),
    writesDirectly: own.writesDirectly === true,
    allow: parts.allow,
  };
}

async function authorizeOutermost(
  call: Call,
  verified: Verified,
  target: Target,
  temporary: Permission[],
): Promise<Authority> {
  const { host, setup, options } = call;
  const { allow, deny } = readPermissionFlags(host, setup, options);
  const denials = [...policyDenials(host, setup), ...(verified.approval?.deny ?? []), ...deny];
  const own = permissionRequestOf(host, setup, verified, [target.action], denials);
  const [, ...others] = await reachOf(
    host,
    setup,
    verified,
    { ...own, permissions: [...own.permissions, ...allow] },
    denials,
  );
  const asks = [own, ...others];
  let approved = options.yes ? asks : (verified.approval?.asks ?? []);
  const open = [without(own, allow), ...others.map((ask) => without(ask, relevantTo(ask, allow)))];
  const pending = open.filter((ask) => needsApproval(ask, host.workspace) && !isCovered(ask, approved));
  if (pending.length > 0) approved = await obtainApproval(call, verified, others, pending);
  const typed = typedPermissions(call);
  const permissions = [...own.permissions, ...allow, ...relevantTo(own, typed), ...temporary];
  return authorityOf(call, target, own, asks, { permissions, denials, approved, allow: [...allow, ...typed] });
}

async function authorizeNested(call: Call, verified: Verified, target: Target, above: Authority): Promise<Authority> {
  const { host, setup } = call;
  const { approved, allow } = above;
  checkNotDenied(above.grant, { kind: "skill", target: target.name }, `call the skill \`${target.name}\``);
  const denials = [...above.grant.denials, ...(verified.approval?.deny ?? [])];
  const own = permissionRequestOf(host, setup, verified, [target.action], denials);
  const added = relevantTo(own, allow);
  const open = without(own, added);
  if (needsApproval(open, host.workspace) && !isCovered(open, approved)) {
    throw new SkillcellError(
      "approval_required",
      `The approval of this run does not cover \`${target.name}\` as it is now.`,
      {
        hint: "Approve the outermost skill again.",
        details: { permissions: open.permissions.map(formatPermission) },
      },
    );
  }
  const asks = await reachOf(host, setup, verified, own, denials);
  return authorityOf(call, target, own, asks, {
    permissions: [...own.permissions, ...added],
    denials,
    approved,
    allow,
  });
}

/** All that the skill declares, within the stand-in's own folder. Installing packages is real, so that still needs approval. */
async function authorizeStoodIn(
  call: Call,
  verified: Verified,
  target: Target,
  { workspace }: Simulation,
): Promise<Authority> {
  const { host, setup, options } = call;
  const asked = permissionRequestOf(host, setup, verified, [target.action], []);
  const installing = { ...asked, permissions: [] };
  const isApproved = options.yes || isCovered(installing, verified.approval?.asks ?? []);
  if (asked.dependencies.length > 0 && !isApproved) await obtainApproval(call, verified, [], [installing]);
  const added = (options.allow ?? []).flatMap((text) => parsePermission(text));
  const declared = resolvePermissions(
    [...target.action.permissions, ...added],
    workspace,
    Object.keys(options.simulation?.env ?? {}),
  );
  const permissions = declared.filter((each) => !isFilePermission(each) || isInside(workspace, each.target ?? ""));
  const own = { ...asked, permissions };
  const denials = resolveDenials(setup.config.policy.deny, workspace);
  return authorityOf(call, target, own, [own], { permissions, denials, approved: [own], allow: [] });
}

/** A grant is what the skill declared and the user approved or added, less what any policy denies.
 * `temporary` has the paths in the temporary folder that an `exec` command line names. */
export function authorize(
  call: Call,
  verified: Verified,
  target: Target,
  temporary: Permission[] = [],
): Authority | Promise<Authority> {
  if (call.options.simulation) return authorizeStoodIn(call, verified, target, call.options.simulation);
  if (call.parent?.authority) return authorizeNested(call, verified, target, call.parent.authority);
  const { yes, allow, deny, typedPaths, approve } = call.options;
  const isPlain =
    call.cwd === call.host.cwd &&
    temporary.length === 0 &&
    !yes &&
    !allow?.length &&
    !deny?.length &&
    !typedPaths?.length &&
    !approve;
  if (isPlain && target.authority) return target.authority;
  return authorizeOutermost(call, verified, target, temporary).then((authority) => {
    // What other skills ask for can change while this one stays the same.
    if (isPlain && targetsOf(authority.grant, "skill").length === 0) target.authority = authority;
    return authority;
  });
}
