import { listSkills, summarize } from "../../catalog/listing.js";
import { SkillcellError } from "../../contract/errors.js";
import { isPathReference, looseName, parseReference } from "../../contract/reference.js";
import { mayUse } from "../../runtime/callers/callers.js";
import { describeContract, standingOf } from "../../runtime/describe.js";
import { resolve, targetOf, verify } from "../../runtime/resolution.js";
import { currentOffer, type OfferedTool } from "../../runtime/tools/offer.js";
import { json } from "../answers.js";
import type { Exchange, Visit } from "../context.js";

export async function toolsOf({ site, account }: Visit): Promise<OfferedTool[]> {
  return (await currentOffer(site.host)).tools.filter(({ skill }) => mayUse(account, skill));
}

/** The operator sees all that `list` does. A caller sees what it can call, and nothing of this machine. */
export async function listRoute({ env: visit }: Exchange): Promise<Response> {
  const tools = await toolsOf(visit);
  const callable = new Map(tools.map(({ source }) => [source.contract.name, source]));
  if (!visit.account) {
    const listing = await listSkills((await visit.site.host.setup()).catalog);
    return json({
      ...listing,
      skills: listing.skills.map((skill) => ({ ...skill, approved: callable.has(skill.name) })),
    });
  }
  const skills = [...callable.values()].map((skill) => {
    const { path, actions, ...summary } = summarize(skill, skill.contract);
    return {
      ...summary,
      actions: actions.filter((action) => mayUse(visit.account, `${summary.name}:${action}`)),
      approved: true,
    };
  });
  return json({ skills, problems: [] });
}

export async function skillRoute({ env: visit, req }: Exchange): Promise<Response> {
  const { site, account } = visit;
  const typed = req.param("name") ?? "";
  const reference = isPathReference(typed) ? undefined : parseReference(typed);
  const name = reference && "name" in reference ? looseName(reference.name) : undefined;
  const isShown = !account || (await toolsOf(visit)).some(({ source }) => looseName(source.contract.name) === name);
  const unknown = new SkillcellError("not_found", `There is no skill named \`${typed.slice(0, 300)}\`.`, {
    hint: "`GET /skills` lists them.",
  });
  if (name === undefined || !isShown) throw unknown;
  if (account && reference?.action !== undefined) {
    const wanted = looseName(`${name}:${reference.action}`);
    if (!(await toolsOf(visit)).some(({ skill }) => looseName(skill) === wanted)) throw unknown;
  }
  const setup = await site.host.setup();
  const resolution = await resolve(site.host, setup, typed);
  const { skill, actionName } = resolution;
  const action = actionName === undefined ? skill.contract.main : targetOf(resolution).action;
  const { path, ...contract } = describeContract(skill, action, setup);
  const verified = await verify(site.host, resolution);
  const { digest } = verified.snapshot;
  if (!account)
    return json({
      ...contract,
      path,
      digest,
      approval: await standingOf(site.host, setup, verified),
      warnings: skill.warnings,
    });
  const mayCall = (each?: string) => mayUse(account, each === undefined ? contract.name : `${contract.name}:${each}`);
  const actions = Object.entries(contract.actions).flatMap(([each, own]) =>
    mayCall(each) ? [[each, { ...own, environment: undefined }]] : [],
  );
  return json({ ...contract, environment: undefined, actions: Object.fromEntries(actions), digest });
}
