import { isRestricted, isSameSkill } from "../callers/own-level.js";
import { findWorkspace } from "../catalog/workspace.js";
import { installPathOf } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { formatPermission } from "../contract/permission.js";
import { shellWord } from "../contract/shell-word.js";
import { sha256 } from "../disk/files.js";
import { approvalKeyOf } from "../manifest/skill-files.js";
import type { PermissionRequest } from "../policy/permission-requests.js";
import { permissionsInWords, requestsInWords } from "../policy/plain-words.js";
import { draftApproval } from "../resolution/draft-approval.js";
import type { Authority } from "./authorize.js";
import type { Call } from "./call.js";
import { isServed } from "./caller-checks.js";
import type { Target, Verified } from "../resolution/resolver.js";

/** Asks the user once for all that the skill can do, and stores a yes. Gives what this run may then rely on. */
export async function obtainApproval(
  call: Call,
  verified: Verified,
  reached: PermissionRequest[],
  pending: PermissionRequest[],
): Promise<PermissionRequest[]> {
  const { host, setup, options, reference } = call;
  const { contract, installation } = verified.skill;
  const path = installPathOf(verified.skill);
  const isChanged = verified.approval !== undefined;
  const draft = await draftApproval(host, setup, verified, { dev: verified.approval?.asks[0]?.identity === null });
  // `--allow skill:…` reaches further for one run. That is shown and approved for this run, and is not stored.
  const shown = [...draft.asks, ...reached.filter((ask) => !draft.asks.some((each) => each.path === ask.path))];
  const abilities = requestsInWords(shown, host.workspace);
  if (
    options.approve &&
    (await call.cancellation.race(options.approve({ skill: contract.name, path, abilities, isChanged })))
  ) {
    host.approvals.set(approvalKeyOf(verified.skill), draft);
    return shown;
  }
  const elsewhere = findWorkspace(process.cwd()) === host.workspace ? "" : ` --workspace ${shellWord(host.workspace)}`;
  const command = `skillcell approve ${shellWord(installation?.reference ?? reference.replace(/:[^:/\\@]+(?=@|$)/, ""))}${elsewhere}`;
  const state = isChanged ? "has changed or asks for more since it was approved" : "needs approval";
  throw new SkillcellError("approval_required", `\`${contract.name}\` ${state}. It could: ${abilities.join("; ")}.`, {
    hint: isServed(call)
      ? `A person can run \`${command}\`.`
      : `Run \`${command}\`, or add \`--yes\` to approve one run.`,
    details: {
      command,
      permissions: pending.flatMap((ask) => ask.permissions.map(formatPermission)),
      dependencies: pending.flatMap((ask) => ask.dependencies),
    },
  });
}

/** No approval stands in for this. */
export async function obtainConfirmation(
  call: Call,
  target: Target,
  { grant }: Authority,
  input: unknown,
): Promise<void> {
  const { outermost, options } = call;
  const { confirmed = [] } = options;
  // The question shows the input, which a restricted caller's client must not see for a nested call. The operator confirms that.
  const isWithheld =
    isServed(call) && isRestricted(outermost.account) && !isSameSkill(target.name, outermost.run.skill);
  const confirm = isWithheld ? undefined : options.confirm;
  const sidecar = call.verified?.skill.sidecar?.hash;
  const key = sha256(JSON.stringify([target.name, call.verified?.identity, input, ...(sidecar ? [sidecar] : [])]));
  const times = (keys: string[]) => keys.filter((each) => each === key).length;
  const abilities = permissionsInWords(grant.permissions, grant.workspace);
  const asking = async () => confirm?.({ skill: target.name, input: structuredClone(input), abilities });
  const awaited = { key, skill: target.name, input, abilities, identity: call.verified?.identity };
  if (call.checkpointed) {
    if (await call.cancellation.race(call.checkpointed.confirm(awaited, confirm && asking)))
      return options.onConfirmed?.(key);
  } else if (times(outermost.confirmed) < times(confirmed) || (await call.cancellation.race(asking())) === true) {
    outermost.confirmed.push(key);
    return options.onConfirmed?.(key);
  } else if (!confirm) outermost.awaited ??= awaited;
  const message = confirm
    ? `The call of \`${target.name}\` was not confirmed.`
    : `\`${target.name}\` needs a person to confirm each call.`;
  throw new SkillcellError("confirmation_required", message, {
    hint: confirm ? "" : "Run it at a terminal. `--yes` does not confirm.",
  });
}
