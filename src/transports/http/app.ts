import { Hono } from "hono";
import { SkillcellError, toFailure } from "../../contract/errors.js";
import type { CheckBatch } from "../../disk/fingerprints.js";
import { fileLimitsOf } from "../../transfer/limits.js";
import { errorAnswer, json } from "./answers.js";
import { ConsoleFiles } from "./console-files.js";
import { checkOperator, type InjectedHandlers, type Routes, type ServerContext } from "./context.js";
import { authenticator, type CallersByToken, guardSource, type RequestHandler } from "./guard.js";
import { PrometheusMetrics } from "./metrics.js";
import { openApiOf } from "./openapi.js";
import { listRoute } from "./routes/catalog.js";
import { applyRoute, changesRoute, undoRoute } from "./routes/changes.js";
import { eventsRoute } from "./routes/events.js";
import { execute } from "./routes/execute.js";
import { fileRoute } from "./routes/files.js";
import { mcpRoute } from "./routes/mcp.js";
import { callersRoute, schedulesRoute, whoamiRoute } from "./routes/operator.js";
import { rpc } from "./routes/rpc.js";
import {
  cancelRoute,
  confirmRoute,
  replayRoute,
  runRoute,
  runsRoute,
  statsRoute,
  testCaseRoute,
} from "./routes/runs.js";
import { skillRoute, toolsOf } from "./routes/skills.js";
import { guardRoute, reviewRoute } from "./routes/trust.js";

export function routes(metrics: PrometheusMetrics, handlers: InjectedHandlers): Hono<Routes> {
  return new Hono<Routes>({ strict: false })
    .post("/skills/:name/execute", execute)
    .on("POST", ["/", "/rpc"], rpc)
    .on(["GET", "POST", "DELETE"], "/mcp", (route) => mcpRoute(route, handlers.mcp()))
    .get("/skills", listRoute)
    .get("/skills/:name", skillRoute)
    .get("/skills/:name/review", reviewRoute)
    .get("/guard", guardRoute)
    .get("/runs", runsRoute)
    .get("/runs/:id", runRoute)
    .get("/runs/:id/events", eventsRoute)
    .get("/runs/:id/files/:path{[^]+}", fileRoute)
    .get("/runs/:id/case", (route) => testCaseRoute(route, handlers.asTest))
    .get("/runs/:id/changes", changesRoute)
    .post("/runs/:id/undo", undoRoute)
    .post("/runs/:id/apply", applyRoute)
    .post("/runs/:id/cancel", cancelRoute)
    .post("/runs/:id/confirm", confirmRoute)
    .post("/runs/:id/replay", replayRoute)
    .get("/stats", statsRoute)
    .get("/schedules", schedulesRoute)
    .get("/callers", callersRoute)
    .get("/whoami", whoamiRoute)
    .get("/openapi.json", async ({ env }) => {
      const { maxSize } = fileLimitsOf((await env.server.host.setup()).config);
      return json(openApiOf(await toolsOf(env), maxSize));
    })
    .get("/metrics", ({ env }) => {
      if (!env.account?.metrics) checkOperator(env, "read metrics, or let a caller with `--metrics`");
      return metrics.answer();
    })
    .notFound(({ req }) => {
      const hint = "A skill is called with `POST /skills/<name>/execute`. `GET /openapi.json` describes the routes.";
      return errorAnswer(
        new SkillcellError("not_found", `There is no route \`${req.method} ${req.path.slice(0, 200)}\`.`, { hint }),
      );
    });
}

/**
 * Returns a function whose promise resolves once the event loop has read all waiting requests. Those requests form a batch, and
 * share their token lookups and file checks. That is safe because every lookup happens after the whole batch has arrived.
 */
function requestBatcher(checks: CheckBatch): () => Promise<CallersByToken> {
  let next: Promise<CallersByToken> | undefined;
  return () => {
    next ??= new Promise((resolve) => {
      setImmediate(() => {
        next = undefined;
        checks.begin();
        resolve(new Map());
      });
      setImmediate(() => checks.end());
    });
    return next;
  };
}

/**
 * Checks each request's source and then its token, before any route sees it. The health check and the console's files
 * need no token.
 */
export function createApp(server: ServerContext, handlers: InjectedHandlers): RequestHandler {
  const metrics = new PrometheusMetrics(server.host);
  const refuse = (error: unknown) => {
    metrics.refused(toFailure(error).code);
    return errorAnswer(error);
  };
  const app = routes(metrics, handlers).onError(refuse);
  const nextBatch = requestBatcher(server.host.batch);
  const authenticate = authenticator(server);
  const consoleFiles = new ConsoleFiles();
  const handle: RequestHandler = async (request, { incoming, outgoing }) => {
    try {
      if (incoming.method === "OPTIONS") return new Response(null, { status: 204 });
      const [path = ""] = (incoming.url ?? "").split("?");
      if (path === "/healthz" || path === "/healthz/") return json({ ok: true });
      const file = consoleFiles.responseTo(incoming, path);
      if (file) return file;
      const { account, caller, token } = authenticate(incoming.headers.authorization, await nextBatch());
      return app.fetch(request, { incoming, outgoing, server, account, caller, token });
    } catch (error) {
      return refuse(error);
    }
  };
  return guardSource(server.settings, handle, refuse);
}
