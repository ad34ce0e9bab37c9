import type { Body } from "../contract/contract.js";
import { instructionsRunner } from "./instructions.js";
import { jsRunner } from "./js/runner.js";
import type { Runner } from "./runner.js";
import { workflowRunner } from "./workflow.js";

/*
 * There is one runner for each kind of skill. `Runner.prepare` does the slow work once, such as bundling or installing
 * packages, and returns a `Program`. The call path caches that program and invokes it with an `Execution` for each
 * call. A runner starts the sandbox and converts its result. Permissions and schemas are checked elsewhere.
 */

const RUNNERS: Record<Body["kind"], () => Runner | Promise<Runner>> = {
  js: () => jsRunner,
  process: async () => (await import("./process/runner.js")).processRunner,
  wasm: async () => (await import("./wasm/runner.js")).wasmRunner,
  remote: async () => (await import("./remote/runner.js")).remoteRunner,
  workflow: () => workflowRunner,
  prompt: async () => (await import("./prompt/runner.js")).promptRunner(runnerFor),
  exec: async () => (await import("./exec/runner.js")).execRunner,
  instructions: () => instructionsRunner,
};

export function runnerFor(kind: Body["kind"]): Runner | Promise<Runner> {
  return RUNNERS[kind]();
}
