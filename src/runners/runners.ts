import type { Body } from "../contract/contract.js";
import { instructionsRunner } from "./instructions.js";
import { jsRunner } from "./js/runner.js";
import type { Runner } from "./runner.js";
import { workflowRunner } from "./workflow.js";

const RUNNERS: Record<Body["kind"], () => Runner | Promise<Runner>> = {
  js: () => jsRunner,
  process: async () => (await import("./process/runner.js")).processRunner,
  wasm: async () => (await import("./wasm/runner.js")).wasmRunner,
  remote: async () => (await import("./remote/runner.js")).remoteRunner,
  workflow: () => workflowRunner,
  prompt: async () => (await import("./prompt/runner.js")).promptRunner,
  exec: async () => (await import("./exec/runner.js")).execRunner,
  instructions: () => instructionsRunner,
};

export function runnerFor(kind: Body["kind"]): Runner | Promise<Runner> {
  return RUNNERS[kind]();
}
