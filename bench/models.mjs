import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, jsonSchema, Output } from "ai";
import { importSource } from "../scripts/import-source.mjs";
import { compare, interleave, median } from "./measure.mjs";
import { BIN, INPUT, place, SCHEMA, succeeded } from "./place.mjs";

const REPLY = JSON.stringify({
  choices: [{ message: { role: "assistant", content: JSON.stringify(INPUT) }, finish_reason: "stop" }],
  usage: { prompt_tokens: 10, completion_tokens: 5 },
});
const SERVER = `const server = require("http").createServer((request, response) => request.resume().on("end", () =>
  response.setHeader("content-type", "application/json").end(${JSON.stringify(REPLY)})));
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
process.stdin.resume().on("end", process.exit);`;

export async function promptTurn() {
  const server = spawn(process.execPath, ["-e", SERVER], { stdio: ["pipe", "pipe", "inherit"] });
  const baseUrl = `http://127.0.0.1:${Number(await once(server.stdout, "data"))}/v1`;
  const here = place({ "skills/say/skill.yaml": { prompt: "Say {{ text }}.", input: SCHEMA, output: SCHEMA } });
  mkdirSync(here.home);
  const models = [{ provider: "openai-compatible", model: "m", baseUrl }];
  writeFileSync(join(here.home, "config.yaml"), JSON.stringify({ models }));
  here.node([BIN, "approve", "say", "--yes"]);
  const runtime = await here.runtime();
  const model = createOpenAICompatible({ name: "local", baseURL: baseUrl, supportsStructuredOutputs: true })("m");
  const output = Output.object({ schema: jsonSchema(SCHEMA) });
  const times = await interleave(30, {
    ours: [async () => succeeded(await runtime.run("say", INPUT)), 100],
    sdk: [async () => (await generateText({ model, prompt: "Say hello.", output })).output, 100],
  });
  compare("One turn of a prompt skill, against the AI SDK", median(times.ours), median(times.sdk), { most: 1.5 });
  await runtime.close();
  server.stdin.end();
}

export async function askRanking() {
  const { rank } = await importSource("src/catalog/ranking.ts");
  const ranking = (count) => {
    const skills = Array.from({ length: count }, (_, n) => ({
      name: `skill-${n}`,
      description: `Does job number ${n} with the files of team ${n % 50}. 处理第${n}类文件。`,
      triggers: [`do job ${n}`, `审查.*代码${n}$`],
    }));
    return async () => {
      const { leaders } = await rank(skills, "please do job 7 with the files");
      if (leaders[0].item.name !== "skill-7") throw new Error("The wrong skill came first.");
    };
  };
  const times = await interleave(25, { large: ranking(2000), small: [ranking(200), 5] });
  compare("Triggers and search over 2,000 skills, against 200", median(times.large), median(times.small), { most: 12 });
}
