import { SkillcellError } from "../../../contract/errors.js";
import { isRecord } from "../../../contract/json.js";
import { parseBody } from "../../../delivery/body.js";
import { findResult } from "../../../delivery/results.js";
import type { Filter } from "../../../history/filter.js";
import { profileOf } from "../../../history/profile.js";
import { findRun, listRuns, noSuchRun, type RunTree } from "../../../history/queries.js";
import { choiceOf, countOf, readFilter } from "../../../history/read-filter.js";
import { GROUPINGS, statsOf } from "../../../history/stats.js";
import { replay } from "../../../replay/replay.js";
import { cancelRun, checkNamed, confirmRun, getParked } from "../../../runs/decide.js";
import { findParked, listParked, shownCall } from "../../../storage/parked-table.js";
import { json, resultAnswer } from "../answers.js";
import { checkRoom, readBody } from "../body.js";
import { recordForCaller, statsForCaller } from "../caller-view.js";
import { leavingSignal } from "../calls.js";
import { checkOperator, type Exchange, type Neighbours, type RequestContext } from "../context.js";
import { isOn, queryOf } from "../query.js";

const FILTERS = ["skill", "caller", "status", "since", "until", "top"] as const;

function filterOf({ account }: RequestContext, query: Partial<Record<(typeof FILTERS)[number], string>>): Filter {
  const asked = readFilter(query);
  return { ...asked, caller: account?.name ?? asked.caller, top: isOn("top", query.top) || account !== undefined };
}

/** A caller gets its own outermost runs, less what is not its to see. Any other is answered as one that does not exist. */
export function ownRun({ site: { host }, account }: RequestContext, id: string): RunTree {
  host.calls.find(id)?.recording.writeAhead();
  const run = id === "last" && account ? undefined : findRun(host.history.settled(), id);
  if (run && !account) return run;
  if (run && account && run.caller === account.name && !run.parent) return recordForCaller(run, account);
  throw noSuchRun(id);
}

export function runsRoute({ env: visit }: Exchange): Response {
  const { limit = "50", before, ...query } = queryOf(visit, [...FILTERS, "limit", "before"]);
  const database = visit.site.host.history.settled();
  const filter = filterOf(visit, query);
  const page = listRuns(
    database,
    filter,
    countOf("limit", limit, 1000),
    before ? countOf("before", before, 2 ** 53) : undefined,
  );
  return json({ ...page, parked: listParked(database, filter.caller) });
}

export function runRoute({ env: visit, req }: Exchange): Response {
  const { database } = visit.site.host;
  const run = ownRun(visit, req.param("id") ?? "");
  const result = run.status === "running" ? undefined : findResult(database, run.id)?.result;
  const waiting = findParked(database, run.id);
  const parked = waiting && (visit.account ? { skill: waiting.awaited.skill } : shownCall(waiting));
  // A kept result is worded for its caller, and the record's error tells the operator more.
  const error = !visit.account && run.caller && run.error && { error: run.error };
  return json({ ...run, ...result, ...error, parked });
}

export function statsRoute({ env: visit }: Exchange): Response {
  const query = queryOf(visit, [...FILTERS, "by", "profile"]);
  const by = choiceOf("by", query.by ?? "skill", GROUPINGS);
  const [database, filter] = [visit.site.host.history.settled(), filterOf(visit, query)];
  const profile = isOn("profile", query.profile) ? profileOf(database, filter) : undefined;
  const stats = statsOf(database, filter, by);
  return json({
    by,
    stats: visit.account ? statsForCaller(stats, visit.account, (id) => findRun(database, id)) : stats,
    profile,
  });
}

export async function testCaseRoute({ env: visit, req }: Exchange, asTest: Neighbours["asTest"]): Promise<Response> {
  checkOperator(visit, "read a run as a test case");
  return json({ yaml: await asTest(req.param("id") ?? "") });
}

export async function cancelRoute({ env: visit, req }: Exchange): Promise<Response> {
  queryOf(visit, []);
  const { id } = ownRun(visit, req.param("id") ?? "");
  return json({ id, state: await cancelRun(visit.site.host, id) });
}

export async function confirmRoute({ env: visit, req }: Exchange): Promise<Response> {
  checkOperator(visit, "confirm a call");
  queryOf(visit, []);
  checkRoom(visit.site);
  const { host } = visit.site;
  const bytes = await readBody(visit);
  const body = bytes.length > 0 ? parseBody(bytes) : {};
  if (!isRecord(body) || !Object.entries(body).every(([key, value]) => key === "call" && typeof value === "string"))
    throw new SkillcellError("usage", "The body of a confirmation may have `call`, the id of the call that was shown.");
  const parked = getParked(host, req.param("id") ?? "");
  checkNamed(parked, body.call as string | undefined);
  return resultAnswer(await confirmRun(host, parked, {}));
}

/** The status is 200 whenever the replay took place, since giving the recorded failure is its success. */
export async function replayRoute({ env: visit, req }: Exchange): Promise<Response> {
  checkOperator(visit, "replay a run");
  queryOf(visit, []);
  checkRoom(visit.site);
  const bytes = await readBody(visit);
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
    signal: leavingSignal(visit),
  } as const;
  return json(await replay(visit.site.host, req.param("id") ?? "", options));
}
