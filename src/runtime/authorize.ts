import { resolve as resolvePath } from "node:path";
import { CacheKind } from "../contract/caches.js";
import { SkillcellError } from "../contract/errors.js";
import { defaultLimitsOf, lowerLimits } from "../contract/limits.js";
import {
  distinctPermissions,
  formatPermission,
  isFilePermission,
  type Permission,
  parsePermission,
} from "../contract/permission.js";
import { sha256 } from "../disk/files.js";
import { isInside, pathOnEntering, realPath } from "../disk/paths.js";
import type { Simulation } from "../effects/mode.js";
import { placeholderOf } from "../effects/net/secrets.js";
import type { Authority } from "../policy/authority.js";
import { resolveDenials, resolvePermissions, withoutDenied } from "../policy/coverage.js";
import { checkNotDenied, type Grant, targetsOf } from "../policy/grant.js";
import { isCovered, needsApproval, type PermissionRequest, without } from "../policy/permission-requests.js";
import { policyDenials, readPermissionFlags } from "../resolution/draft-approval.js";
import { permissionRequestOf, reachOf } from "../resolution/reach.js";
import type { Target } from "../resolution/resolver.js";
import { obtainApproval } from "./approval.js";
import type { Call } from "./call.js";
import type { Verified } from "./stages.js";

const SEALED = process.platform === "win32" ? [] : ["/proc", "/sys", "/dev"];
/** The authority of an outermost call whose options add and deny nothing. */
const PLAIN_AUTHORITIES = new CacheKind<Target, Authority>();

/**
 * Computes a call's grant: what the skill declared and the user approved or added, less what any policy denies.
 * `temporary` has the paths in the temporary folder that an `exec` command line names.
 */
export function authorize(call: Call, stage: Verified, temporary: Permission[] = []): Authority | Promise<Authority> {
  if (call.mode.simulation) return authorizeSimulated(call, stage, call.mode.simulation);
  if (call.above) return authorizeNested(call, stage, call.above.authority);
  const { yes, allow, deny, typedPaths, approve, onlyApproved } = call.options;
  const addsNothing = temporary.length === 0 && !allow?.length && !deny?.length && !typedPaths?.length;
  if (!addsNothing || yes || approve || onlyApproved || call.cwd !== call.host.cwd)
    return authorizeOutermost(call, stage, temporary);
  const cache = stage.setup.caches.of(PLAIN_AUTHORITIES);
  return (
    cache.get(stage.target) ??
    authorizeOutermost(call, stage, temporary).then((authority) => {
      // What other skills request can change while this one stays the same.
      if (targetsOf(authority.grant, "skill").length === 0) cache.set(stage.target, authority);
      return authority;
    })
  );
}

async function authorizeOutermost(call: Call, stage: Verified, temporary: Permission[]): Promise<Authority> {
  const { setup, verified, target } = stage;
  const { allow, deny } = readPermissionFlags(setup, call.options);
  const denials = [...policyDenials(setup), ...(verified.approval?.deny ?? []), ...deny];
  const own = permissionRequestOf(setup, verified, [target.action], denials);
  const [, ...others] = await reachOf(
    setup,
    verified,
    { ...own, permissions: [...own.permissions, ...allow] },
    denials,
  );
  const requests = [own, ...others];
  let approved = call.options.yes ? requests : (verified.approval?.asks ?? []);
  const open = [without(own, allow), ...others.map((each) => without(each, relevantTo(each, allow)))];
  const isFree = (each: PermissionRequest) => !call.options.onlyApproved && !needsApproval(each, setup.workspace);
  const pending = open.filter((each) => !isFree(each) && !isCovered(each, approved));
  if (pending.length > 0) approved = await obtainApproval(call, stage, others, pending);
  const typed = typedPermissions(call);
  const permissions = [...own.permissions, ...allow, ...relevantTo(own, typed), ...temporary];
  return authorityOf(call, stage, own, requests, { permissions, denials, approved, allow: [...allow, ...typed] });
}

/** A nested call asks nobody. The outermost skill's approval must already cover it. */
async function authorizeNested(call: Call, stage: Verified, { grant, approved, allow }: Authority): Promise<Authority> {
  const { setup, verified, target } = stage;
  checkNotDenied(grant, { kind: "skill", target: target.name }, `call the skill \`${target.name}\``);
  const denials = [...grant.denials, ...(verified.approval?.deny ?? [])];
  const own = permissionRequestOf(setup, verified, [target.action], denials);
  const added = relevantTo(own, allow);
  const open = without(own, added);
  if (needsApproval(open, setup.workspace) && !isCovered(open, approved)) {
    throw new SkillcellError(
      "approval_required",
      `The approval of this run does not cover \`${target.name}\` as it is now.`,
      { hint: "Approve the outermost skill again.", details: { permissions: open.permissions.map(formatPermission) } },
    );
  }
  const requests = await reachOf(setup, verified, own, denials);
  const permissions = [...own.permissions, ...added];
  return authorityOf(call, stage, own, requests, { permissions, denials, approved, allow });
}

/** A test or a replay gets all that the skill declares, within its own folder. Installing packages is real, and needs approval. */
async function authorizeSimulated(call: Call, stage: Verified, { workspace, env }: Simulation): Promise<Authority> {
  const { setup, verified, target } = stage;
  const requested = permissionRequestOf(setup, verified, [target.action], []);
  const installing = { ...requested, permissions: [] };
  const isApproved = call.options.yes || isCovered(installing, verified.approval?.asks ?? []);
  if (requested.dependencies.length > 0 && !isApproved) await obtainApproval(call, stage, [], [installing]);
  const added = (call.options.allow ?? []).flatMap((text) => parsePermission(text));
  const declared = resolvePermissions([...target.action.permissions, ...added], workspace, Object.keys(env));
  const permissions = declared.filter((each) => !isFilePermission(each) || isInside(workspace, each.target ?? ""));
  const own = { ...requested, permissions };
  const denials = resolveDenials(setup.config.policy.deny, workspace);
  return authorityOf(call, stage, own, [own], { permissions, denials, approved: [own], allow: [] });
}

/** The permissions that the user added and that are of a kind which the skill declares. */
function relevantTo(request: PermissionRequest, allow: Permission[]): Permission[] {
  const kinds = request.permissions.flatMap(({ kind }) => (kind === "fs-write" ? [kind, "fs-read"] : [kind]));
  if (kinds.includes("fs-read")) kinds.push("secret-files");
  return allow.filter(({ kind }) => kind !== "skill" && kinds.includes(kind));
}

/** Opens the paths that the user typed. A link in the workspace opens nothing, because its author chose where it leads. */
function typedPermissions({ host: { workspace }, cwd, options: { typedPaths = [] } }: Call): Permission[] {
  return typedPaths.flatMap((path): Permission[] => {
    if (path === "" || path.includes("\0")) return [];
    const named = resolvePath(cwd, path);
    const target = realPath(named);
    return (pathOnEntering(workspace, named) ?? target) === target ? [{ kind: "fs-read", target }] : [];
  });
}

function authorityOf(
  { host, cwd, mode: { simulation } }: Call,
  { setup, target, verified }: Verified,
  own: PermissionRequest,
  requests: PermissionRequest[],
  parts: Pick<Authority, "approved" | "allow"> & Pick<Grant, "permissions" | "denials">,
): Authority {
  const { policy } = setup.config;
  const grant: Grant = {
    workspace: simulation?.workspace ?? host.workspace,
    cwd,
    permissions: withoutDenied(distinctPermissions(parts.permissions), parts.denials),
    denials: parts.denials,
    originLists: policy.originLists,
    sealed: [host.home, ...SEALED],
    readOnly: setup.readOnly,
  };
  const limits = lowerLimits(
    { ...defaultLimitsOf(target.action.body), ...target.action.limits, ...simulation?.limits },
    policy.ceilings,
  );
  const packages = verified.skill.installation?.dependencies;
  return {
    grant,
    limits,
    key: sha256(JSON.stringify([own.path, own.identity, own.sidecar, target.name, grant, limits, packages])),
    variables: targetsOf(grant, "env"),
    secrets: Object.fromEntries(targetsOf(grant, "secret").map((name) => [name, placeholderOf(name)])),
    reach: requests.map(({ identity }) => identity),
    approved: parts.approved,
    isApproved: isCovered(own, parts.approved),
    writesDirectly: own.writesDirectly === true,
    allow: parts.allow,
  };
}
