import { isAbsolute, posix } from "node:path";
import { entryPoints } from "../contract/contract.js";
import { isFilePermission, type Permission } from "../contract/permission.js";
import { Fingerprints } from "../disk/fingerprints.js";
import { isCode, SCRIPT_PERMISSIONS } from "../manifest/script-skill.js";
import { permissionsOf } from "../packages/publishing/changes.js";
import type { Approval } from "../policy/approvals.js";
import { covers, resolvePermissions } from "../policy/coverage.js";
import { isCovered, needsApproval, type PermissionRequest } from "../policy/permission-requests.js";
import { requestsInWords } from "../policy/plain-words.js";
import { draftApproval } from "../resolution/draft-approval.js";
import { currentApproval } from "../resolution/reach.js";
import type { Candidate } from "./candidates.js";
import type { Installer } from "./installer.js";

const MAX_EARLIER_REQUESTS = 64;

/** What installing one skill would approve. */
export interface ApprovalDraft {
  abilities: string[];
  /** Absent where the skill needs no approval. */
  approval?: Approval;
  /** Whether the skill requests anything that the user has not approved for the version that it replaces. */
  isNew: boolean;
}

export function runsNothing({ contract, files }: Candidate): boolean {
  const isText = entryPoints(contract).every(
    ({ body, permissions }) => body.kind === "instructions" && permissions.length === 0,
  );
  return isText && ![...files].some(([name, { bytes }]) => isCode(name, () => bytes));
}

/**
 * Rewrites a permission request to keep its relative paths unresolved, so that the approval applies in any workspace.
 */
async function forAnyWorkspace({ host }: Installer, request: PermissionRequest): Promise<PermissionRequest> {
  const { contract } = await (await host.setup()).catalog.locate(request.path);
  const defaultGrant = request.scripts ? SCRIPT_PERMISSIONS : [];
  const paths = [...(contract ? permissionsOf(contract) : []), ...defaultGrant]
    .filter(isFilePermission)
    .flatMap((declared): Permission[] => {
      const [resolved] = resolvePermissions([declared], host.workspace) as [Permission];
      const { kind, target = "." } = declared;
      if (!request.permissions.some((each) => covers(each, resolved))) return [];
      if (isAbsolute(target) || /^~(?:[\\/]|$)/.test(target)) return [resolved];
      const path = posix.normalize(target);
      return [{ kind, target: path === "." ? "./" : path.startsWith("..") ? path : `./${path}` }];
    });
  return { ...request, permissions: [...request.permissions.filter((each) => !isFilePermission(each)), ...paths] };
}

/**
 * Drafts the approval for a candidate. Call this after `host.showCopies` has made the candidate visible at its install
 * path, because permissions resolve against that path.
 *
 * `replaced` maps an install path to the digest whose approval carries over.
 */
export async function draftFor(
  installer: Installer,
  candidate: Candidate,
  replaced: Map<string, string>,
): Promise<ApprovalDraft> {
  if (runsNothing(candidate)) return { abilities: [], isNew: false };
  const { name } = candidate;
  const { host, options } = installer;
  const [installPath, isEverywhere, setup] = [
    installer.installPath(name),
    options.scope !== "workspace",
    await host.setup(),
  ];
  const verified = await setup.resolver.resolveAndVerify(installPath);
  const earlier: Approval | undefined = isEverywhere
    ? host.approvals.everywhere(installPath, new Fingerprints())
    : verified.approval;
  const carry = (request: PermissionRequest): PermissionRequest =>
    !request.origin && request.identity === replaced.get(request.path) ? { ...request, identity: null } : request;
  const carried = { ...verified, approval: earlier && { ...earlier, asks: earlier.asks.map(carry) } };
  const draft = await draftApproval(setup, carried, { unsandboxed: currentApproval(carried)?.unsandboxed });
  const abilities = requestsInWords(draft.asks, host.workspace);
  const needed = draft.asks.map((request) => needsApproval(request, host.workspace));
  if (!needed.includes(true)) return { abilities, isNew: false };

  const asks = isEverywhere
    ? await Promise.all(draft.asks.map((request) => forAnyWorkspace(installer, request)))
    : draft.asks;
  const isNew = asks.some((request, at) => needed[at] && !isCovered(request, carried.approval?.asks ?? []));
  // Earlier versions stay approved, because they still run beside a canary and after a rollback. `asks` is the stored
  // key for an approval's permission requests.
  const isRedone = (old: PermissionRequest) =>
    asks.some(({ path, identity }) => old.path === path && old.identity === identity);
  const kept = (earlier?.asks ?? []).filter((old) => !isRedone(old)).slice(0, MAX_EARLIER_REQUESTS);
  return { abilities, isNew, approval: { ...draft, asks: [...asks, ...kept] } };
}
