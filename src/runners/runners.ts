import type { Kind } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { instructionsRunner } from "./instructions.js";
import { jsRunner } from "./js/runner.js";
import type { Runner } from "./runner.js";
import { workflowRunner } from "./workflow.js";

const RUNNERS: Partial<Record<Kind, () => Runner | Promise<Runner>>> = {
  js: () => jsRunner,
  process: async () => (await import("./process/runner.js")).processRunner,
  wasm: async () => (await import("./wasm/runner.js")).wasmRunner,
  remote: async () => (await import("./remote/runner.js")).remoteRunner,
  workflow: () => workflowRunner,
  instructions: () => instructionsRunner,
};

export function runnerFor(kind: Kind): Runner | Promise<Runner> | undefined {
  return RUNNERS[kind]?.();
}

export function checkRunnable(kind: Kind): void {
  if (RUNNERS[kind]) return;
  throw new SkillcellError("incompatible", `This version of Skillcell lists \`${kind}\` skills, but cannot run them.`, {
    hint: `It runs these kinds: ${Object.keys(RUNNERS).join(", ")}.`,
    details: { kind },
  });
}
