import { isRestricted, isSameSkill } from "../callers/restricted-view.js";
import { SkillcellError } from "../contract/errors.js";
import { sha256 } from "../disk/files.js";
import { permissionsInWords } from "../policy/plain-words.js";
import type { Call } from "./call.js";
import { chargeCaller, isServed } from "./caller-checks.js";
import type { Accepted, Authorized } from "./stages.js";

/** Gets a person's confirmation where the call needs one, and charges the caller's quota. Only the work is left after this. */
export async function acceptCall(call: Call, authorized: Authorized): Promise<Accepted> {
  const { parent, options, step } = call;
  // A worker asks for the confirmations of its own skills.
  const isConfirmedHere = authorized.target.action.confirm && authorized.verified.skill.scope !== "worker";
  if ((isConfirmedHere || step?.needsConfirmation) && !call.isResumed) {
    parent?.nested.preventCaching();
    if (!call.mode.simulation) await obtainConfirmation(call, authorized);
  }
  const charge = step?.begun ? undefined : chargeCaller(call, authorized);
  const accepted = call.advance({ charge, ...authorized });
  if (!parent && options.writeAhead) call.recording.writeAhead();
  if (!parent) options.onAccepted?.(accepted);
  return accepted;
}

/** No approval replaces a confirmation, which holds for one skill's code with one input. */
async function obtainConfirmation(call: Call, { target, verified, authority, input }: Authorized): Promise<void> {
  const { outermost, options, tree, stepScope } = call;
  const { identity } = verified;
  // The question shows the input, which a restricted caller's client must not see for a nested call. The operator confirms that.
  const isWithheld =
    isServed(call) && isRestricted(outermost.reached.account) && !isSameSkill(target.name, outermost.run.skill);
  const confirm = isWithheld ? undefined : options.confirm;
  const sidecar = verified.skill.sidecar?.hash;
  const key = sha256(JSON.stringify([target.name, identity, input, ...(sidecar ? [sidecar] : [])]));
  const countIn = (keys: string[] = []) => keys.filter((each) => each === key).length;
  const abilities = permissionsInWords(authority.grant.permissions, authority.grant.workspace);
  const ask = async () => confirm?.({ skill: target.name, input: structuredClone(input), abilities });
  const awaited = { key, skill: target.name, input, abilities, identity };
  if (stepScope) {
    if (await call.cancellation.race(stepScope.confirm(awaited, confirm && ask))) return options.onConfirmed?.(key);
  } else if (countIn(tree.confirmed) < countIn(options.confirmed) || (await call.cancellation.race(ask())) === true) {
    tree.confirmed.push(key);
    return options.onConfirmed?.(key);
  } else if (!confirm) tree.waitFor(awaited);
  const message = confirm
    ? `The call of \`${target.name}\` was not confirmed.`
    : `\`${target.name}\` needs a person to confirm each call.`;
  throw new SkillcellError("confirmation_required", message, {
    hint: confirm ? "" : "Run it at a terminal. `--yes` does not confirm.",
  });
}
