import { resolve } from "node:path";
import type { RemoteBody } from "../../contract/contract.js";
import { fillVariables } from "../../contract/mcp.js";
import { sha256 } from "../../disk/files.js";
import type { Grant } from "../../policy/grant.js";
import type { Confinement } from "../../sandbox/jail/confinement.js";
import type { ProgramRequest } from "../../sandbox/jail/request.js";
import { requestWithUserTools } from "../exec/request.js";
import { jailed } from "../jail-request.js";
import { inLastingProgram, LastingProgram } from "../lasting-program.js";
import type { Execution, Facilities, Program, Subject } from "../runner.js";
import { inWarmProgram } from "../warm-program.js";
import { McpProgram } from "./program.js";
import { serverCommand } from "./server-command.js";

/** Python would otherwise buffer its answers, and take its encoding from a locale that an agent may not pass on. */
const PYTHON = { PYTHONUNBUFFERED: "1", PYTHONUTF8: "1" };

async function requestFor(
  subject: Subject,
  body: RemoteBody,
  facilities: Facilities,
  execution: Execution,
): Promise<ProgramRequest> {
  const { cancellation, grant, env } = execution;
  const announce = (message: string) => execution.progress({ done: 0, message });
  const preparation = { cancellation, announce, jail: execution.jail };
  const { words, provision } = await serverCommand(subject, body, facilities, preparation);
  for (const message of provision.notes ?? []) execution.log({ level: "warn", message });
  const line = { words: words.map((word) => fillVariables(word, env)), provision };
  const request = await requestWithUserTools(subject, facilities, line, execution);
  // A jail that discards its writes has its home in its own temporary folder.
  const home = request.env.HOME ?? "/tmp";
  const fixed = Object.entries(subject.action.environment).filter(([name, value]) => env[name] === value);
  const inHome = fixed.flatMap(([name, value]) => (value.startsWith("~/") ? [[name, home + value.slice(1)]] : []));
  return {
    ...request,
    cwd: body.cwd === undefined ? undefined : resolve(grant.workspace, fillVariables(body.cwd, env)),
    env: { ...PYTHON, ...request.env, ...Object.fromEntries(inHome) },
  };
}

/** An MCP server that is a command. All of a skill's actions share one process, since its tools may share state. */
export function serverInJail(subject: Subject, body: RemoteBody, facilities: Facilities): Program {
  const { skill, snapshot, action } = subject;
  const { isolation, dependencies, permissions, limits: ownLimits } = action;
  const place = JSON.stringify([skill.path, body.command, isolation, permissions, ownLimits]);
  const code = [snapshot.digest, dependencies, skill.installation?.dependencies];
  const keys = new WeakMap<Grant, string>();
  const make = (confinement: Confinement) => new McpProgram(confinement);

  return jailed(async (execution) => {
    const { grant, limits, relayed } = execution;
    const key = keys.get(grant) ?? sha256(JSON.stringify([place, code, grant, limits, execution.callerKey]));
    keys.set(grant, key);
    const request = () => requestFor(subject, body, facilities, execution);
    if (relayed) {
      const { connection } = relayed;
      connection.keepsRunning ||= body.background === true;
      if (!(connection.server instanceof LastingProgram)) {
        connection.server?.kill();
        connection.server = new LastingProgram(facilities.warm, connection);
      }
      relayed.beforeStart?.(key + JSON.stringify(execution.env));
      const serve = (program: McpProgram) => program.serve(execution, () => relayed.exchange(program, execution));
      return (connection.server as LastingProgram<McpProgram>).call(execution, { key, request, make, serve });
    }
    const { callProgramTool } = await import("./program-client.js");
    const wanted = { home: facilities.home, skill, body };
    const serve = (program: McpProgram) => program.serve(execution, () => callProgramTool(program, wanted, execution));
    if (!execution.onlyLists) return inLastingProgram(facilities.warm, place, execution, { key, request, make, serve });
    // This client has declared capabilities that it does not have, so no later call may use the server.
    const serveOnce = (program: McpProgram) => serve(program).finally(() => program.kill());
    return inWarmProgram(facilities.warm, execution, { request, make, serve: serveOnce });
  });
}
