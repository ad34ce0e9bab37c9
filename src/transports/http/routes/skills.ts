import { mayUse } from "../../../callers/callers.js";
import { toolOf } from "../../../catalog/tool.js";
import type { Action } from "../../../contract/contract.js";
import { SkillcellError } from "../../../contract/errors.js";
import { isPathReference, looseName, parseReference } from "../../../contract/reference.js";
import { approvalStatusOf, describeContract, describeScripts } from "../../../inspect/describe.js";
import { currentOffer, type OfferedTool } from "../../../inspect/tool-offer.js";
import { targetOf } from "../../../resolution/resolver.js";
import type { VerifiedSkill } from "../../../resolution/verify.js";
import { instructionsOf } from "../../../runners/instructions.js";
import { stagesOf } from "../../../workflow/stages.js";
import { json } from "../answers.js";
import type { RequestContext, RouteContext } from "../context.js";

export async function toolsOf({ server, account }: RequestContext): Promise<OfferedTool[]> {
  return (await currentOffer(server.host)).tools.filter(({ skill }) => mayUse(account, skill));
}

function shownToAll(verified: VerifiedSkill, action: Action | undefined): object {
  const { contract } = verified.skill;
  const tool = action && toolOf(contract, action);
  return {
    digest: verified.snapshot.digest,
    instructions: contract.instructionsFile && instructionsOf(verified),
    scripts: verified.scripts.length > 0 ? verified.scripts : undefined,
    tool: tool && { name: tool.name, wrapper: tool.input.wrapper },
  };
}

/** The message depends only on the caller's own limits, so it does not reveal whether the skill exists. */
function notShown({ account }: RequestContext, typed: string): SkillcellError {
  const name = `\`${typed.slice(0, 300)}\``;
  if (!account)
    return new SkillcellError("not_found", `There is no skill named ${name}.`, { hint: "`GET /skills` lists them." });
  return mayUse(account, typed)
    ? new SkillcellError("not_found", `There is no skill named ${name}, or the operator has not approved it.`, {
        hint: "`GET /skills` lists those that can be called.",
      })
    : new SkillcellError("not_found", `\`${account.name}\` may not use ${name}.`, {
        hint: "The operator can allow it with `skillcell caller update`.",
      });
}

export async function skillRoute({ env: context, req }: RouteContext): Promise<Response> {
  const { server, account } = context;
  const typed = req.param("name") ?? "";
  const reference = isPathReference(typed) ? undefined : parseReference(typed);
  const name = reference && "name" in reference ? looseName(reference.name) : undefined;
  const isShown = !account || (await toolsOf(context)).some(({ source }) => looseName(source.contract.name) === name);
  const unknown = notShown(context, typed);
  if (name === undefined || !isShown) throw unknown;
  if (account && reference?.action !== undefined) {
    const wanted = looseName(`${name}:${reference.action}`);
    if (!(await toolsOf(context)).some(({ skill }) => looseName(skill) === wanted)) throw unknown;
  }
  const setup = await server.host.setup();
  const resolution = await setup.resolver.resolve(typed);
  const { skill, actionName } = resolution;
  const action = actionName === undefined ? skill.contract.main : targetOf(resolution).action;
  const { path, ...contract } = describeContract(skill, action, setup);
  const verified = await setup.resolver.verify(resolution);
  const shown = { ...shownToAll(verified, action), ...describeScripts(verified, actionName, setup) };
  if (!account)
    return json({
      ...contract,
      ...shown,
      path,
      source: skill.installation?.source,
      signers: verified.signers,
      stages: action?.body.kind === "workflow" ? stagesOf(action.body.workflow) : undefined,
      approval: await approvalStatusOf(setup, verified, action && actionName !== undefined ? [action] : undefined),
      callApproval: action && (await approvalStatusOf(setup, verified, [action])).state,
      warnings: skill.warnings,
    });
  const mayCall = (each?: string) => mayUse(account, each === undefined ? contract.name : `${contract.name}:${each}`);
  const actions = Object.entries(contract.actions).flatMap(([each, own]) =>
    mayCall(each) ? [[each, { ...own, environment: undefined }]] : [],
  );
  return json({ ...contract, environment: undefined, actions: Object.fromEntries(actions), ...shown });
}
