import { SkillcellError } from "../../../contract/errors.js";
import { isPathReference } from "../../../contract/reference.js";
import { json } from "../answers.js";
import { checkOperator, type RouteContext } from "../context.js";
import { queryOf } from "../query.js";

/* `skillcell review` and `skillcell guard status` over HTTP. Both load on first use, since the review has a Python parser. */

export async function reviewRoute({ env: context, req }: RouteContext): Promise<Response> {
  checkOperator(context, "read a skill's review");
  queryOf(context, []);
  const typed = req.param("name") ?? "";
  if (isPathReference(typed)) throw new SkillcellError("not_found", "A path names no skill here.");
  const { skill } = await (await context.server.host.setup()).resolver.resolve(typed);
  if (skill.scope === "worker")
    throw new SkillcellError("not_found", "This skill's files are on a worker.", {
      hint: "Run `skillcell review` on the worker's machine.",
    });
  const { reviewInPlace } = await import("../../../install/review-source.js");
  const { name, scripts, detections } = await reviewInPlace(skill.contract.name, skill.path);
  return json({ name, scripts, findings: detections.map(({ finding }) => finding) });
}

export async function guardRoute({ env: context }: RouteContext): Promise<Response> {
  checkOperator(context, "read the guard's status");
  queryOf(context, []);
  const { home, workspace } = context.server.host;
  const { guardStatus } = await import("../../../guard/status.js");
  return json({ agents: await guardStatus(home, workspace) });
}
