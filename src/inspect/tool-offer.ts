import { winningSkills } from "../catalog/listing.js";
import type { Scan } from "../catalog/scan.js";
import { hintsOf, type ToolSpec, toolOf } from "../catalog/tool.js";
import { CacheKind } from "../contract/caches.js";
import { type Action, entryPoints, isMcp, type Skill } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { Permission } from "../contract/permission.js";
import { Fingerprints } from "../disk/fingerprints.js";
import { hasOwnManifest } from "../manifest/script-skill.js";
import { approvalKeyOf } from "../manifest/skill-files.js";
import { resolvePermissions } from "../policy/coverage.js";
import { needsApproval } from "../policy/permission-requests.js";
import type { Setup } from "../resolution/resolver.js";
import { checkTrusted } from "../resolution/verify.js";
import type { Host } from "../runtime/index.js";
import { permissionRequestsOf } from "./describe.js";

export interface OfferedTool extends ToolSpec {
  source: Skill;
  action: Action;
  hints: ReturnType<typeof hintsOf>;
}

/** What agents may call here now. */
export interface ToolCatalog {
  tools: OfferedTool[];
  /** The `exec` of each approved script skill. A transport offers these only to those who may run any command. */
  exec: OfferedTool[];
  /** The entry points that need approval or trust first. */
  withheld: ToolSpec[];
  /** Every entry point by tool name, including the withheld ones. */
  named: Map<string, ToolSpec>;
}

/** Whether the manifest alone shows that an action needs no approval. This avoids hashing thousands of folders. */
function isPlainlyFree({ workspace }: Host, { config }: Setup, action: Action): boolean {
  const permissions = resolvePermissions(action.permissions, workspace, config.env);
  const dependencies = Object.keys(action.dependencies);
  return (
    !config.policy.requireSignature &&
    action.body.kind !== "process" &&
    !isMcp(action.body) &&
    !permissions.some(({ kind }) => kind === "skill") &&
    !needsApproval({ name: "", path: "", identity: null, permissions, dependencies }, workspace)
  );
}

async function makeOffer(host: Host, setup: Setup, scan: Scan, fingerprints: Fingerprints): Promise<ToolCatalog> {
  const offer: ToolCatalog = { tools: [], exec: [], withheld: [], named: new Map() };
  for (const skill of winningSkills(setup.catalog, scan)) {
    const resolution = { skill, fingerprints };
    async function reachable(action: Action): Promise<Permission[] | undefined> {
      if (action.reaches) return action.reaches.map((kind) => ({ kind }));
      if (action.body.kind !== "exec" && isPlainlyFree(host, setup, action)) return action.permissions;
      try {
        const verified = await setup.resolver.verify(resolution);
        checkTrusted(setup, verified);
        const { asks, needing, isApproved } = await permissionRequestsOf(setup, verified, [action]);
        return isApproved || needing.length === 0 ? asks.flatMap(({ permissions }) => permissions) : undefined;
      } catch (error) {
        if (error instanceof SkillcellError) return undefined;
        throw error;
      }
    }
    for (const action of entryPoints(skill.contract)) {
      // The entry point of a whole server only lists the tools that follow.
      if (isMcp(action.body) && action.body.hasAllTools && action === skill.contract.main) continue;
      const tool = toolOf(skill.contract, action);
      const permissions = await reachable(action);
      // Only a worker's skill has `exec` among its entry points.
      const isExec = action.body.kind === "exec";
      if (!isExec) offer.named.set(tool.name, tool);
      if (permissions)
        offer[isExec ? "exec" : "tools"].push({ ...tool, source: skill, action, hints: hintsOf(permissions) });
      else offer.withheld.push(tool);
    }
    try {
      // A script skill's `exec` always needs an approval, so a skill without one is not hashed.
      const mayBeApproved =
        !hasOwnManifest(skill) && host.approvals.get(approvalKeyOf(skill), fingerprints, !!skill.installation);
      const { exec, scripts = [] } = mayBeApproved ? await setup.resolver.verify(resolution) : {};
      const permissions = exec && scripts.length > 0 && (await reachable(exec));
      if (permissions)
        offer.exec.push({ ...toolOf(skill.contract, exec), source: skill, action: exec, hints: hintsOf(permissions) });
    } catch (error) {
      if (!(error instanceof SkillcellError)) throw error;
    }
  }
  return offer;
}

const OFFERS = new CacheKind<Scan, { offer: Promise<ToolCatalog>; fingerprints: Fingerprints }>();

/**
 * The tools that agents may call now, cached until a skill, approval or setting changes. Each call is still authorized.
 */
export async function currentOffer(host: Host): Promise<ToolCatalog> {
  const setup = await host.setup();
  const scan = await setup.catalog.scan();
  const offers = setup.caches.of(OFFERS);
  const known = offers.get(scan);
  if (known?.fingerprints.unchanged()) return known.offer;
  const fingerprints = new Fingerprints();
  const offer = makeOffer(host, setup, scan, fingerprints);
  offers.set(scan, { offer, fingerprints });
  return offer;
}
