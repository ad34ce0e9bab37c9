/* Each server here refuses what its provider refuses, in the words that the provider's users report. */
import { expect, test } from "vitest";
import { model, promptSkill, withModel, YES } from "../../support/model.js";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";

const plain = (manifest = {}) => new World(promptSkill("p", manifest));
const CALL = { tools: [["a", {}]] };
const modelTurns = ({ messages }) => messages.filter(({ role }) => role === "assistant");
const withMessage = (change) => ({ ...CALL, edit: ({ choices }) => change(choices[0].message) });

/** Calls a tool and then answers, unless `faultIn` finds something in the model's earlier turn. */
function strictServer(first, faultIn) {
  return ({ body }) => {
    const [earlier] = modelTurns(body);
    if (!earlier) return first;
    const message = faultIn(earlier);
    return message ? { status: 400, message } : "Done.";
  };
}

test("OpenAI gets tools through the Responses API, with its reasoning back and nothing stored", async () => {
  const world = plain({ tools: ["json-parse"] });
  const script = [{ thinking: "sealed", tools: [["json-parse", { text: "1" }]] }, "Done."];
  const { turns, requests } = await withModel(world, script, { provider: "openai", model: "gpt-5.4" });
  expect(await world.output("p", {}, YES)).toBe("Done.");
  expect(requests.map(({ url }) => url)).toEqual(["/v1/responses", "/v1/responses"]);
  expect(turns[1].body).toMatchObject({ store: false, include: ["reasoning.encrypted_content"] });
  expect(turns[1].body.input.slice(-3)).toMatchObject([
    { type: "reasoning", encrypted_content: "sealed" },
    { type: "function_call", call_id: "call_1_0" },
    { type: "function_call_output", call_id: "call_1_0" },
  ]);
});

test("`provider: openai` works with a gateway that has only Chat Completions, which is found out once", async () => {
  const world = plain();
  const { turns, requests } = await withModel(world, [CALL, "Done."], {
    provider: "openai",
    speaks: "openai-compatible",
  });
  expect(await world.output("p", {}, YES)).toBe("Done.");
  expect(requests.map(({ url }) => url)).toEqual(["/v1/responses", "/v1/chat/completions", "/v1/chat/completions"]);
  expect(turns[0].body.max_completion_tokens).toBe(8192);
});

test("one request that only Chat Completions took does not keep later ones from the Responses API", async () => {
  const world = plain();
  const responses = await model([{ status: 400 }, { status: 429 }, "From Responses."], { provider: "openai" });
  const chat = await model(["From Chat.", { status: 400, message: "Function tools are not supported." }]);
  const { origin } = await serve(async ({ url, headers }, response, body) => {
    const { baseUrl } = (url === "/v1/responses" ? responses : chat).config;
    const { authorization } = headers;
    const answer = await fetch(new URL(url, baseUrl), { method: "POST", headers: { authorization }, body });
    response.writeHead(answer.status, { "content-type": "application/json" }).end(await answer.text());
  });
  world.config({ models: [{ ...responses.config, baseUrl: `${origin}/v1` }] });
  expect(await world.output("p", {}, YES)).toBe("From Chat.");
  expect(await world.output("p", {}, YES)).toBe("From Responses.");
});

test("a request that the Responses API refuses fails with that API's reason", async () => {
  const world = plain();
  await withModel(world, [{ status: 400, message: "Your input exceeds the context window." }], { provider: "openai" });
  expect((await world.error("p", {}, YES)).hint).toContain("less to read");
});

const SIGNED = withMessage(
  ({ tool_calls }) => (tool_calls[0].extra_content = { google: { thought_signature: "abc" } }),
);
const signatureOf = ({ tool_calls }) => tool_calls[0].extra_content?.google.thought_signature;
const gemini = (turn) => !signatureOf(turn) && "Function call is missing a thought_signature in functionCall parts.";

test("Gemini gets its thought signature back", async () => {
  const world = plain();
  const { turns } = await withModel(world, strictServer(SIGNED, gemini));
  expect(await world.output("p", {}, YES)).toBe("Done.");
  expect(turns.map(({ body }) => modelTurns(body).map(signatureOf))).toEqual([[], ["abc"]]);
});

test.for([
  ["to Gemini", CALL, gemini],
  ["from Gemini", SIGNED, (turn) => signatureOf(turn) && "property 'extra_content' is unsupported"],
])("a conversation can fall back %s midway", async ([, first, faultIn]) => {
  const failing = await model([first, { status: 500 }]);
  const next = await model(strictServer(first, faultIn), { name: "next" });
  expect(
    await plain()
      .config({ models: [failing.config, next.config] })
      .output("p", {}, YES),
  ).toBe("Done.");
});

test.for([
  [
    "Groq",
    "'messages.1' : for 'role:assistant' the following must be satisfied[('messages.1' : property 'reasoning_content' is unsupported)]",
  ],
  [
    "Cerebras",
    "messages.1.assistant.reasoning_content: property 'messages.1.assistant.reasoning_content' is unsupported",
  ],
])("%s, which refuses `reasoning_content`, is sent it only once", async ([, refusal]) => {
  const world = plain();
  const first = withMessage((message) => (message.reasoning = "Hm."));
  const { turns } = await withModel(
    world,
    strictServer(first, (turn) => "reasoning_content" in turn && refusal),
  );
  for (const _ of [1, 2]) expect(await world.output("p", {}, YES)).toBe("Done.");
  expect(turns).toHaveLength(5);
});

test.for(["Hm.", ""])("DeepSeek gets the `reasoning_content` %j back", async (reasoning) => {
  const world = plain();
  const first = withMessage((message) => (message.reasoning_content = reasoning));
  const refusal = "The `reasoning_content` in the thinking mode must be passed back to the API.";
  await withModel(
    world,
    strictServer(first, (turn) => turn.reasoning_content !== reasoning && refusal),
  );
  expect(await world.output("p", {}, YES)).toBe("Done.");
});

test("Anthropic gets interleaved thinking back in its order", async () => {
  const content = [
    { type: "thinking", thinking: "First.", signature: "one" },
    { type: "text", text: "I will look. " },
    { type: "tool_use", id: "toolu_1", name: "a", input: {} },
    { type: "redacted_thinking", data: "two" },
    { type: "text", text: "And again." },
    { type: "tool_use", id: "toolu_2", name: "a", input: {} },
  ];
  const world = plain();
  const { turns } = await withModel(world, [{ ...CALL, edit: (body) => (body.content = content) }, "Done."], {
    provider: "anthropic",
  });
  expect(await world.output("p", {}, YES)).toBe("Done.");
  expect(turns[1].body.messages[1].content).toEqual(content);
});

const OVERLOADED = { status: 529, message: "Overloaded" };

test("an overloaded server is tried again after waits that double", async () => {
  const world = plain();
  const { turns } = await withModel(world, [OVERLOADED, OVERLOADED, "Hi."], { provider: "anthropic" });
  const logs = [];
  expect(await world.output("p", {}, { ...YES, onLog: ({ message }) => logs.push(message) })).toBe("Hi.");
  expect([turns[1].at - turns[0].at >= 990, turns[2].at - turns[1].at >= 1990]).toEqual([true, true]);
  expect(logs).toEqual(Array(2).fill(expect.stringContaining("is busy (status 529, Overloaded)")));
});

test("the waits end in time for the call to fail with the server's reason", async () => {
  const world = plain({ limits: { timeout: "5s" } });
  await withModel(world, [OVERLOADED], { provider: "anthropic" });
  expect(await world.error("p", {}, YES)).toMatchObject({
    code: "unavailable",
    retryable: true,
    message: expect.stringContaining("Overloaded"),
  });
});
