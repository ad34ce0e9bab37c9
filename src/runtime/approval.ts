import { findWorkspace } from "../catalog/workspace.js";
import { installPathOf } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { formatPermission } from "../contract/permission.js";
import { shellWord } from "../contract/shell-word.js";
import { approvalKeyOf } from "../manifest/skill-files.js";
import type { PermissionRequest } from "../policy/permission-requests.js";
import { requestsInWords } from "../policy/plain-words.js";
import { draftApproval } from "../resolution/draft-approval.js";
import type { Call } from "./call.js";
import { isFromNetwork, isServed } from "./caller-checks.js";
import type { Verified } from "./stages.js";

/**
 * Asks the user once for all that the skill can do, and stores the approval. Returns the requests that this run may rely on.
 * `called` has the requests of the skills that it calls, and `pending` those that no approval covers yet.
 */
export async function obtainApproval(
  call: Call,
  { setup, verified }: Verified,
  called: PermissionRequest[],
  pending: PermissionRequest[],
): Promise<PermissionRequest[]> {
  const { host, options, reference } = call;
  const { contract, installation } = verified.skill;
  const path = installPathOf(verified.skill);
  const isChanged = verified.approval !== undefined;
  const draft = await draftApproval(setup, verified, { dev: verified.approval?.asks[0]?.identity === null });
  // `--allow skill:…` reaches further for one run. That is shown and approved for this run, and is not stored.
  const shown = [...draft.asks, ...called.filter((ask) => !draft.asks.some((each) => each.path === ask.path))];
  const abilities = requestsInWords(shown, host.workspace);
  if (
    options.approve &&
    (await call.cancellation.race(options.approve({ skill: contract.name, path, abilities, isChanged })))
  ) {
    host.approvals.set(approvalKeyOf(verified.skill), draft);
    return shown;
  }
  // The operator reads a server's answer far from the server's own folder. A caller is not told of this machine's paths.
  const isReadElsewhere = isFromNetwork(call)
    ? !call.outermost.reached.account
    : findWorkspace(process.cwd()) !== host.workspace;
  const elsewhere = isReadElsewhere ? ` --workspace ${shellWord(host.workspace)}` : "";
  const command = `skillcell approve ${shellWord(installation?.reference ?? reference.replace(/:[^:/\\@]+(?=@|$)/, ""))}${elsewhere}`;
  const state = isChanged ? "has changed or asks for more since it was approved" : "needs approval";
  throw new SkillcellError("approval_required", `\`${contract.name}\` ${state}. It could: ${abilities.join("; ")}.`, {
    hint: isServed(call)
      ? `A person can run \`${command}\`${isFromNetwork(call) && !elsewhere ? " in the server's workspace" : ""}.`
      : `Run \`${command}\`, or add \`--yes\` to approve one run.`,
    details: {
      command,
      permissions: pending.flatMap((ask) => ask.permissions.map(formatPermission)),
      dependencies: pending.flatMap((ask) => ask.dependencies),
    },
  });
}
