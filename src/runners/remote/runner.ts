import type { RemoteBody } from "../../contract/contract.js";
import type { Program, Runner } from "../runner.js";
import { withinTimeout } from "../within-timeout.js";
import { checkedFetch } from "./checked-fetch.js";
import { callJsonRpc } from "./json-rpc.js";

export const remoteRunner: Runner = {
  async findDependencies({ action: { body } }) {
    if ((body as RemoteBody).command === undefined) return [];
    const { launchOf, packagesOf } = await import("../../packages/dependencies/launchers.js");
    const launch = launchOf(body);
    return launch ? packagesOf(launch) : [];
  },

  async prepare(subject, facilities) {
    const written = subject.action.body as RemoteBody;
    const body = { ...written, method: written.method ?? subject.skill.contract.name };
    const { url, headers = {}, method, isMcp } = body;
    if (url === undefined) return (await import("../mcp/in-jail.js")).serverInJail(subject, body, facilities);
    const mcp = isMcp ? (await import("../mcp/url.js")).serverAtUrl(subject, { ...body, url }, facilities) : undefined;
    const program: Program = (execution) =>
      mcp?.(execution) ??
      withinTimeout(execution, () => callJsonRpc(checkedFetch(execution, headers), url, method, execution.input));
    program.preview = (execution) =>
      withinTimeout(execution, async () => {
        await checkedFetch(execution, headers)(url, new Headers(), JSON.stringify(execution.input));
        return null;
      });
    return program;
  },
};
