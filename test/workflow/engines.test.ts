import { setTimeout as sleep } from "node:timers/promises";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { readContract } from "../../src/manifest/read-contract.js";
import { CHECKOUT } from "../support/world.js";
import { workflowSuite } from "./suite.js";

workflowSuite("embedded", async (world, input, { signal }) => {
  let steps: unknown;
  const onSteps = (update) => {
    steps = update.steps;
  };
  return { ...(await world.run("./flow.yaml", input, { yes: true, signal, onSteps })), steps };
});

const EXPORTS = ["workflow/interpreter", "contract/cancellation", "contract/errors"];
const { outputFiles } = await build({
  stdin: { contents: EXPORTS.map((name) => `export * from "./src/${name}.ts";`).join(""), resolveDir: CHECKOUT },
  ...{ bundle: true, write: false, platform: "browser", globalName: "parts" },
});
const NO_WORLD = "Date.now = Math.random = () => { throw new Error('The interpreter read the world.'); };";

/** The interpreter where it has no Node, no timer, no clock and no random source. Its engine is this test's own. */
workflowSuite("a bare isolate", async (world, input, { signal, origin }) => {
  const { interpret, Cancellation, SkillcellError } = runInNewContext(`${NO_WORLD}${outputFiles[0].text}; parts`);
  const manifest = { name: "flow.yaml", text: world.read("flow.yaml") };
  const { contract } = readContract({ folder: "/", manifest, ignored: [], companions: [], hashes: {}, errors: [] });
  const failure = (code, message, retryable = false) => ({
    error: { code, message, hint: "", retryable, details: {} },
  });
  const ending = new Cancellation();
  signal?.addEventListener("abort", () => ending.cancel(new SkillcellError("cancelled", "Cancelled.")));
  let steps: unknown;
  const conclusion = await interpret(contract.main.body.workflow, input, {
    ...{ os: process.platform, startedAt: 0, ending, now: Date.now, sleep: (ms) => sleep(ms) },
    report(states) {
      steps = states;
    },
    async call({ unit, role, input: given, timeoutMs = 30_000 }, cancellation) {
      const controller = new AbortController();
      const unwatch = cancellation.watch(() => controller.abort());
      const timer = setTimeout(() => controller.abort(), timeoutMs);
      try {
        const body = JSON.stringify({ ...given, key: `${unit} ${role}` });
        const answer = await (await fetch(origin, { method: "POST", body, signal: controller.signal })).json();
        return answer.error ? failure("skill_failed", answer.error, answer.retryable) : answer;
      } catch (error) {
        if (!controller.signal.aborted) throw error;
        return failure(cancellation.reason ? "cancelled" : "timeout", "Ended.");
      } finally {
        unwatch();
        clearTimeout(timer);
      }
    },
  });
  return JSON.parse(JSON.stringify({ ...conclusion, steps }));
});
