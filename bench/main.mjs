import { spawnSync } from "node:child_process";
import { availableParallelism, cpus } from "node:os";
import { fileURLToPath } from "node:url";

/** Each runs in a process of its own, so that none inherits another's heap. Name some to run only those. */
const BENCHMARKS = {
  wholeExec: "./exec.mjs",
  execPipe: "./exec.mjs",
  stagedWrites: "./exec.mjs",
  guardHook: "./guard.mjs",
  confinedServer: "./mcp-servers.mjs",
  warmCall: "./calls.mjs",
  warmWasi: "./wasm.mjs",
  wholeCommand: "./calls.mjs",
  largeInput: "./scale.mjs",
  largeCatalog: "./scale.mjs",
  largeHistory: "./history.mjs",
  promptTurn: "./models.mjs",
  askRanking: "./models.mjs",
  jailStart: "./jail.mjs",
  warmProgram: "./jail.mjs",
  mcpCall: "./transports.mjs",
  httpCalls: "./transports.mjs",
  overload: "./transports.mjs",
  natsCall: "./nats.mjs",
  natsWorkers: "./nats.mjs",
  natsCosts: "./nats.mjs",
  addSkills: "./install.mjs",
  signedSkill: "./install.mjs",
  workflowStep: "./workflows.mjs",
  largeEach: "./workflows.mjs",
  temporalStep: "./temporal.mjs",
  largeBundle: "./workflows.mjs",
  consolePages: "./console.mjs",
  hostMemory: "./memory.mjs",
  idleCell: "./memory.mjs",
};

const names = process.argv.slice(2);
if (names[0] === "--one") {
  await (await import(BENCHMARKS[names[1]]))[names[1]]();
} else {
  console.log(`Node ${process.version}, ${process.platform}, ${availableParallelism()} cores of ${cpus()[0]?.model}\n`);
  console.log("| Work | Skillcell | Against | Ratio | Target |\n| --- | --- | --- | --- | --- |");
  for (const name of names.length > 0 ? names : Object.keys(BENCHMARKS)) {
    const node = (name === "addSkills" && process.env.SKILLS_NODE) || process.execPath;
    const { status } = spawnSync(node, [fileURLToPath(import.meta.url), "--one", name], {
      stdio: "inherit",
    });
    if (status !== 0) process.exitCode = 1;
  }
}
