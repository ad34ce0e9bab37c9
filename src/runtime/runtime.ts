import { type Listing, listSkills } from "../catalog/listing.js";
import type { Result } from "../contract/result.js";
import { runSkill } from "./call-path.js";
import { Host } from "./host.js";
import type { RunOptions, RuntimeOptions } from "./options.js";

export interface Runtime {
  /** Calls a skill, by `name[:action][@range]` or by path. A failure is a result: this never throws. */
  run<Output = unknown>(skill: string, input?: unknown, options?: RunOptions): Promise<Result<Output>>;
  /** Runs no skill's code. */
  list(): Promise<Listing>;
  /** Cancels the calls under way, and ends every process that the runtime started. */
  close(): Promise<void>;
}

/** Rejects, with a `code`, if the workspace is no folder or the configuration is invalid. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  const host = new Host(options, true);
  await host.setup();
  return {
    run: <Output>(skill: string, input?: unknown, more?: RunOptions) =>
      runSkill(host, skill, input, more ?? {}) as Promise<Result<Output>>,
    list: async () => listSkills((await host.setup()).catalog),
    close: () => host.close(),
  };
}
