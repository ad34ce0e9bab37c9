import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished, vi } from "vitest";
import { BIN } from "../support/world.js";

/** Repeats a check until it neither throws nor returns `false`, and gives its value. */
export function until(check) {
  async function attempt() {
    const value = await check();
    if (value === false) throw new Error(`Still false: ${check}`);
    return value;
  }
  return vi.waitFor(attempt, { timeout: 30_000, interval: 50 });
}

export const OPERATOR = "the-operators-token";
export const SLEEP =
  "context.log.info('asleep'); context.progress(1, 2); await new Promise((end) => setTimeout(end, input.ms ?? 25000)); return { slept: true }";

/** A real `skillcell serve`. `ask` sends one request, as the operator unless a `token` is given. */
export async function served(world, args = [], env = {}) {
  const started = world.start(["serve", "--json", "--port", "0", ...args], {
    env: { SKILLCELL_TOKEN: OPERATOR, ...env },
  });
  world.atEnd(async () => {
    started.child.kill("SIGKILL");
    await started.done;
  });
  const said = await until(() => JSON.parse(started.seen.stdout));
  async function ask(path, { body = undefined, token = OPERATOR, headers = {}, ...init } = {}) {
    const response = await fetch(said.url + path, {
      method: body === undefined ? "GET" : "POST",
      body: typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
      ...init,
    });
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json");
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  }
  const execute = (skill, body = {}, more = {}) => ask(`/skills/${skill}/execute`, { body, ...more });
  return { ...started, ...said, ask, execute };
}

export async function addCaller(world, name, ...flags) {
  return (await world.json(["caller", "add", name, ...flags])).token;
}

/** The official client. With `url` it goes over HTTP, and otherwise it starts `skillcell mcp`. */
export async function mcpClient(
  world,
  { era = "legacy", url = undefined, token = OPERATOR, elicit = undefined, args = [], ...options } = {},
) {
  const client = new Client(
    { name: "test", version: "1.0.0" },
    {
      versionNegotiation: { mode: era === "legacy" ? "legacy" : { pin: "2026-07-28" } },
      capabilities: elicit ? { elicitation: {} } : {},
      ...options,
    },
  );
  if (elicit) client.setRequestHandler("elicitation/create", elicit);
  await client.connect(
    url
      ? new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
          requestInit: { headers: { authorization: `Bearer ${token}` } },
        })
      : new StdioClientTransport({
          command: process.execPath,
          args: [BIN, "mcp", ...args],
          cwd: world.workspace,
          env: world.env(),
          stderr: "ignore",
        }),
  );
  onTestFinished(() => client.close());
  return client;
}
