import { serve } from "../support/server.js";
import { World } from "../support/world.js";

const ACT = `
  const body = JSON.stringify({ ...input, key: context.run.idempotencyKey });
  const answer = await (await fetch(ORIGIN, { method: "POST", body })).json();
  if (answer.error) throw Object.assign(new Error(answer.error), { retryable: answer.retryable });
  return answer.output;`;

/**
 * A world whose skill `act` reports each call to a server, which answers as the input says: `fail` (that many times, or
 * always), `retryable`, `hang` (until `release`), `after` (another id has come) and `give`. It gives `{ id }` by default.
 */
export async function withService(files = {}) {
  const calls = [];
  const service = {
    calls,
    /** Ids that fail for now, whatever their input. */
    broken: new Set(),
    held: new Map(),
    ids: () => calls.map(({ id }) => id),
    keysOf: (id) => [...new Set(calls.filter((call) => call.id === id).map(({ key }) => key))],
    release(id) {
      const answer = service.held.get(id);
      service.held.set(id, undefined);
      answer?.();
    },
    onCall: (_call, answer) => answer(),
  };
  const { origin } = await serve((_request, response, body) => {
    const call = { ...JSON.parse(body), at: performance.now() };
    const { id, fail = 0, retryable, hang, after, give = { id } } = call;
    calls.push(call);
    const fails = service.broken.has(id) || fail === true || calls.filter((each) => each.id === id).length <= fail;
    const answer = () => response.end(JSON.stringify(fails ? { error: `${id} broke`, retryable } : { output: give }));
    const isReleased = service.held.has(id) && !service.held.get(id);
    if ((hang && !isReleased) || (after && !service.ids().includes(after))) service.held.set(id, answer);
    else service.onCall(call, answer);
    for (const other of calls.filter((each) => each.after === id)) service.release(other.id);
  });
  const world = new World(files).skill("act", ACT.replace("ORIGIN", `"${origin}"`), {
    permissions: [`network:${origin}`],
  });
  return { world, service, origin };
}

/** A step named for its id. `more` goes to the step, and `input` to the service. */
export const act = (id, input = {}, more = {}) => ({ name: id, skill: "act", input: { id, ...input }, ...more });
export const undo = (id, input = {}) => ({ undo: { skill: "act", input: { id, ...input } } });
