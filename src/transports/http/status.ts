import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { SkillcellError } from "../../contract/errors.js";
import type { Host } from "../../runtime/index.js";
import { errorAnswer, json } from "./answers.js";
import { authenticator, guardSource } from "./guard.js";
import { PrometheusMetrics } from "./metrics.js";
import { listen, makeServer } from "./server.js";
import type { ServerSettings } from "./settings.js";

export interface StatusServer {
  url: string;
  close(): void;
}

/** Serves a worker's health and metrics. This server runs no skill, so it requires a token only if one was set. */
export async function startStatusServer(
  host: Host,
  settings: ServerSettings,
  waiting: () => number,
  whyNotReady: () => string | undefined,
): Promise<StatusServer> {
  const metrics = new PrometheusMetrics(host);
  metrics.gauge("calls_waiting", "Calls that this worker holds and has not begun.", waiting);
  const authenticate = authenticator({ host, settings: { ...settings, needsToken: !settings.madeToken } });
  function answer(_request: Request, { incoming }: HttpBindings): Response | Promise<Response> {
    const path = incoming.url?.split("?")[0];
    if (path === "/healthz") {
      const reason = whyNotReady();
      return reason ? errorAnswer(new SkillcellError("unavailable", reason)) : json({ ok: true });
    }
    if (path !== "/metrics") throw new SkillcellError("not_found", "A worker serves `/healthz` and `/metrics`.");
    const { account } = authenticate(incoming.headers.authorization, new Map());
    if (account && !account.metrics) throw new SkillcellError("permission_denied", "This caller may not read metrics.");
    return metrics.answer();
  }
  const guarded = guardSource(settings, answer, errorAnswer);
  const listener = getRequestListener(async (request, bindings) => guarded(request, bindings as HttpBindings), {
    errorHandler: errorAnswer,
  });
  const server = makeServer(settings, listener);
  return { url: await listen(server, settings), close: () => server.close().closeAllConnections() };
}
