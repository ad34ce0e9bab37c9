import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { createAgent, FakeToolCallingModel } from "langchain";
import { expect, test } from "vitest";
import { skillTools as aiTools } from "../../../dist/ai-sdk.js";
import { skillTools as langchainTools } from "../../../dist/langchain.js";
import { World } from "../../support/world.js";

const INPUT = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
const world = () =>
  new World()
    .skill("double", "return { n: input.n * 2 }", { input: INPUT, description: "Double." })
    .skill("writer", "return 1", { permissions: ["fs-write"] });
const CALLS = [
  ["double", { n: 2 }],
  ["double", { n: "two" }],
  ["writer", {}],
];
const SKILLS = { skills: ["double", "writer"] };

test("a LangChain agent calls a skill and sees coded errors", async () => {
  const runtime = await world().runtime();
  const tools = await langchainTools(runtime, SKILLS);
  const model = new FakeToolCallingModel({
    toolCalls: [CALLS.map(([name, args], id) => ({ name, args, id: `c${id}` })), []],
  });
  const { messages } = await createAgent({ model, tools }).invoke({ messages: [{ role: "user", content: "Go." }] });
  const answers = messages
    .filter(({ type }) => type === "tool")
    .map(({ status, content }) => [status, content.split(": ")[0]]);
  expect(answers).toEqual([
    ["success", '{"n":4}'],
    ["error", "invalid_input"],
    ["error", "approval_required"],
  ]);
  expect(tools[0].schema).toEqual(INPUT);
  await expect(tools[0].invoke({})).rejects.toMatchObject({ code: "invalid_input" });
  expect((await langchainTools(runtime)).map(({ name }) => name)).not.toContain("writer");
  await expect(langchainTools(runtime, { skills: ["none"] })).rejects.toMatchObject({ code: "not_found" });
});

test("an AI SDK loop calls a skill and sees coded errors", async () => {
  const calls = CALLS.map(([toolName, args], id) => ({
    type: "tool-call",
    toolCallId: `c${id}`,
    toolName,
    input: JSON.stringify(args),
  }));
  const turns = [
    [calls, "tool-calls"],
    [[{ type: "text", text: "Done." }], "stop"],
  ];
  const model = new MockLanguageModelV3({
    async doGenerate() {
      const [content, unified] = turns.shift();
      return { content, finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
    },
  });
  const tools = await aiTools(await world().runtime(), SKILLS);
  expect((await generateText({ model, tools, prompt: "Go.", stopWhen: stepCountIs(3) })).text).toBe("Done.");
  expect(model.doGenerateCalls[0].tools[0]).toMatchObject({
    name: "double",
    description: "Double.",
    inputSchema: INPUT,
  });
  expect(model.doGenerateCalls[1].prompt.at(-1).content.map(({ output }) => output.value)).toEqual([
    { n: 4 },
    expect.stringMatching(/^invalid_input: /),
    expect.stringMatching(/^approval_required: /),
  ]);
});

test("export prints each provider's format", async () => {
  const here = world();
  const print = async (...flags) => JSON.parse((await here.cli(["export", "double", ...flags])).stdout);
  expect(await print()).toEqual([
    { type: "function", function: { name: "double", description: "Double.", parameters: INPUT } },
  ]);
  expect(await print("--format", "anthropic")).toEqual([
    { name: "double", description: "Double.", input_schema: INPUT },
  ]);
});
