import type { RemoteBody } from "../../contract/contract.js";
import { sha256 } from "../../disk/files.js";
import type { Grant } from "../../policy/grant.js";
import type { WarmPool } from "../../sandbox/warm-pool.js";
import type { Execution, Facilities, Program, Subject } from "../runner.js";
import { withinTimeout } from "../within-timeout.js";
import { HttpLink } from "./http/http-link.js";
import { LastingLink } from "./http/lasting-link.js";
import { callLinkTool } from "./http/link-client.js";
import { type Endpoint, endpointOf, fetchInCall } from "./http/server-fetch.js";
import type { WantedTool } from "./tool.js";

/*
 * A server at a URL is reached through an `HttpLink`, which is one session:
 *
 * - `http/streamable-wire.ts` and `http/sse-wire.ts` put its messages on the SDK's two transports.
 * - `http/server-fetch.ts` sends their HTTP requests under the grant, with the manifest's headers and the login's token.
 * - `http/lasting-link.ts` keeps a link for one client connection, or for one caller's actions.
 * - `oauth/` gets and renews the tokens.
 */

/** With more than this many, the session that was used least recently is ended. */
const MAX_SESSIONS = 64;
/** The sessions of ordinary calls in each host, least recently used first. */
const SESSIONS = new WeakMap<WarmPool, Map<string, LastingLink>>();

function lastingFor(pool: WarmPool, name: string): LastingLink {
  const all = SESSIONS.get(pool) ?? new Map<string, LastingLink>();
  const lasting = all.get(name) ?? new LastingLink(pool);
  SESSIONS.set(pool, all);
  all.delete(name);
  const alive = all.size >= MAX_SESSIONS ? [...all.values()].filter((each) => each.isAlive) : [];
  if (alive.length >= MAX_SESSIONS) alive.find((each) => each.isIdle)?.kill();
  all.set(name, lasting);
  return lasting;
}

/** A session for one call, whose every request is in that call's journal. */
async function callOnce(endpoint: Endpoint, wanted: WantedTool, execution: Execution): Promise<unknown> {
  const link = new HttpLink(endpoint, fetchInCall(endpoint, execution), execution.limits, false);
  link.enter(execution);
  return withinTimeout(execution, () => callLinkTool(link, wanted, execution)).finally(() => link.close());
}

/** An MCP server over HTTP. A caller's actions share one session, since the server's tools may share state. */
export function serverAtUrl(subject: Subject, body: RemoteBody & { url: string }, { home, warm }: Facilities): Program {
  const { skill, snapshot, action } = subject;
  const endpoint = endpointOf(home, skill, body);
  const wanted = { home, skill, body };
  const place = JSON.stringify([skill.path, body.url, body.transport, body.headers, action.permissions, action.limits]);
  const keys = new WeakMap<Grant, string>();

  function inSession(lasting: LastingLink, execution: Execution, serve: (link: HttpLink) => Promise<unknown>) {
    const { grant, limits, env } = execution;
    const key = keys.get(grant) ?? sha256(JSON.stringify([place, snapshot.digest, grant, limits]));
    keys.set(grant, key);
    return withinTimeout(execution, () => lasting.call(execution, { endpoint, key: key + JSON.stringify(env), serve }));
  }

  return async (execution) => {
    const { relayed, onlyLists, callerKey } = execution;
    if (relayed) {
      const { connection } = relayed;
      // An edit of the manifest can turn a command into a URL while a client is connected.
      if (!(connection.server instanceof LastingLink)) connection.server?.kill();
      const lasting = connection.server instanceof LastingLink ? connection.server : new LastingLink(warm);
      connection.server = lasting;
      return inSession(lasting, execution, (link) => relayed.exchange(link, execution));
    }
    const sessions = execution.sessions();
    const serve = (link: HttpLink) => callLinkTool(link, wanted, execution);
    // A client that only lists has declared capabilities that it does not have, so no later call may use its session.
    if (sessions?.areKept && !onlyLists)
      return sessions.run(() => inSession(lastingFor(warm, place + callerKey), execution, serve));
    if (!sessions || !endpoint.usesLogin || !endpoint.logins.read(endpoint.url))
      return callOnce(endpoint, wanted, execution);
    const own = new LastingLink(warm);
    return sessions.run(() => inSession(own, execution, serve).finally(() => own.close()));
  };
}
