import { Readable } from "node:stream";
import { type Listing, listSkills } from "../catalog/listing.js";
import type { ExecOutput } from "../contract/exec.js";
import type { Result } from "../contract/result.js";
import type { ToolDefinition } from "../inspect/tool-definitions.js";
import type { ExecOptions, RunOptions, RuntimeOptions } from "../runtime/index.js";
import { runSkill } from "../runtime/index.js";
import { createHost } from "./host.js";

export interface Runtime {
  /** Calls a skill, by `name[:action][@range]` or by path. A failure is a result: this never throws. */
  run<Output = unknown>(skill: string, input?: unknown, options?: RunOptions): Promise<Result<Output>>;
  /**
   * Runs a program and its arguments in a jail, under a skill's grant. This never throws. A status other than 0 is the
   * failure `skill_failed`, whose `details` have `exitCode`, `stdout` and `stderr`.
   *
   * @example
   * const result = await runtime.exec("pdf", ["python3", "fill.py", "form.pdf"]);
   * console.log(result.ok ? result.output.stdout : result.error.message);
   */
  exec(skill: string, argv: readonly string[], options?: ExecOptions): Promise<Result<ExecOutput>>;
  /** Runs no skill's code. */
  list(): Promise<Listing>;
  /** Runs no skill's code. */
  tools(): Promise<ToolDefinition[]>;
  /** Cancels the calls under way, and ends every process that the runtime started. */
  close(): Promise<void>;
}

/** Rejects, with a `code`, if the workspace is no folder or the configuration is invalid. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  // A program that names its workspace gets the same results from whichever folder it is started in.
  const host = createHost({ ...options, cwd: options.workspace }, true);
  await host.setup();
  return {
    run: <Output>(skill: string, input?: unknown, more?: RunOptions) =>
      runSkill(host, skill, input, more ?? {}) as Promise<Result<Output>>,
    exec: (skill, argv, { stdin, stdout, stderr, ...more } = {}) => {
      const input = () => (stdin instanceof Readable ? stdin : Readable.from([stdin], { objectMode: false }));
      const exec = {
        stdin: stdin ? { open: input } : undefined,
        stdout: stdout && { open: () => stdout },
        stderr: stderr && { open: () => stderr },
      };
      return runSkill(host, skill, { argv }, { ...more, exec }) as Promise<Result<ExecOutput>>;
    },
    list: async () => listSkills((await host.setup()).catalog),
    tools: async () => (await import("../inspect/tool-definitions.js")).toolDefinitions(host),
    close: () => host.close(),
  };
}
