/*
 * Checks the protocol against a real model under `llama-server`, and not the quality of its answers. The argument is a
 * `.gguf` file, or a folder with SmolLM2 as Hugging Face has it.
 */
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { createRuntime } from "../../dist/index.js";
import { convert } from "./gguf.mjs";

const [given] = process.argv.slice(2);
if (!given) {
  console.error("Usage: npm run test:local-model -- <a .gguf file, or a folder with SmolLM2>");
  process.exit(2);
}
const root = mkdtempSync(join(tmpdir(), "skillcell-local-model-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));
const file = given.endsWith(".gguf") ? given : join(root, "model.gguf");
if (file !== given) convert(given, file);

async function until(what, isDone, intervalMs = 100) {
  for (const end = Date.now() + 300e3; !(await isDone().catch(() => false)); await sleep(intervalMs))
    assert(Date.now() < end, `Waited in vain until ${what}.`);
}

const probe = createServer().listen(0, "127.0.0.1");
await once(probe, "listening");
const { port } = probe.address();
await once(probe.close(), "close");
const flags = "--host 127.0.0.1 --ctx-size 1024 --parallel 1 --threads 1 --temp 0 --metrics --no-warmup --offline";
const server = spawn("llama-server", ["--model", file, "--port", String(port), ...flags.split(" ")], {
  stdio: "ignore",
});
process.on("exit", () => server.kill("SIGKILL"));
server.on("exit", (status) => assert.fail(`\`llama-server\` ended with status ${status}.`));
const origin = `http://127.0.0.1:${port}`;
await until("the model is loaded", async () => (await fetch(`${origin}/health`)).ok);

async function metric(name) {
  const text = await (await fetch(`${origin}/metrics`)).text();
  return Number(new RegExp(`^llamacpp:${name} (\\S+)`, "m").exec(text)[1]);
}

const STORY = "Write a very long story about a bridge.";
/** The schema of the skill `endless` makes the model write more tokens than this. */
const LEAST_TOKENS = 400;
const COLOR = {
  type: "object",
  properties: { color: { enum: ["red", "green", "blue"] }, isDark: { type: "boolean" } },
  required: ["color", "isDark"],
  additionalProperties: false,
};
const SKILLS = {
  color: { prompt: "What color is grass?", output: COLOR },
  capital: { prompt: "What is the capital of France? Answer in one word." },
  story: { prompt: STORY },
  capped: { prompt: STORY, limits: { tokens: 60 } },
  endless: {
    prompt: "Count.",
    output: {
      type: "object",
      properties: { all: { type: "array", items: { type: "integer" }, minItems: LEAST_TOKENS } },
      required: ["all"],
    },
  },
  long: { prompt: "word ".repeat(1500) },
};
const workspace = join(root, "workspace");
for (const [name, { prompt, limits, ...manifest }] of Object.entries(SKILLS)) {
  const folder = join(workspace, "skills", name);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "prompt.md"), prompt);
  writeFileSync(
    join(folder, "skill.yaml"),
    JSON.stringify({ name, prompt: "prompt.md", limits: { timeout: "15m", ...limits }, ...manifest }),
  );
}
const local = { provider: "openai-compatible", model: "local", baseUrl: `${origin}/v1`, maxTokens: 800 };
const models = [
  { ...local, name: "chat" },
  { ...local, name: "brief", maxTokens: 8 },
  { ...local, name: "responses", provider: "openai" },
  { ...local, name: "messages", provider: "anthropic" },
];
writeFileSync(join(root, "config.yaml"), JSON.stringify({ models }));
const runtime = await createRuntime({ workspace, home: join(root, "home"), config: join(root, "config.yaml") });
const run = (skill, model, more) => runtime.run(skill, {}, { yes: true, model, ...more });

async function check(claim, work) {
  const started = Date.now();
  try {
    const seen = await work();
    console.log(`ok      ${claim} (${Date.now() - started} ms): ${JSON.stringify(seen)}`);
  } catch (error) {
    console.log(`FAILED  ${claim}\n${error.stack}`);
    process.exitCode = 1;
  }
}

/** Reads a run's record, which is written shortly after the run. */
async function turnsOf(id) {
  const command = [fileURLToPath(new URL("../../dist/skillcell.cjs", import.meta.url)), "runs", "show", id, "--json"];
  const options = { cwd: workspace, env: { ...process.env, SKILLCELL_HOME: join(root, "home") } };
  let shown;
  await until(
    "the run is recorded",
    async () => (shown = await promisify(execFile)(process.execPath, command, options)),
  );
  return JSON.parse(shown.stdout).notes.turns;
}

async function succeeded(skill, model) {
  const {
    output,
    error,
    run: { id },
  } = await run(skill, model);
  assert.equal(error, undefined, error?.message);
  return { output, turns: await turnsOf(id) };
}

await check("the record has the server's token counts", async () => {
  const { output, turns } = await succeeded("capital", "chat");
  const counted = { input: await metric("prompt_tokens_total"), output: await metric("tokens_predicted_total") };
  assert.deepEqual(
    turns.map(({ tokens, estimated }) => [tokens, estimated]),
    [[counted, undefined]],
  );
  return { output, counted };
});

await check("the first answer fits the schema", async () => {
  const { output, turns } = await succeeded("color", "chat");
  assert.deepEqual([Object.keys(output).sort(), turns.length], [["color", "isDark"], 1]);
  return output;
});

for (const model of ["responses", "messages"]) {
  await check(`the server's \`/${model}\` gives an answer, with token counts`, async () => {
    const {
      output,
      turns: [{ tokens, estimated }],
    } = await succeeded("capital", model);
    assert(output.length > 0 && tokens.input > 0 && tokens.output > 0 && !estimated);
    return { output, tokens };
  });
}

await check("`maxTokens` cuts the answer", async () => {
  const before = await metric("tokens_predicted_total");
  const { error } = await run("story", "brief");
  assert.deepEqual(
    [error?.code, error?.details.type, await metric("tokens_predicted_total")],
    ["invalid_output", "cut_off", before + 8],
  );
  return error.details.text;
});

await check("`limits.tokens` ends the call", async () => {
  const before = await metric("tokens_predicted_total");
  const { error } = await run("capped", "chat");
  assert.deepEqual([error?.code, error?.details.limit], ["resource_exhausted", "tokens"]);
  assert((await metric("tokens_predicted_total")) - before < 60);
  return error.message;
});

await check("a prompt beyond the context is refused, with the right hint", async () => {
  const { error } = await run("long", "chat");
  assert.deepEqual([error?.code, error?.retryable], ["unavailable", false]);
  assert.match(error.hint, /less to read/);
  return error.message;
});

await check("cancelling the call stops the server's work", async () => {
  const controller = new AbortController();
  const running = run("endless", "chat", { signal: controller.signal });
  const slot = async () => (await (await fetch(`${origin}/slots`)).json())[0];
  await until("the model works", async () => (await slot()).is_processing);
  controller.abort();
  assert.equal((await running).error?.code, "cancelled");
  // The server may overlook a closed connection while other requests keep waking it, so these are far apart.
  await until("the model rests", async () => !(await slot()).is_processing, 3000);
  const { n_decoded: written } = [(await slot()).next_token].flat()[0];
  assert(written < LEAST_TOKENS, `The model wrote ${written} tokens.`);
  return { written };
});

await runtime.close();
process.exit();
