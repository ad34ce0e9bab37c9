import { type Action, entryPoints, installPathOf } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { Permission } from "../contract/permission.js";
import { locationOf } from "../manifest/skill-files.js";
import { resolvePermissions, withoutDenied } from "../policy/coverage.js";
import { coversSidecar, isSameSkill, type PermissionRequest } from "../policy/permission-requests.js";
import { type Setup, targetOf } from "./resolver.js";
import type { VerifiedSkill } from "./verify.js";

/** What the user added to a skill with `approve --allow`, while the skill is still the one they approved. */
export function storedAllows(verified: VerifiedSkill): Permission[] {
  return currentApproval(verified)?.allow ?? [];
}

export function currentApproval({ approval, skill, identity, origin }: VerifiedSkill): VerifiedSkill["approval"] {
  return approval?.asks[0] && isSameSkill(approval.asks[0], { path: installPathOf(skill), identity, origin })
    ? approval
    : undefined;
}

/** Whether the user let this very code, and this very contract, run with no jail. */
export function isApprovedUnsandboxed(verified: VerifiedSkill): boolean {
  const approval = currentApproval(verified);
  return (
    approval?.unsandboxed === true && coversSidecar(approval.asks[0] as PermissionRequest, verified.skill.sidecar?.hash)
  );
}

/** The user's `approve --writes` overrides the manifest's `writes`. */
export function writesDirectly(verified: VerifiedSkill, action: Action): boolean {
  return (currentApproval(verified)?.writes ?? action.writes) === "direct";
}

/** All that an approval of the skill covers: its entry points, and for a script skill its `exec`. */
export function approvedActions({ skill, scripts, exec }: VerifiedSkill): Action[] {
  return [...entryPoints(skill.contract), ...(scripts.length > 0 ? [exec] : [])];
}

/** A variant of an entry point, such as one for a request to its MCP server, runs the same body and so the same packages. */
function impliedPackages({ implied }: VerifiedSkill, action: Action): string[] {
  return implied.get(action) ?? [...implied].find(([{ body }]) => body === action.body)?.[1] ?? [];
}

/** What some entry points of a skill ask for, with what the user added, less what is denied. */
export function permissionRequestOf(
  setup: Setup,
  verified: VerifiedSkill,
  actions: Action[],
  denials: Permission[],
): PermissionRequest {
  // A worker's skill asks nothing of this machine.
  const own = verified.skill.scope === "worker" ? [] : actions.flatMap(({ permissions }) => permissions);
  const declared = [...own, ...storedAllows(verified)];
  const resolved = resolvePermissions(declared, setup.workspace, setup.config.env);
  const { contract, sidecar } = verified.skill;
  const dependencies = actions.flatMap((action) => [
    ...Object.entries(action.dependencies).map((pair) => pair.join("@")),
    ...impliedPackages(verified, action),
  ]);
  return {
    name: contract.name,
    path: installPathOf(verified.skill),
    origin: verified.origin,
    identity: verified.identity,
    sidecar: actions.some((action) => contract.actions.includes(action)) ? sidecar?.hash : undefined,
    permissions: withoutDenied(resolved, [...denials, ...(verified.approval?.deny ?? [])]),
    dependencies: [...new Set(dependencies)],
    scripts: (actions.includes(verified.exec) && verified.scripts.length) || undefined,
    writesDirectly: actions.some((action) => writesDirectly(verified, action)) || undefined,
  };
}

/** A skill's permission request, followed by those of all the skills that it can reach. */
export async function reachOf(
  setup: Setup,
  from: VerifiedSkill,
  own: PermissionRequest,
  denials: Permission[],
): Promise<PermissionRequest[]> {
  const found = [{ request: own, skill: from.skill }];
  const seen = new Set<string>();
  for (const { request, skill } of found) {
    for (const { kind, target = "" } of request.permissions) {
      if (kind !== "skill") continue;
      try {
        const resolution = await setup.resolver.resolve(target, skill);
        const key = JSON.stringify([locationOf(resolution.skill), resolution.actionName]);
        if (seen.has(key)) continue;
        seen.add(key);
        const verified = await setup.resolver.verify(resolution);
        const actions =
          resolution.actionName === undefined ? entryPoints(verified.skill.contract) : [targetOf(resolution).action];
        found.push({ request: permissionRequestOf(setup, verified, actions, denials), skill: verified.skill });
      } catch (error) {
        // A skill that cannot be found or verified is covered by nothing. A call to it fails, and says why.
        if (!(error instanceof SkillcellError)) throw error;
      }
    }
  }
  return found.map(({ request }) => request);
}
