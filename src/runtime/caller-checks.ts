import { type Caller, callerNamed, mayUse } from "../callers/callers.js";
import { type Charge, charge, checkRate, settle } from "../callers/quota.js";
import { type Failure, messageOf, SkillcellError } from "../contract/errors.js";
import { isPathReference } from "../contract/reference.js";
import type { Call } from "./call.js";
import type { Authorized } from "./stages.js";

const SERVING_TRANSPORTS = ["http", "mcp", "nats"];

/** Whether the call came from a client, which can give neither a path nor a flag. */
export const isServed = ({ options }: Call): boolean => SERVING_TRANSPORTS.includes(options.door ?? "");

/** Whether the call came over the network. An MCP client on standard input is the user's own agent. */
export const isFromNetwork = (call: Call): boolean => isServed(call) && !call.options.isOnStdio;

/** Replaces a hint that mentions paths, or skills and actions that a caller may not be allowed to know of. */
export function forClient(call: Call, failure: Failure): Failure {
  const { account, resolution } = call.reached;
  if (account && !call.parent && failure.details.unserved) return { ...failure, hint: "" };
  const isUnknown = !call.parent && !resolution && ["not_found", "usage"].includes(failure.code);
  if (!isUnknown || !isServed(call) || (!account && !/\bpath\b/.test(failure.hint))) return failure;
  const listing = call.options.door === "mcp" ? "The tool `search` finds" : "`GET /skills` lists";
  return { ...failure, hint: `${listing} the skills here. Call one as \`name\`, or \`name:action\`.` };
}

const isInUndo = ({ step, parent }: Call): boolean =>
  step?.isUndo === true || (parent !== undefined && isInUndo(parent));

/** A workflow undoes a caller's steps even when that caller may start nothing more. */
const isUndoing = (call: Call): boolean =>
  isInUndo(call) || (call.isResumed && call.tree.durable?.isCancelled === true);

function checkMayUse(call: Call, account: Caller, name: string): void {
  if (call.depth > 0 || mayUse(account, name) || isUndoing(call)) return;
  throw new SkillcellError("permission_denied", `\`${account.name}\` may not use \`${name.slice(0, 300)}\`.`, {
    hint: "The operator can allow it with `skillcell caller update`.",
  });
}

/**
 * Finds the caller's account, and checks its skills and its rate. This comes before the name is looked up, so that a caller
 * learns nothing of the skills that it may not use.
 */
export function identifyCaller(call: Call): Caller | undefined {
  const { options, reference, parent, host } = call;
  // A relay's skill is named on its command line, and never by its client.
  if (!parent && isServed(call) && !options.relayed && isPathReference(reference))
    throw new SkillcellError("not_found", "A path names no skill here.", { hint: "Call a skill by its name." });
  if (!options.caller) return undefined;
  const account = (parent ? undefined : options.account) ?? callerNamed(host.database, options.caller);
  if (!account) return undefined;
  call.advance({ account });
  if (account.revokedAt && !isUndoing(call))
    throw new SkillcellError("unauthenticated", `\`${options.caller}\` has been revoked.`);
  checkMayUse(call, account, reference.normalize("NFC").replace(/(?<=.)@.*/s, ""));
  if (call.depth === 0 && !options.isCounted && !call.isResumed) checkRate(host.database, account);
  return account;
}

/** Quotas count calls at every depth. A prompt's own commands and handler are a part of its call, and so is a resume. */
export function chargeCaller(call: Call, { account, target, verified, authority }: Authorized): Charge | undefined {
  if (!account || call.isPart) return undefined;
  checkMayUse(call, account, target.name);
  if (call.isResumed) return undefined;
  if (!call.parent && call.options.isCounted) return undefined;
  const { isDryRun } = call.mode;
  // The cost of a model, or of what a worker's skill calls, is known only afterwards.
  const reaches = target.action.reaches ?? [];
  const kinds = [...reaches, ...authority.grant.permissions.map(({ kind }) => kind)];
  const isCostOpen = !isDryRun && (kinds.includes("llm") || reaches.includes("skill"));
  const payer = isInUndo(call) ? { ...account, dailyCalls: undefined, dailyCost: undefined } : account;
  return charge(call.host, payer, isDryRun ? 0 : (verified.skill.contract.cost ?? 0), isCostOpen);
}

/** Corrects the charge to what the call really cost. The call's result stands even if this cannot be written. */
export function settleCaller({ reached, host, recording, hasStarted, run, parent, nested, options }: Call): void {
  if (!reached.charge && options.door === "nats") parent?.nested.addCost(recording.cost + nested.cost);
  try {
    if (reached.charge) settle(host, reached.charge, recording.cost, hasStarted || run.cached === true);
  } catch (error) {
    host.history.onError(`A call's cost was not counted. ${messageOf(error)}`);
  }
}
