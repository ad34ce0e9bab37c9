import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { parse } from "@bytecodealliance/jco-transpile/wasm-tools";
import { SCHEMA } from "./place.mjs";
import { ECHO_COMMAND } from "./wasm.mjs";

const echoes = (output, text) => output.text === text;

/** For each well-behaved skill, a function that checks its output for a given text. */
export const GOOD = {
  ...Object.fromEntries(
    ["cell", "reader", "wasi", "program", "warm", "far", "flow", "asker", "server:echo", "stager"].map((name) => [
      name,
      echoes,
    ]),
  ),
  "script:exec": (output, text) => output.stdout === `${text}\n`,
  guide: (output) => output.text === "Follow this.\n",
  versioned: (output, text, oldest) => output.text === text && output.version >= oldest,
};

/** The input of a call, where that is not `{ text }`. */
export const INPUTS = { "script:exec": (text) => ({ command: `sh "$SKILL_DIR/echo.sh" ${text}` }) };

export const MISBEHAVING = {
  spin: { code: "resource_exhausted", body: "for (;;);" },
  hoard: { code: "resource_exhausted", body: "for (const kept = []; ; ) kept.push(new Uint8Array(8e6).fill(1));" },
  flood: { code: "resource_exhausted", body: "for (;;) console.log('x'.repeat(5000));" },
  never: { code: "timeout", body: "await new Promise((end) => setTimeout(end, 1e6));", limits: { timeout: "300ms" } },
  thrower: { code: "skill_failed", body: "throw new Error(input.text);" },
  prier: { code: "permission_denied", body: "await context.fs.readFile('../home/config.yaml');" },
  orphan: { code: "skill_failed", command: ["sh", "-c", "sleep 600 & echo x > /tmp/x; exit 3"] },
};

export const versioned = (version) => `export const execute = ({ text }) => ({ text, version: ${version} });`;

const WARM = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, params } = JSON.parse(line);
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result: params }));
});`;

const MCP_SERVER = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "echo", version: "1" } },
    "tools/list": { tools: [{ name: "echo", inputSchema: { type: "object" } }] },
    "tools/call": { content: [], structuredContent: params?.arguments },
  }[method];
  if (params?.arguments?.crash) process.exit(1);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: result ?? {} }));
});`;

export async function soakFiles(origin) {
  const code = (name, body, manifest) => ({
    [`skills/${name}/skill.yaml`]: { entry: "execute.ts", ...manifest },
    [`skills/${name}/execute.ts`]: `export async function execute(input, context) { ${body} }`,
  });
  const typed = { input: SCHEMA, output: SCHEMA };
  const step = (name, skill, from) => ({ name, skill, input: { text: `{{ ${from}.text }}` } });
  const bad = Object.entries(MISBEHAVING).map(([name, { body, command, limits }]) =>
    command
      ? { [`skills/${name}/skill.yaml`]: { command } }
      : code(name, body, { limits: { cpu: "300ms", memory: "64MB", output: "200KB", ...limits } }),
  );
  return Object.assign(
    code("cell", "return input;", typed),
    code(
      "reader",
      "await context.fs.writeFile('out/last', input.text); return { text: await context.fs.readFile('out/last', 'utf8') };",
      { permissions: ["fs-write:out"] },
    ),
    ...bad,
    {
      "out/last": "",
      "skills/versioned/skill.yaml": { entry: "execute.ts" },
      "skills/versioned/execute.ts": versioned(0),
      "skills/wasi/skill.yaml": { entry: "echo.wasm", ...typed },
      "skills/wasi/echo.wasm": await parse(ECHO_COMMAND),
      "skills/program/skill.yaml": { command: ["cat"], ...typed },
      "skills/warm/skill.yaml": { command: ["node", "{{ skill.dir }}/main.cjs"], protocol: "jsonrpc", ...typed },
      "skills/warm/main.cjs": WARM,
      "skills/server/skill.yaml": { mcp: { command: ["node", "{{ skill.dir }}/main.cjs"], tools: "all" } },
      "skills/server/main.cjs": MCP_SERVER,
      // Each call adds a line to one file, so calls that overlap must conflict.
      "staged/log": "",
      "skills/stager/skill.yaml": {
        command: ["sh", "-c", "tee -a staged/log; echo >> staged/log"],
        permissions: ["fs-write:staged"],
        ...typed,
      },
      "skills/script/SKILL.md": "---\nname: script\ndescription: Echoes.\n---\nRun `echo.sh`.\n",
      "skills/script/echo.sh": 'echo "$1"\n',
      "skills/far/skill.yaml": { url: `${origin}/rpc`, ...typed },
      "skills/flow/skill.yaml": {
        steps: [step("one", "cell", "input"), step("two", "warm", "steps.one.output")],
        ...typed,
      },
      "skills/asker/skill.yaml": { prompt: "prompt.md", ...typed },
      "skills/asker/prompt.md": "Repeat <<{{ input.text }}>>.",
      "skills/guide/SKILL.md": "---\nname: guide\ndescription: A guide.\n---\nFollow this.\n",
    },
  );
}

/** A JSON-RPC endpoint and a model, which both echo. */
export async function mockServices() {
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const content = JSON.stringify({ text: /<<(.*?)>>/.exec(JSON.stringify(body))?.[1] });
    const choices = [{ index: 0, finish_reason: "stop", message: { role: "assistant", content } }];
    const answer = body.jsonrpc
      ? { jsonrpc: "2.0", id: body.id, result: body.params }
      : { choices, usage: { prompt_tokens: 9, completion_tokens: 9 } };
    response.setHeader("content-type", "application/json").end(JSON.stringify(answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  const config = { models: [{ name: "local", provider: "openai-compatible", model: "echo", baseUrl: `${origin}/v1` }] };
  return { origin, config, close: () => server.close() };
}
