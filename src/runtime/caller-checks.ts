import { callerNamed, mayUse } from "../callers/callers.js";
import { charge, checkRate, settle } from "../callers/quota.js";
import { type Failure, messageOf, SkillcellError } from "../contract/errors.js";
import { isPathReference } from "../contract/reference.js";
import type { Call } from "./call.js";

const NAMES_ONLY = ["http", "mcp", "nats"];

/** Whether the call came from a client, which can give neither a path nor a flag. */
export const isServed = ({ options }: Call): boolean => NAMES_ONLY.includes(options.door ?? "");

/** Whether it came over the network. An MCP client on standard input is the user's own agent. */
export const isRemote = (call: Call): boolean => isServed(call) && !call.options.isOnStdio;

/** The catalog's hints speak of paths, and name skills and actions that a caller may not be allowed to know of. */
export function forClient(call: Call, failure: Failure): Failure {
  if (call.account && !call.parent && failure.details.unserved) return { ...failure, hint: "" };
  const isUnknown = !call.parent && !call.skill && ["not_found", "usage"].includes(failure.code);
  if (!isUnknown || !isServed(call) || (!call.account && !/\bpath\b/.test(failure.hint))) return failure;
  const listing = call.options.door === "mcp" ? "The tool `search` finds" : "`GET /skills` lists";
  return { ...failure, hint: `${listing} the skills here. Call one as \`name\`, or \`name:action\`.` };
}

const isInUndo = ({ step, parent }: Call): boolean =>
  step?.isUndo === true || (parent !== undefined && isInUndo(parent));

/** What a caller's steps did is undone even when that caller may start nothing more. */
const isUndoing = (call: Call): boolean => isInUndo(call) || (call.isResumed && call.durable?.isCancelled === true);

function checkMayUse(call: Call, name: string): void {
  const { account, depth } = call;
  if (depth > 0 || mayUse(account, name) || isUndoing(call)) return;
  throw new SkillcellError("permission_denied", `\`${account?.name}\` may not use \`${name.slice(0, 300)}\`.`, {
    hint: "The operator can allow it with `skillcell caller update`.",
  });
}

/** Before a name is looked up, so that a caller learns nothing of the skills that it may not use. */
export function checkCaller(call: Call): void {
  const { options, reference, parent, host } = call;
  if (!parent && isServed(call) && isPathReference(reference))
    throw new SkillcellError("not_found", "A path names no skill here.", { hint: "Call a skill by its name." });
  if (!options.caller) return;
  call.account = (parent ? undefined : options.account) ?? callerNamed(host.database, options.caller);
  if (!call.account) return;
  if (call.account.revokedAt && !isUndoing(call))
    throw new SkillcellError("unauthenticated", `\`${options.caller}\` has been revoked.`);
  checkMayUse(call, reference.normalize("NFC").replace(/(?<=.)@.*/s, ""));
  if (call.depth === 0 && !options.isCounted && !call.isResumed) checkRate(host.database, call.account);
}

/** Quotas count the calls at every depth. A prompt's own commands and handler are a part of its call, and so is a resume. */
export function chargeCaller(call: Call): void {
  const { account, host, dryRun, skill, authority } = call;
  if (!account || call.isPart) return;
  checkMayUse(call, call.run.skill);
  if (call.isResumed || (account.dailyCalls === undefined && account.dailyCost === undefined)) return;
  if (!call.parent && call.options.isCounted) return;
  // What a worker's skill calls is paid for with it, afterwards.
  const reaches = call.resolution?.target?.action.reaches ?? [];
  const kinds = [...reaches, ...(authority?.grant.permissions ?? []).map(({ kind }) => kind)];
  const isOpen = !dryRun && (kinds.includes("llm") || reaches.includes("skill"));
  const payer = isInUndo(call) ? { ...account, dailyCalls: undefined, dailyCost: undefined } : account;
  call.charge = charge(host.database, payer, dryRun ? 0 : (skill?.contract.cost ?? 0), isOpen);
}

/** A call's result stands even where this cannot be written. */
export function settleCaller({ charge: taken, host, recording, slot, run, parent, costBelow }: Call): void {
  if (parent && !taken && parent.outermost.options.door === "nats") parent.costBelow += recording.cost + costBelow;
  try {
    if (taken) settle(host.database, taken, recording.cost, slot !== undefined || run.cached === true);
  } catch (error) {
    host.history.onError(`A call's cost was not counted. ${messageOf(error)}`);
  }
}
