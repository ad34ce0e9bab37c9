import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { demoFiles, priceQuote } from "./demo-skills.mjs";

const BIN = fileURLToPath(new URL("../../dist/skillcell.cjs", import.meta.url));
export const DIFF = readFileSync(new URL("../../examples/login.diff", import.meta.url), "utf8");

/** A stock service of uneven speed, and a model that always says the same. */
async function startServices() {
  let count = 0;
  const server = createServer(async ({ url }, response) => {
    const isModel = url.startsWith("/v1/");
    await sleep(isModel ? 120 : 4 + ((++count * 7) % 13) ** 3 / 25);
    const message = { role: "assistant", content: '{"summary":"One order of tea, ready to pack."}' };
    const usage = { prompt_tokens: 212, completion_tokens: 14 };
    const answer = isModel
      ? { choices: [{ index: 0, message, finish_reason: "stop" }], usage }
      : { price: url.endsWith("mug") ? null : 6.5 };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, origin: `http://127.0.0.1:${server.address().port}` };
}

/** A real server, in a folder of its own, with a history of real runs. `rounds` sets how many. */
export async function startDemo(rounds) {
  const root = mkdtempSync(join(tmpdir(), "skillcell-demo-"));
  const cwd = join(root, "tea-shop");
  const env = { ...process.env, HOME: root, SKILLCELL_HOME: join(root, "home"), SKILLCELL_TOKEN: undefined };
  const write = (name, content) => {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), typeof content === "string" ? content : JSON.stringify(content));
  };
  const cli = async (...args) =>
    JSON.parse((await promisify(execFile)(process.execPath, [BIN, ...args, "--json"], { cwd, env })).stdout);
  const { server, origin } = await startServices();
  const release = (version, label) => {
    write("skills/price-quote/skill.yaml", { ...priceQuote(version), permissions: ["skill:stock-lookup"] });
    const model = { name: "local", provider: "openai-compatible", model: "mock", baseUrl: `${origin}/v1` };
    write("../home/config.yaml", { history: { label }, models: [model] });
    return cli("approve", "price-quote", "stock-lookup", "fulfil-order", "summarize-content", "--yes");
  };
  for (const [name, content] of Object.entries(demoFiles(origin))) write(name, content);
  await release("1.3.0", "staging");
  const { token: callerToken } = await cli(
    "caller",
    "add",
    "review-bot",
    "--skills",
    "git-*,price-quote",
    "--daily-calls",
    "400",
    "--daily-cost",
    "0.5",
    "--rate",
    "600/m",
  );
  await cli(
    "schedule",
    "add",
    "count-todos",
    "--cron",
    "0 6 1 1 *",
    "--timezone",
    "Europe/Berlin",
    "--name",
    "new-year-todos",
  );
  const child = spawn(process.execPath, [BIN, "serve", "--json", "--port", "0"], {
    cwd,
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => child.kill());
  const { url, link, token } = JSON.parse((await once(child.stdout, "data"))[0]);

  async function run(skill, input, as = token) {
    const init = { method: "POST", body: JSON.stringify(input), headers: { authorization: `Bearer ${as}` } };
    return (await (await fetch(`${url}/skills/${skill}/execute?record=true`, init)).json()).run.id;
  }
  for (let round = 0; round < rounds; round++) {
    if (round === Math.floor(rounds / 2)) await release("1.4.0", "production");
    await run("price-quote", { sku: round % 9 === 1 ? "mug" : "tea-250" }, callerToken);
    for (let again = 0; again < 3; again++) await run("git-diff-analyzer", { diff_output: DIFF }, callerToken);
    if (round % 2 === 0) await run("markdown-preview", { markdown: "# Tea" });
    if (round % 3 === 0) await run("json-parse", { text: round % 12 === 3 ? "{" : "{}" });
    if (round % 5 === 0) await run("count-todos", {});
    if (round % 8 === 0) await run("fulfil-order", { sku: "tea-250" });
  }
  const runs = {
    failed: await run("price-quote", { sku: "mug" }),
    workflow: await run("fulfil-order", { sku: "mug" }),
    prompt: await run("summarize-content", { content: "A customer ordered tea-250." }),
    parked: await run("fulfil-order", { sku: "tea-250", ship: true }),
  };
  async function stop() {
    child.kill();
    await once(child, "close");
    server.close().closeAllConnections();
    rmSync(root, { recursive: true, force: true });
  }
  return { url, link, token, callerToken, runs, stop };
}

/** Each page's address, and a text that shows once it has loaded. */
export const pagesOf = ({ runs }) => ({
  catalog: ["/", "fulfil-order"],
  skill: ["/console/skills/price-quote", "ten minutes"],
  "skill-workflow": ["/console/skills/fulfil-order", "when input.ship"],
  try: ["/skills/price-quote/test", "Wrap it."],
  runs: ["/console/runs", "Waiting for confirmation"],
  "run-failed": [`/console/runs/${runs.failed}`, "Stack"],
  "run-workflow": [`/console/runs/${runs.workflow}`, "when input.ship"],
  "run-prompt": [`/console/runs/${runs.prompt}`, "Turn 1"],
  "run-parked": [`/console/runs/${runs.parked}`, "when input.ship"],
  dashboard: ["/console/dashboard", "new-year-todos"],
  figures: ["/console/dashboard/price-quote", "production"],
  empty: ["/console/runs?skill=none", "No run matches"],
});
