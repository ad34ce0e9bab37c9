import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "acorn";
import { buildSync } from "esbuild";
import { compare, interleave, median, report } from "./measure.mjs";
import { BIN, CHECKOUT, ECHO_SKILL, INPUT, place, succeeded } from "./place.mjs";

export async function workflowStep() {
  const steps = Array.from({ length: 100 }, (_, at) => ({
    name: `s${at}`,
    skill: "echo",
    input: { text: at === 0 ? "{{ input.text }}" : `{{ steps.s${at - 1}.output.text }}` },
  }));
  const runtime = await place({ ...ECHO_SKILL, "skills/chain/skill.yaml": { steps } }).runtime();
  const chain = async () => succeeded(await runtime.run("chain", INPUT));
  const hundredCalls = async () => {
    for (const _step of steps) succeeded(await runtime.run("echo", INPUT));
  };
  const times = await interleave(100, { chain, hundredCalls });
  const [step, call] = [median(times.chain) / 100, median(times.hundredCalls) / 100];
  compare("A checkpointed step in a chain of 100, against a warm call", step, call, { most: 4 });
  await runtime.close();
}

export async function largeEach() {
  const loop = { steps: [{ skill: "echo", each: "(1..input.count)", input: { text: "item {{ item }}" } }] };
  const here = place({
    ...ECHO_SKILL,
    "skills/loop/skill.yaml": loop,
    "peak.cjs":
      'process.on("exit", () => require("fs").writeFileSync("peak", String(process.resourceUsage().maxRSS)));',
  });
  const runtime = await here.runtime();
  const each = (count) => async () => succeeded(await runtime.run("loop", { count }));
  const times = await interleave(7, { small: [each(1000), 5], large: each(10_000) });
  compare("`each` over 10,000 items, against 1,000: time", median(times.large), median(times.small), { most: 12 });
  await runtime.close();
  const peak = (count) => {
    here.node(["--require", "./peak.cjs", BIN, "run", "loop", "--input", JSON.stringify({ count })]);
    return Number(readFileSync(join(here.workspace, "peak"), "utf8")) / 1024;
  };
  compare("The same: the command's peak memory", peak(10_000), peak(1000), { most: 12, unit: "MB" });
}

/** Real libraries, as a bundler joins them. */
function realBundle() {
  const contents = ["typescript", "zod", "ajv", "yaml", "markdown-it", "liquidjs", "undici"]
    .map((name, at) => `export * as library${at} from "${name}";`)
    .join("\n");
  const options = { bundle: true, minify: true, write: false, format: "esm", platform: "node", logLevel: "error" };
  return buildSync({ stdin: { contents, resolveDir: CHECKOUT }, ...options }).outputFiles[0].text;
}

export async function largeBundle() {
  const source = realBundle();
  const here = place();
  const runtime = await here.runtime();
  let round = 0;
  let peakKb = 0;
  const analyze = async (isCached) => {
    const { run } = succeeded(await runtime.run("analyze-javascript-bundle", { path: `bundle-${round}.js` }));
    if ((run.cached === true) !== isCached) throw new Error("The cache did not do as this benchmark assumes.");
    peakKb = Math.max(peakKb, run.peakMemoryKb);
  };
  const times = await interleave(9, {
    // A new file in each round, so that the cache has no result for it.
    write: () => writeFileSync(join(here.workspace, `bundle-${++round}.js`), `${source}//${round}`),
    fresh: () => analyze(false),
    cached: () => analyze(true),
    acorn: () => parse(source, { ecmaVersion: "latest", sourceType: "module" }),
  });
  const size = (source.length / 1e6).toFixed(1);
  compare(
    `\`analyze-javascript-bundle\` on ${size} MB, against a parse by acorn`,
    median(times.fresh),
    median(times.acorn),
    { least: 10 },
  );
  report("The same, from the cache", median(times.cached), "ms");
  report("The same: the cell's peak memory", peakKb / 1024, "MB");
  await runtime.close();
}
