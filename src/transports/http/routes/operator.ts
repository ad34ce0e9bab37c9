import { callersWithUse } from "../../../callers/quota.js";
import { VERSION } from "../../../disk/installation.js";
import { json } from "../answers.js";
import { checkOperator, type Exchange } from "../context.js";

export function whoamiRoute({ env: { account, caller, site } }: Exchange): Response {
  return json({ operator: !account, caller, version: VERSION, workspace: account ? undefined : site.host.workspace });
}

export function callersRoute({ env: visit }: Exchange): Response {
  checkOperator(visit, "list the callers");
  return json({ callers: callersWithUse(visit.site.host.database) });
}

export async function schedulesRoute({ env: visit }: Exchange): Promise<Response> {
  checkOperator(visit, "list the schedules");
  const { listSchedules } = await import("../../../schedule/schedules.js");
  return json({ schedules: listSchedules(visit.site.host) });
}
