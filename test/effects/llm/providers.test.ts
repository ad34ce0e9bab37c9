import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { KEY, model, object, PROVIDERS, promptSkill, withModel, YES } from "../../support/model.js";
import { needs, REAL } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { CHECKOUT, World } from "../../support/world.js";

const NUMBER = { output: object({ n: { type: "integer" } }) };
const plain = (manifest = {}) => new World(promptSkill("p", manifest));

describe.for(PROVIDERS)("%s", (provider) => {
  test("the sample searches with each value as one argument, and sorts the causes", REAL, async (context) => {
    for (const program of ["bwrap", "python3"]) needs(context, program);
    const world = new World();
    cpSync(join(CHECKOUT, "test/samples"), world.workspace, { recursive: true });
    world.write({ "notes.md": "x\nsay x; echo y\n$(id) 'a\"\n" });
    const search = (input) => ["search_file", { file: "notes.md", ...input }];
    const bad = [
      search({ word: "x", lines: 501 }),
      search({}),
      ["search_file", provider === "anthropic" ? [] : "{word"],
      ["rm", {}],
    ];
    const good = [search({ word: "x; echo y" }), search({ word: "$(id) 'a\"" }), search({ word: "x", file: "none" })];
    const { turns } = await withModel(world, [{ tools: good }, { tools: bad }, { json: { causes: ["b", "a", "b"] } }], {
      provider,
    });
    const { output } = await world.json(["run", "./prompt-bundle", "--file_path", "notes.md", "--yes"]);
    expect(output).toEqual({ causes: ["a", "b"] });
    expect(turns[0].said).toBe(
      "Search notes.md for errors and list their likely causes. If there are none, give an empty list.",
    );
    expect(turns[0].tools.search_file).toMatchObject({
      required: ["word", "file"],
      properties: { lines: { maximum: 500 } },
    });
    expect(turns[0].schema?.required).toEqual(provider === "openai-compatible" ? undefined : ["causes"]);
    expect(turns[1].results).toEqual(["say x; echo y\n", "$(id) 'a\"\n", expect.stringContaining("No such file")]);
    expect(turns[2].results).toEqual(
      ["`lines` must be <= 500", "`word` is required", "not a JSON object", "no tool `rm`"].map((part) =>
        expect.stringContaining(part),
      ),
    );
  });

  test(
    "a tool's schema is one that the provider takes, and the call is held to the original",
    REAL,
    async (context) => {
      needs(context, "bwrap");
      const parameters = { type: "object", properties: { words: { type: "array" } }, anyOf: [{ required: ["words"] }] };
      const world = plain({ tools: [{ name: "say", command: "echo {{words}}", parameters }, "list"] });
      world.skill("list", "return input", { input: { type: ["array", "string"] } });
      const { turns } = await withModel(
        world,
        [
          {
            tools: [
              ["say", {}],
              ["say", { words: ["a", "b"] }],
            ],
          },
          "Hi.",
        ],
        { provider },
      );
      await world.output("p", {}, YES);
      expect(turns[1].results).toEqual([expect.stringContaining("invalid_input"), "a b\n"]);
    },
  );

  test("a wrong key is not tried again, and is not repeated", async () => {
    const world = plain();
    process.env.WRONG_KEY = "sk-wrong-0123456789";
    const { requests } = await withModel(world, ["a"], { provider, apiKey: { env: "WRONG_KEY" } });
    const error = await world.error("p", {}, YES);
    expect(error).toMatchObject({ code: "unavailable", retryable: false, hint: "Check `WRONG_KEY`." });
    expect([error.message, requests.length]).toEqual([
      "No model answered. `main`: status 401, Incorrect API key: <key>.",
      1,
    ]);
  });

  test("a 429 is waited out, and a 500 is tried again", async () => {
    const world = plain();
    const { turns } = await withModel(
      world,
      [{ status: 429, headers: { "retry-after": "1" } }, { status: 500 }, "Hi."],
      { provider },
    );
    expect(await world.output("p", {}, YES)).toBe("Hi.");
    expect(turns[1].at - turns[0].at).toBeGreaterThanOrEqual(990);
  });

  test.for([
    [{ stop: "refusal", text: "No." }, { code: "skill_failed", details: { type: "refusal", text: "No." } }, 1],
    [{ stop: "cut", text: '{"n": 1}' }, { code: "invalid_output", details: { type: "cut_off" } }, 1],
    [{ tools: [["again", {}]] }, { code: "resource_exhausted", details: { limit: "turns", allowed: 25 } }, 25],
    [{ text: "" }, { code: "invalid_output", details: { faults: ["it is empty"] } }, 3],
  ])("%j ends the call", async ([reply, error, count]) => {
    const world = plain(NUMBER);
    const { turns } = await withModel(world, [reply], { provider });
    expect([await world.error("p", {}, YES), turns.length]).toMatchObject([error, count]);
    expect(Object.keys(turns[0].body)).toContain(provider === "openai" ? "max_output_tokens" : "max_tokens");
  });

  test("a schema that the server refuses is left to the prompt from then on", async () => {
    const world = plain(NUMBER);
    const { turns } = await withModel(world, ({ schema }) => (schema ? { status: 400 } : { json: { n: 1 } }), {
      provider,
    });
    for (const _ of [1, 2]) expect(await world.output("p", {}, YES)).toEqual({ n: 1 });
    expect(turns.map(({ schema, system }) => [schema !== undefined, system.includes('"integer"')])).toEqual([
      [true, true],
      [false, true],
      [false, true],
    ]);
  });
});

test.for([
  [404, '{"error":"model not found"}', "model not found", "`baseUrl`"],
  [400, `[{"error":{"message":"bad\\n${KEY}"}}]`, "bad <key>", "`baseUrl`"],
  [400, '{"object":"error","message":"over the context length"}', "over the context length", "less to read"],
  [400, '{"error":{"message":"m does not support tools"}}', "m does not support tools", "can call them"],
  [404, "404 page not found\n", "404 page not found", "`baseUrl`"],
  [404, "<html>No.</html>", "Not Found", "`baseUrl`"],
  [200, '{"error":{"message":"No credit."}}', "No credit", "`baseUrl`"],
])("a server's %i with %s is told in its words", async ([status, body, reason, hint]) => {
  const { origin } = await serve((_request, response) => response.writeHead(status).end(body));
  const settings = { provider: "openai-compatible", model: "m", baseUrl: origin, apiKey: { env: "TEST_MODEL_KEY" } };
  expect(
    await plain()
      .config({ models: [settings] })
      .error("p", {}, YES),
  ).toMatchObject({
    message: `No model answered. \`m\`: status ${status}, ${reason}.`,
    hint: expect.stringContaining(hint),
  });
});

test.for([
  [4000, 1],
  [25_000, 0],
  [25 * 1024, 0],
])("a server that counts %i tokens of a long prompt gives %i warnings", async ([count, warnings]) => {
  const world = plain();
  await withModel(world, [{ text: "Hi.", usage: [count, 1] }]);
  const logs = [];
  await world.output("p", { text: "word ".repeat(20_000) }, { ...YES, onLog: ({ message }) => logs.push(message) });
  expect(logs).toEqual(Array(warnings).fill(expect.stringContaining("may have cut the prompt")));
});

test.for([2050, 4095, 4096, 16_384])(
  "an answer to a prompt that was truncated to %i tokens is not used",
  async (count) => {
    const world = plain();
    const small = await withModel(world, () => ({ text: "From a part.", usage: [count, 1] }));
    const input = { text: "word ".repeat(20_000) };
    expect((await world.run("p", input, YES)).error).toMatchObject({
      code: "unavailable",
      retryable: false,
      message: expect.stringContaining(`truncated the prompt to ${count} tokens`),
      hint: expect.stringContaining("OLLAMA_CONTEXT_LENGTH"),
    });
    const large = await model([{ text: "From the whole.", usage: [20_100, 1] }]);
    world.config({ models: [small.config, { ...large.config, name: "large" }] });
    expect(JSON.stringify(await world.output("p", input, YES))).toContain("From the whole.");
  },
);

test("`doctor` checks keys and mail settings, shows no password, and sends nothing", async () => {
  const { config, requests } = await model(["Hi."]);
  const email = { smtp: { env: "TEST_SMTP" }, from: "bot@example.com", recipients: ["*"] };
  const world = new World().config({
    models: [config, { ...config, name: "b", apiKey: { env: "UNSET_KEY" } }],
    services: { email },
  });
  const found = async (TEST_SMTP) =>
    (await world.json(["doctor"], { env: { TEST_SMTP } })).findings.filter(({ subject }) =>
      /^(?:model|service)/.test(subject),
    );
  expect(await found("127.0.0.1:25")).toMatchObject([
    { subject: "model main", state: "ok" },
    { subject: "model b", state: "warning", message: "`UNSET_KEY` holds no key." },
    { subject: "service email", state: "warning", fix: expect.stringContaining("smtps://") },
  ]);
  expect((await found("smtp://bot:password1@127.0.0.1:25")).at(-1)).toMatchObject({
    state: "ok",
    message: "Through 127.0.0.1:25. No mail was sent.",
  });
  expect(requests).toEqual([]);
});

test("signed thinking goes back with its turn", async () => {
  const world = plain();
  const { turns } = await withModel(world, [{ thinking: "Hm.", tools: [["a", {}]] }, "Done."], {
    provider: "anthropic",
  });
  expect(await world.output("p", {}, YES)).toBe("Done.");
  expect(turns[1].body.messages[1].content[0]).toEqual({ type: "thinking", thinking: "Hm.", signature: "signed" });
});

test("models are tried in order, a long `Retry-After` holds for later calls, and `model` picks one", async () => {
  const busy = await model([{ status: 429, headers: { "retry-after": new Date(Date.now() + 600e3).toUTCString() } }], {
    name: "busy",
  });
  const broken = await model([{ status: 500 }], { name: "broken", provider: "anthropic" });
  const good = await model((_turn, count) => (count === 1 ? { tools: [["a", {}]] } : "Hi."), { name: "good" });
  const keyless = { ...good.config, name: "keyless", apiKey: { env: "UNSET_KEY" } };
  const world = plain().config({ models: [keyless, busy.config, broken.config, good.config] });
  for (const _ of [1, 2]) expect(await world.output("p", {}, YES)).toBe("Hi.");
  expect([busy, broken, good].map(({ turns }) => turns.length)).toEqual([1, 2, 3]);
  const { retryable, details } = await world.error("p", {}, { ...YES, model: "busy" });
  expect([retryable, details.retryAfterMs > 500e3]).toEqual([true, true]);
  expect(await world.json(["run", "p", "--yes", "--model", "goood"])).toMatchObject({
    status: 2,
    error: { hint: "Did you mean `good`?" },
  });
});

test("a redirect is not followed, and a model that hangs gives way to the next", async () => {
  const good = await model(["Hi."], { name: "good" });
  const moved = await model([{ status: 307, headers: { location: `${good.config.baseUrl}/chat/completions` } }]);
  const hung = await model(() => new Promise(() => undefined), { name: "hung", timeout: "200ms" });
  const world = plain().config({ models: [moved.config, hung.config, good.config] });
  const logs = [];
  expect(await world.output("p", {}, { ...YES, onLog: ({ message }) => logs.push(message) })).toBe("Hi.");
  expect(logs).toEqual([expect.stringContaining("status 307"), expect.stringContaining("no answer within 200ms")]);
});

test("requests at once are bounded, and a timeout closes its request", async () => {
  const world = plain().write(promptSkill("slow", { limits: { timeout: "2s" } }, "Hang."));
  let [open, most] = [0, 0];
  const script = async ({ said }) => {
    if (said === "Hang.") return new Promise(() => undefined);
    most = Math.max(most, ++open);
    await sleep(100);
    open--;
    return "Hi.";
  };
  const { turns } = await withModel(world, script, { concurrency: 2 });
  await Promise.all(Array.from({ length: 6 }, () => world.output("p", {}, YES)));
  expect([most, (await world.error("slow", {}, YES)).code]).toEqual([2, "timeout"]);
  await expect.poll(() => turns.at(-1).response.destroyed).toBe(true);
});

test.for([
  ["ANTHROPIC_API_KEY", "anthropic"],
  ["OPENAI_API_KEY", "openai"],
])("with only %s, the error shows lines that load", async ([variable, provider]) => {
  const world = plain();
  const env = { ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", [variable]: KEY };
  const { status, error } = await world.json(["run", "p", "--yes"], { env });
  const lines = error.hint.split("\n").slice(1).join("\n");
  expect([status, lines]).toEqual([
    5,
    `models:\n  - provider: ${provider}\n    model: <a model's id>\n    apiKey: { env: ${variable} }`,
  ]);
  expect(await world.config(lines).cli(["list"])).toMatchObject({ status: 0, stderr: "" });
});

test.for([
  [{ provider: "openai-compatible", model: "m" }, "`baseUrl` is missing"],
  [{ provider: "anthropic", model: "m", apiKey: KEY }, "It must name a variable"],
  [{ provider: "anthropic", model: "m", baseURL: "http://127.0.0.1:1" }, "not a known key"],
  [{ provider: "openai", model: "m", baseUrl: `http://me:${KEY}@127.0.0.1:1/v1` }, "a user or a password"],
  [{ provider: "openai", model: "m", baseUrl: `http://127.0.0.1:1/v1?key=${KEY}` }, "a query"],
  [{ provider: "openai", model: "m", baseUrl: "http://127.0.0.1:1/v1/chat/completions" }, "ends before"],
  [{ provider: "openai", model: "m", baseUrl: "127.0.0.1:1" }, "must be a URL"],
])("the model %j is refused", async ([settings, part]) => {
  const { status, stderr } = await new World().config({ models: [settings] }).cli(["list"]);
  expect([status, stderr, stderr.includes(KEY)]).toEqual([2, expect.stringContaining(part), false]);
});

test("only a command that uses a model reads the SDK", async () => {
  const world = plain().write({
    "spy.cjs": `const fs = require("node:fs"), { readFileSync } = fs;
      let isRead = false;
      fs.readFileSync = (path, ...more) => ((isRead ||= /ai-sdk/.test(path)), readFileSync(path, ...more));
      process.on("exit", () => console.error(isRead));`,
  });
  await withModel(world, ["Hi."]);
  const loads = async (...args) =>
    (await world.cli(args, { env: { NODE_OPTIONS: "--require ./spy.cjs" } })).stderr.trim();
  const seen = [
    await loads("run", "json-parse", "1"),
    await loads("ask", "--explain", "say"),
    await loads("run", "p", "--yes"),
  ];
  expect(seen).toEqual(["false", "false", "true"]);
});
