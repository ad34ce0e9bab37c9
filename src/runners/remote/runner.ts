import type { RemoteBody } from "../../contract/contract.js";
import { jailed } from "../jail-request.js";
import type { Facilities, Preparation, Program, Runner, Subject } from "../runner.js";
import { withinTimeout } from "../within-timeout.js";
import { checkedFetch } from "./checked-fetch.js";
import { callJsonRpc } from "./json-rpc.js";

async function inJail(
  subject: Subject,
  body: RemoteBody,
  facilities: Facilities,
  preparation: Preparation,
): Promise<Program> {
  const [{ prepareCommand }, { inWarmProgram }, { McpProgram, WANTED }] = await Promise.all([
    import("../process/command.js"),
    import("../warm-program.js"),
    import("../mcp/program.js"),
  ]);
  const request = await prepareCommand(body.command ?? [], subject, facilities, preparation);
  const { skill, snapshot, action } = subject;
  return jailed((execution) => {
    const { grant, limits, callerKey } = execution;
    const sandboxKey = JSON.stringify([
      skill.path,
      snapshot.digest,
      body.command,
      action.isolation,
      action.dependencies,
      grant,
      limits,
      callerKey,
    ]);
    const shared = { ...execution, sandboxKey };
    WANTED.set(shared, body);
    return inWarmProgram(
      facilities.warm,
      shared,
      () => request(execution, undefined),
      (held) => new McpProgram(held),
    );
  });
}

export const remoteRunner: Runner = {
  async prepare(subject, facilities, preparation) {
    const written = subject.action.body as RemoteBody;
    const body = { ...written, method: written.method ?? subject.skill.contract.name };
    const { url, headers = {}, method, isMcp } = body;
    if (url === undefined) return inJail(subject, body, facilities, preparation);
    const mcp = isMcp ? await import("../mcp/url.js") : undefined;
    const program: Program = (execution) =>
      withinTimeout(execution, async () => {
        const post = checkedFetch(execution, headers);
        return mcp ? mcp.callMcpByUrl(post, url, body, execution) : callJsonRpc(post, url, method, execution.input);
      });
    program.preview = (execution) =>
      withinTimeout(execution, async () => {
        await checkedFetch(execution, headers)(url, new Headers(), JSON.stringify(execution.input));
        return null;
      });
    return program;
  },
};
