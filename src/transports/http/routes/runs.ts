import { SkillcellError } from "../../../contract/errors.js";
import { isRecord } from "../../../contract/json.js";
import { parseBody } from "../../../delivery/body.js";
import { findResult } from "../../../delivery/results.js";
import { findRun, listRuns, noSuchRun, ORDERS, type RunTree } from "../../../history/queries.js";
import { choiceOf, countOf, readFilter } from "../../../history/read-filter.js";
import { GROUPINGS } from "../../../history/stats.js";
import { replay } from "../../../replay/replay.js";
import { cancelRun, checkNamed, checkUnambiguous, confirmRun, getParked } from "../../../runs/decide.js";
import type { Filter } from "../../../storage/history-search.js";
import { findParked, listParked, shownCall } from "../../../storage/parked-table.js";
import { json, jsonText, resultAnswer } from "../answers.js";
import { checkRoom, readBody } from "../body.js";
import { recordForCaller } from "../caller-view.js";
import { disconnectSignal } from "../calls.js";
import { checkOperator, type InjectedHandlers, type RequestContext, type RouteContext } from "../context.js";
import { isOn, queryOf } from "../query.js";
import { currentFiles } from "./files.js";

const FILTERS = ["skill", "caller", "status", "since", "until", "top"] as const;

function filterOf({ account }: RequestContext, query: Partial<Record<(typeof FILTERS)[number], string>>): Filter {
  const asked = readFilter(query);
  return { ...asked, caller: account?.name ?? asked.caller, top: isOn("top", query.top) || account !== undefined };
}

/**
 * Returns a run that the requester may see. A caller sees only its own outermost runs, with private fields removed. Any
 * other run is reported as not found, so that a caller cannot tell that it exists.
 */
export function ownRun({ server: { host }, account }: RequestContext, id: string): RunTree {
  host.calls.find(id)?.recording.writeAhead();
  const run = id === "last" && account ? undefined : findRun(host.history.settled(), id);
  if (run && !account) return run;
  if (run && account && run.caller === account.name && !run.parent) return recordForCaller(run, account);
  throw noSuchRun(id);
}

export function runsRoute({ env: context }: RouteContext): Response {
  const {
    limit = "50",
    before,
    order = "ended",
    ...query
  } = queryOf(context, [...FILTERS, "limit", "before", "order"]);
  const database = context.server.host.history.settled();
  const filter = filterOf(context, query);
  const page = listRuns(
    database,
    filter,
    countOf("limit", limit, 1000),
    before ? countOf("before", before, 2 ** 53) : undefined,
    choiceOf("order", order, ORDERS),
  );
  return json({ ...page, parked: listParked(database, filter.caller) });
}

export function runRoute({ env: context, req }: RouteContext): Response {
  const { database } = context.server.host;
  const run = ownRun(context, req.param("id") ?? "");
  const result = run.status === "running" ? undefined : findResult(database, run.id)?.result;
  const waiting = findParked(database, run.id);
  const parked = waiting && (context.account ? { skill: waiting.awaited.skill } : shownCall(waiting));
  // A stored result has the error as its caller may see it. The operator gets the record's fuller error.
  const error = !context.account && run.caller && run.error && { error: run.error };
  return json({ ...run, ...result, ...currentFiles(context, run.id), ...error, parked });
}

export async function statsRoute({ env: context }: RouteContext): Promise<Response> {
  const { server, account } = context;
  const query = queryOf(context, [...FILTERS, "by", "profile"]);
  const by = choiceOf("by", query.by ?? "skill", GROUPINGS);
  const question = { by, filter: filterOf(context, query), hasProfile: isOn("profile", query.profile), account };
  // The thread reads only what is on disk.
  server.host.history.settled();
  return jsonText(await server.stats.ask(question));
}

export async function testCaseRoute(
  { env: context, req }: RouteContext,
  asTest: InjectedHandlers["asTest"],
): Promise<Response> {
  checkOperator(context, "read a run as a test case");
  return json({ yaml: await asTest(req.param("id") ?? "") });
}

export async function cancelRoute({ env: context, req }: RouteContext): Promise<Response> {
  queryOf(context, []);
  const { id } = ownRun(context, req.param("id") ?? "");
  return json({ id, state: await cancelRun(context.server.host, id) });
}

export async function confirmRoute({ env: context, req }: RouteContext): Promise<Response> {
  checkOperator(context, "confirm a call");
  queryOf(context, []);
  checkRoom(context.server);
  const { host } = context.server;
  const bytes = await readBody(context);
  const body = bytes.length > 0 ? parseBody(bytes) : {};
  if (!isRecord(body) || !Object.entries(body).every(([key, value]) => key === "call" && typeof value === "string"))
    throw new SkillcellError("usage", "The body of a confirmation may have `call`, the id of the call that was shown.");
  const parked = getParked(host, req.param("id") ?? "");
  checkNamed(parked, body.call as string | undefined);
  if (body.call === undefined) checkUnambiguous(host, parked, req.param("id") ?? "");
  return resultAnswer(await confirmRun(host, parked, {}));
}

/** The status is 200 whenever the replay ran, because reproducing a recorded failure is a successful replay. */
export async function replayRoute({ env: context, req }: RouteContext): Promise<Response> {
  checkOperator(context, "replay a run");
  queryOf(context, []);
  checkRoom(context.server);
  const bytes = await readBody(context);
  const body = bytes.length > 0 ? parseBody(bytes) : {};
  const isOption = ([key, value]: [string, unknown]) =>
    ["current", "rerun"].includes(key) && typeof value === "boolean";
  if (!isRecord(body) || !Object.entries(body).every(isOption))
    throw new SkillcellError("usage", "The body of a replay may have `current` and `rerun`, each true or false.");
  const { current, rerun } = body;
  const options = {
    door: "http",
    park: true,
    current: current === true,
    confirmRerun: () => rerun === true,
    signal: disconnectSignal(context),
  } as const;
  return json(await replay(context.server.host, req.param("id") ?? "", options));
}
