import { callersWithUse } from "../../../callers/quota.js";
import { VERSION } from "../../../disk/installation.js";
import { json } from "../answers.js";
import { checkOperator, type RouteContext } from "../context.js";

export function whoamiRoute({ env: { account, caller, server } }: RouteContext): Response {
  return json({ operator: !account, caller, version: VERSION, workspace: account ? undefined : server.host.workspace });
}

export function callersRoute({ env: context }: RouteContext): Response {
  checkOperator(context, "list the callers");
  return json({ callers: callersWithUse(context.server.host.history.settled()) });
}

export async function schedulesRoute({ env: context }: RouteContext): Promise<Response> {
  checkOperator(context, "list the schedules");
  const { listSchedules } = await import("../../../schedule/schedules.js");
  return json({ schedules: listSchedules(context.server.host) });
}
