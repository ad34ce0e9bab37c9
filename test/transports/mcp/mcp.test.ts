import { rmSync } from "node:fs";
import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { descendants, needs, REAL, stillAlive } from "../../support/processes.js";
import { World } from "../../support/world.js";
import { addCaller, mcpClient, SLEEP, served, until } from "../support.js";

const TEXT = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
const textOf = (result) => result.content[0].text;
const runsOf = async (world, skill) => (await world.json(["runs", "list", "--skill", skill])).runs;

describe.each([
  ["stdio", "legacy"],
  ["stdio", "modern"],
  ["http", "legacy"],
  ["http", "modern"],
])("over %s, for a %s client", (transport, era) => {
  test("lists, calls, reports progress, cancels, confirms and follows changes", async () => {
    const world = new World()
      .skill("echo", "return input", { input: TEXT, output: TEXT, description: "Echo." })
      .skill("sleep", SLEEP)
      .skill("risky", "return { done: input.what }", { confirm: true })
      .skill("outer", "context.log.info('once'); return context.call('risky', { what: 'inner' })", {
        permissions: ["skill:risky"],
      })
      .skill("writer", "return 1", { permissions: ["fs-write"] });
    const url = transport === "http" ? (await served(world)).url : undefined;
    const [questions, changes] = [[], []];
    let answer;
    const elicit = ({ params }) => questions.push(params.message) && answer;
    // A refresh that the client began can fail once the test has closed it.
    const listChanged = { tools: { onChanged: (_error, tools) => changes.push(tools?.map(({ name }) => name)) } };
    const client = await mcpClient(world, { era, url, elicit, listChanged });

    const { tools } = await client.listTools();
    expect(tools.find(({ name }) => name === "echo")).toMatchObject({
      ...{ description: "Echo.", inputSchema: TEXT, outputSchema: TEXT },
      annotations: { readOnlyHint: true, destructiveHint: false, openWorldHint: false },
    });
    expect(tools.map(({ name }) => name)).not.toContain("writer");
    const refusal = textOf(await client.callTool({ name: "writer", arguments: { yes: true } }));
    const command = `skillcell approve writer${url ? ` --workspace ${world.workspace}` : ""}`;
    expect(refusal).toMatch(/^approval_required: .*\nhint: /);
    expect(refusal).toContain(`\nhint: A person can run \`${command}\`.`);
    expect((await client.callTool({ name: "echo", arguments: { text: "hi" } })).structuredContent).toEqual({
      text: "hi",
    });
    const failure = await client.callTool({ name: "echo", arguments: {} });
    expect([failure.isError, failure.structuredContent, textOf(failure)]).toEqual([
      true,
      undefined,
      expect.stringMatching(/^invalid_input/),
    ]);
    await expect(client.callTool({ name: "./skills/echo" })).rejects.toThrow(/not_found/);

    const controller = new AbortController();
    const onprogress = (update) => controller.abort(new Error(`at ${update.progress} of ${update.total}`));
    await expect(client.callTool({ name: "sleep" }, { signal: controller.signal, onprogress })).rejects.toThrow(
      /at 1 of 2/,
    );
    await until(async () => expect(await runsOf(world, "sleep")).toMatchObject([{ code: "cancelled", door: "mcp" }]));

    for (answer of [{ action: "decline" }, { action: "accept", content: { confirm: false } }])
      expect(textOf(await client.callTool({ name: "risky", arguments: { what: "x" } }))).toMatch(
        /^confirmation_required/,
      );
    answer = { action: "accept", content: { confirm: true } };
    expect((await client.callTool({ name: "outer" })).structuredContent).toEqual({ done: "inner" });
    expect(questions.at(-1)).toContain('"risky" with this input?\n\n{"what":"inner"}');
    await until(async () => expect(await runsOf(world, "outer")).toMatchObject([{ status: "ok" }]));

    await world.cli(["approve", "writer", "--yes"]);
    rmSync(world.path("skills/sleep"), { recursive: true });
    await until(() => expect(changes.at(-1).filter((name) => /^(?:writer|sleep)$/.test(name))).toEqual(["writer"]));
    const writer = (await client.listTools()).tools.find(({ name }) => name === "writer");
    expect(writer.annotations).toEqual({ readOnlyHint: false, destructiveHint: true, openWorldHint: false });
  });
});

test("a client that cannot ask gets a parked run, which a person confirms once or drops", async () => {
  const world = new World().skill("risky", "return { id: context.run.id, input }", { confirm: true });
  const client = await mcpClient(world);
  const park = async () =>
    /runs confirm ([\w-]+)/.exec(textOf(await client.callTool({ name: "risky", arguments: { a: "<hidden:X>" } })))[1];
  const [first, second, third] = [await park(), await park(), await park()];
  expect((await world.json(["runs", "confirm"])).parked.map(({ id }) => id)).toEqual([first, second, third]);
  const output = { id: first, input: { a: "<hidden:X>" } };
  expect(await world.json(["runs", "confirm", first])).toMatchObject({ status: 0, output });
  expect(JSON.parse((await client.readResource({ uri: `skillcell://results/${first}` })).contents[0].text)).toEqual(
    output,
  );
  expect(await world.json(["runs", "cancel", second])).toMatchObject({ code: "cancelled" });
  for (const id of [first, second]) expect((await world.json(["runs", "confirm", id])).error.code).toBe("conflict");
  world.skill("risky", "return 'other code'", { confirm: true });
  expect((await world.json(["runs", "confirm", third])).error).toMatchObject({
    code: "confirmation_required",
    details: { runId: third },
  });
});

test("over HTTP a caller sees only its tools and links, cannot confirm, and cannot take over a session", async () => {
  const world = new World().skill("risky", "return 1", { confirm: true }).skill("big", "return 'x'.repeat(300000)");
  const token = await addCaller(world, "bot", "--skills", "risky");
  const server = await served(world);
  const operator = await mcpClient(world, { url: server.url });
  const bot = await mcpClient(world, {
    url: server.url,
    token,
    elicit: () => ({ action: "accept", content: { confirm: true } }),
  });
  expect((await bot.listTools()).tools.map(({ name }) => name)).toEqual(["risky"]);
  expect(textOf(await bot.callTool({ name: "risky" }))).toMatch(/^confirmation_required.*\nhint: It is parked/);
  await expect(bot.callTool({ name: "big" })).rejects.toThrow(/not_found/);
  expect(textOf(await bot.callTool({ name: "run", arguments: { name: "big" } }))).toMatch(/^permission_denied/);
  const { uri } = (await operator.callTool({ name: "big" })).content[1];
  await expect(bot.readResource({ uri })).rejects.toThrow(/not found/);
  const headers = {
    "mcp-session-id": operator.transport.sessionId,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  expect(
    (await server.ask("/mcp", { token, headers, body: { jsonrpc: "2.0", id: 1, method: "tools/list" } })).status,
  ).toBe(404);
});

test("any name and any schema make a tool, and the original schema still checks it", async () => {
  const names = ["a.b", "a_b", "a__b", "代码审查", "代码检查", "x".repeat(100), `${"x".repeat(100)}y`];
  const world = new World()
    .skill("a", "return input", { actions: { b: {} } })
    .skill("word", "return input.length", { input: { type: "string" }, output: { type: "integer" } })
    .skill("either", "return input", {
      input: { oneOf: [TEXT, { type: "object", properties: { n: { type: "number" } }, required: ["n"] }] },
    })
    .skill("old", "return input", {
      input: {
        $schema: "http://json-schema.org/draft-07/schema#",
        type: "object",
        definitions: { n: { type: "number" } },
        properties: { pair: { items: [{ $ref: "#/definitions/n" }], additionalItems: false } },
      },
    });
  for (const name of names) world.skill(name, `return ${JSON.stringify(name)}`);
  const client = await mcpClient(world);
  const tools = new Map((await client.listTools()).tools.map((tool) => [tool.title, tool]));
  const given = [...tools.values()].map(({ name }) => name);
  expect(given.filter((name) => !/^[\w-]{1,48}$/.test(name))).toEqual([]);
  expect(new Set(given).size).toBe(given.length);
  expect(["a:b", "a_b", "代码审查"].map((name) => tools.get(name).name)).toEqual([
    "a__b",
    "a_b",
    "skill___1fa3244c050f",
  ]);
  expect(textOf(await client.callTool({ name: tools.get("代码审查").name }))).toBe("代码审查");
  expect(tools.get("old").inputSchema).toEqual({
    type: "object",
    $defs: { n: { type: "number" } },
    properties: { pair: { prefixItems: [{ $ref: "#/$defs/n" }], items: false } },
  });
  expect(tools.get("either").inputSchema).toEqual({
    type: "object",
    properties: { text: { type: "string" }, n: { type: "number" } },
    required: [],
  });
  for (const [name, args] of [
    ["either", { text: "a", n: 1 }],
    ["old", { pair: [1, 2] }],
    ["word", { input: 1 }],
  ])
    expect(textOf(await client.callTool({ name, arguments: args }))).toMatch(/^invalid_input/);
  expect((await client.callTool({ name: "word", arguments: { input: "four" } })).structuredContent).toEqual({
    result: 4,
  });
  expect((await client.callTool({ name: "a__b" })).structuredContent).toEqual({});
});

test("a package that prints a scoped name makes a tool without the scope", REAL, async (context) => {
  needs(context, "bwrap");
  const world = new World({
    "../shout/package.json": { name: "@acme/shout", version: "1.0.0", bin: "index.cjs" },
    "../shout/index.cjs": `const printed = { name: "@acme/shout", input_schema: ${JSON.stringify(TEXT)} };
      console.log(JSON.stringify(process.argv[2] === "--schema" ? printed : { jsonrpc: "2.0", id: 1, result: "HI" }));`,
  });
  expect((await world.json(["add", "../shout", "--yes"])).error).toBeUndefined();
  const client = await mcpClient(world);
  expect((await client.listTools()).tools.filter(({ name }) => name.includes("shout"))).toMatchObject([
    { name: "shout" },
  ]);
  expect(textOf(await client.callTool({ name: "shout", arguments: { text: "hi" } }))).toBe("HI");
});

test("a client accepts the result of every output schema that Skillcell does", async () => {
  const holding = (field, schema = { type: "string" }) => ({
    type: "object",
    properties: { [field]: schema },
    required: [field],
  });
  const $id = "https://example.com/result";
  const draft7 = "http://json-schema.org/draft-07/schema#";
  const outputs = {
    a: { $id, ...holding("a") },
    b: { $id, ...holding("b", { $ref: `${$id}#/$defs/text` }), $defs: { text: { type: "string" } } },
    c: holding("c", { pattern: "^x\\-y$" }),
    d: holding("d", { $id, type: "string" }),
    e: { $schema: "http://json-schema.org/schema#", ...holding("e") },
    f: { $schema: draft7, ...holding("f", { $ref: "#text" }), definitions: { text: { $id: "#text", type: "string" } } },
    g: { $schema: draft7, ...holding("g", { $id: "#/properties/g", type: "string" }) },
  };
  const world = new World();
  for (const [name, output] of Object.entries(outputs)) world.skill(name, `return { ${name}: "x-y" }`, { output });
  const client = await mcpClient(world);
  const tools = (await client.listTools()).tools.filter(({ name }) => name in outputs);
  expect(tools.filter(({ outputSchema }) => !outputSchema).map(({ name }) => name)).toEqual(["c", "d"]);
  for (const { name } of tools) expect((await client.callTool({ name })).structuredContent).toEqual({ [name]: "x-y" });
});

test("a large result is cut, with a notice and a link to the whole", async () => {
  const code = "return { text: '汉'.repeat(100000) }";
  const client = await mcpClient(
    new World()
      .skill("plain", code)
      .skill("typed", code, { output: TEXT })
      .skill("closed", code, { output: { ...TEXT, additionalProperties: false } }),
  );
  await client.listTools();
  for (const name of ["plain", "typed", "closed"]) {
    const result = await client.callTool({ name });
    expect(Buffer.byteLength(JSON.stringify(result))).toBeLessThan(41_000);
    expect(textOf(result)).toMatch(/汉\n\n\[This result of 292.98KB was cut/);
    expect(result.structuredContent?._truncated !== undefined).toBe(name !== "plain");
    const [whole] = (await client.readResource({ uri: result.content[1].uri })).contents;
    expect(JSON.parse(whole.text).text).toBe("汉".repeat(100000));
  }
});

test("a large catalog is searched, described and run, and a tool's own name still works", async () => {
  const world = new World()
    .config({ mcp: { maxTools: 5 } })
    .skill("search", "return 'my own'")
    .skill("my-list", "return { input }", { input: { type: "array" } });
  const client = await mcpClient(world, { era: "modern" });
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["search", "describe", "run"]);
  expect((await call("search", { query: "counting todo comments" })).skills[0].name).toBe("count-todos");
  expect((await call("describe", { name: "count-todos" })).inputSchema.properties).toHaveProperty("path");
  expect(await call("run", { name: "count-todos", input: {} })).toMatchObject({ total: 0 });
  for (const name of ["count-todos", "count_todos"]) expect(await call(name)).toMatchObject({ total: 0 });
  expect((await call("describe", { name: "my_list" })).inputSchema.required).toEqual(["input"]);
  for (const name of ["my_list", "my-list@*"])
    expect(await call("run", { name, input: { input: [1] } })).toEqual({ input: [1] });
  expect(textOf(await client.callTool({ name: "run", arguments: { name: "count-todos", path: "src" } }))).toMatch(
    /^invalid_input: `run` has no field `path`/,
  );
  expect(textOf(await client.callTool({ name: "run", arguments: { name: "search" } }))).toBe("my own");
  expect(textOf(await client.callTool({ name: "run", arguments: { name: "./skills/search" } }))).toMatch(/^not_found/);
});

test("instructions are skills, resources and prompts, without the files that hold secrets", async () => {
  const written = "---\nname: guide\ndescription: How to.\n---\nRead refs/a b.md.\n";
  const world = new World({
    ...{
      "skills/guide/SKILL.md": written,
      "skills/guide/refs/a b.md": "More.",
      "skills/guide/.env": "KEY=1",
      "skills/guide/x.bin": Uint8Array.of(255, 0),
    },
    "skills/Odd_One/skill.md": "\uFEFF---\r\ndescription: Use when: odd\r\n---\r\nBody.\r\n",
  });
  const client = await mcpClient(world, { era: "modern" });
  const read = async (uri) => (await client.readResource({ uri })).contents[0];
  const { skills } = await client.request({ method: "skills/list", params: {} }, z.looseObject({}));
  expect(skills.map(({ frontmatter }) => frontmatter.description)).toEqual(["Use when: odd", "How to."]);
  expect(skills[1].resources.map(({ uri }) => uri).sort()).toEqual(
    ["SKILL.md", "refs/a%20b.md", "x.bin"].map((path) => `skill://guide/${path}`),
  );
  expect((await client.listResources()).resources.map(({ uri }) => uri)).toEqual(skills.map(({ uri }) => uri));
  expect([
    (await read(skills[1].uri)).text,
    (await read("skill://guide/refs/a%20b.md")).text,
    (await read("skill://guide/x.bin")).blob,
  ]).toEqual([written, "More.", "/wA="]);
  for (const path of [".env", "..%2FOdd_One/skill.md"])
    await expect(read(`skill://guide/${path}`)).rejects.toThrow(/not found/);
  expect((await client.getPrompt({ name: "guide" })).messages[0].content.text).toMatch(
    /^Read refs.*skill:\/\/guide\/$/s,
  );
});

test("a running call ends on the version that it began with", async () => {
  const code = (version) =>
    `context.progress(1); await new Promise((end) => setTimeout(end, 700)); return '${version}'`;
  const world = new World().skill("a", code("old"));
  const client = await mcpClient(world);
  expect(textOf(await client.callTool({ name: "a" }, { onprogress: () => world.skill("a", code("new")) }))).toBe("old");
  expect(textOf(await client.callTool({ name: "a" }))).toBe("new");
});

test("when the client closes standard input, calls are cancelled and the server exits", async () => {
  const world = new World().skill("sleep", `console.log("noise"); ${SLEEP}`);
  const { child, seen, done } = world.start(["mcp"]);
  const send = (id, method, params) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
  send(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } });
  send(2, "tools/call", { name: "sleep" });
  await until(() => expect(seen.stdout).toContain("asleep"));
  const started = descendants(child.pid);
  child.stdin.end();
  expect((await done).status).toBe(0);
  expect(
    seen.stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).jsonrpc),
  ).toEqual(["2.0", "2.0", "2.0"]);
  expect(stillAlive(started)).toEqual([]);
  expect(await runsOf(world, "sleep")).toMatchObject([{ code: "cancelled" }]);
});

test("--print-config gives each agent an entry that starts the server from anywhere", async () => {
  const world = new World();
  const print = async (agent) => (await world.cli(["mcp", "--print-config", agent, "-g"])).stdout;
  const entry = JSON.parse(await print("cursor")).mcpServers.skillcell;
  expect(entry).toEqual({
    command: process.execPath,
    args: [expect.stringMatching(/^\/.*skillcell\.cjs$/), "mcp", "--workspace", world.workspace],
    env: { SKILLCELL_HOME: world.home },
  });
  expect(parse(await print("codex")).mcp_servers.skillcell).toEqual(entry);
  expect(JSON.parse(await print("claude")).mcpServers.skillcell).toEqual({ type: "stdio", ...entry });
  expect(JSON.parse(await print("vscode")).servers.skillcell).toEqual({ type: "stdio", ...entry });
  for (const agent of ["gemini", "claude-desktop"])
    expect(JSON.parse(await print(agent)).mcpServers.skillcell).toEqual(entry);
  expect(JSON.parse(await print("copilot")).mcpServers.skillcell).toEqual({ type: "local", ...entry, tools: ["*"] });
  expect(JSON.parse(await print("opencode")).mcp.skillcell).toEqual({
    type: "local",
    command: [entry.command, ...entry.args],
    environment: entry.env,
  });
  const shared = await world.cli(["mcp", "--print-config", "claude-code"], { env: { PATH: world.user } });
  expect(JSON.parse(shared.stdout).mcpServers.skillcell).toEqual({
    type: "stdio",
    command: "skillcell",
    args: ["mcp"],
  });
  expect(shared.stderr).toContain("`skillcell` is not on your `PATH`");
  expect((await world.json(["mcp", "--print-config", "emacs"])).error.code).toBe("usage");
});
