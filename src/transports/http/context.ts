import type { Duplex } from "node:stream";
import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { Caller } from "../../callers/callers.js";
import { SkillcellError } from "../../contract/errors.js";
import type { Host } from "../../runtime/index.js";
import type { Uploads } from "../../transfer/uploads.js";
import type { ServerSettings } from "./settings.js";
import type { StatsThread } from "./stats-thread.js";

/** What the requests of one server share. */
export interface ServerContext {
  host: Host;
  settings: ServerSettings;
  stats: StatsThread;
  /** The bytes of the bodies that are being read, or whose calls still run. */
  heldBytes: number;
  /** The connections on which files are arriving, with the bytes that each has brought. */
  uploads: Map<Duplex, number>;
  /** The uploads that have arrived and may still be on disk, with the caller of each. */
  arrived: Map<Uploads, string>;
  /** Work that outlives its request, which a drain waits for. */
  background: Set<Promise<unknown>>;
  /** Aborts when a drain has run out of time. */
  ending: AbortSignal;
}

/** MCP over HTTP, as `/mcp` uses it. The command passes it in, so that MCP's libraries load only on first use. */
export interface McpMount {
  handle(request: Request, caller: string, body: unknown): Promise<Response>;
  stop(): void;
  close(): Promise<void>;
}

/** Features that the command passes to the server, which loads each one on first use. */
export interface InjectedHandlers {
  mcp(): Promise<McpMount>;
  /** A recorded run as a test case, in YAML. */
  asTest(id: string): Promise<string>;
}

export interface RequestContext extends HttpBindings {
  server: ServerContext;
  /** Absent for the operator. */
  account: Caller | undefined;
  /** The caller's name in records. It is empty for the operator. */
  caller: string;
  token: string;
}

export type Routes = { Bindings: RequestContext };
export type RouteContext = Context<Routes>;

export function checkOperator({ account }: RequestContext, action: string): void {
  if (account) throw new SkillcellError("permission_denied", `Only the operator may ${action}.`);
}

export function inBackground({ background, host }: ServerContext, work: Promise<unknown>): void {
  const watched = work
    .catch((error: Error) => host.history.onError(error.message))
    .finally(() => background.delete(watched));
  background.add(watched);
}
