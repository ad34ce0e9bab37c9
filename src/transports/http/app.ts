import type { HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { SkillcellError, toFailure } from "../../contract/errors.js";
import { errorAnswer, json } from "./answers.js";
import { consoleFile } from "./console-files.js";
import { checkOperator, type InjectedHandlers, type Routes, type ServerContext } from "./context.js";
import { authenticator, checkSource } from "./guard.js";
import { PrometheusMetrics } from "./metrics.js";
import { openApiOf } from "./openapi.js";
import { requestBatcher } from "./request-batch.js";
import { listRoute } from "./routes/catalog.js";
import { eventsRoute } from "./routes/events.js";
import { execute } from "./routes/execute.js";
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

export function routes(metrics: PrometheusMetrics, handlers: InjectedHandlers): Hono<Routes> {
  return new Hono<Routes>({ strict: false })
    .post("/skills/:name/execute", execute)
    .on("POST", ["/", "/rpc"], rpc)
    .on(["GET", "POST", "DELETE"], "/mcp", (route) => mcpRoute(route, handlers.mcp()))
    .get("/skills", listRoute)
    .get("/skills/:name", skillRoute)
    .get("/runs", runsRoute)
    .get("/runs/:id", runRoute)
    .get("/runs/:id/events", eventsRoute)
    .get("/runs/:id/case", (route) => testCaseRoute(route, handlers.asTest))
    .post("/runs/:id/cancel", cancelRoute)
    .post("/runs/:id/confirm", confirmRoute)
    .post("/runs/:id/replay", replayRoute)
    .get("/stats", statsRoute)
    .get("/schedules", schedulesRoute)
    .get("/callers", callersRoute)
    .get("/whoami", whoamiRoute)
    .get("/openapi.json", async ({ env }) => json(openApiOf(await toolsOf(env))))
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

/** Every request is checked for its source and then its token, before any route sees it. The console's files need no token. */
export function createApp(
  server: ServerContext,
  handlers: InjectedHandlers,
): (request: Request, bindings: HttpBindings) => Response | Promise<Response> {
  const metrics = new PrometheusMetrics(server.host);
  const refuse = (error: unknown) => {
    metrics.refused(toFailure(error).code);
    return errorAnswer(error);
  };
  const app = routes(metrics, handlers).onError(refuse);
  const nextBatch = requestBatcher(server.host.batch);
  const authenticate = authenticator(server);
  return async (request, { incoming, outgoing }) => {
    try {
      checkSource(incoming, outgoing, server.settings);
      if (incoming.method === "OPTIONS") return new Response(null, { status: 204 });
      const [path = ""] = (incoming.url ?? "").split("?");
      if (path === "/healthz" || path === "/healthz/") return json({ ok: true });
      const file = consoleFile(incoming, path);
      if (file) return file;
      const { account, caller, token } = authenticate(incoming.headers.authorization, await nextBatch());
      return app.fetch(request, { incoming, outgoing, server, account, caller, token });
    } catch (error) {
      return refuse(error);
    }
  };
}
