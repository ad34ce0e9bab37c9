import { Readable } from "node:stream";
import { type Listing, listSkills } from "../catalog/listing.js";
import type { ExecOutput } from "../contract/exec.js";
import type { Result } from "../contract/result.js";
import type { ToolDefinition } from "../inspect/tool-definitions.js";
import type { ExecOptions, RunOptions, RuntimeOptions } from "../runtime/index.js";
import { runSkill } from "../runtime/index.js";
import { RunFiles } from "../transfer/store.js";
import { createHost } from "./host.js";

/** Runs skills from your own program, with the same checks, sandboxes and records as the `skillcell` command. */
export interface Runtime {
  /**
   * Calls a skill, by `name[:action][@range]` or by path. This never rejects: a failure is a result with `ok: false`.
   *
   * @example
   * const result = await runtime.run<{ total: number }>("count-todos", { path: "src" });
   * if (result.ok) console.log(result.output.total);
   * else console.error(result.error.code, result.error.hint);
   */
  run<Output = unknown>(skill: string, input?: unknown, options?: RunOptions): Promise<Result<Output>>;
  /**
   * Runs a program and its arguments in a jail, under a skill's grant. This never rejects. An exit status other than 0
   * is the failure `skill_failed`, whose `details` have `exitCode`, `stdout` and `stderr`.
   *
   * @example
   * const result = await runtime.exec("pdf", ["python3", "fill.py", "form.pdf"]);
   * console.log(result.ok ? result.output.stdout : result.error.message);
   */
  exec(skill: string, argv: readonly string[], options?: ExecOptions): Promise<Result<ExecOutput>>;
  /**
   * Opens one of the `files` of a result, as it was when that call ended. It rejects with `not_found` for any other path, for
   * a file that has expired, and for a run that is not the given caller's.
   *
   * @example
   * const { run, files = [] } = await runtime.run("report", {}, { files: { csv } });
   * for (const { path } of files) await writeFile(basename(path), await runtime.openFile(run.id, path));
   */
  openFile(runId: string, path: string, options?: { caller?: string }): Promise<Readable>;
  /**
   * Lists the skills that can be run here, and the problems of those that do not load. No skill's code runs.
   *
   * @example
   * const { skills } = await runtime.list();
   * for (const { name, version } of skills) console.log(name, version);
   */
  list(): Promise<Listing>;
  /**
   * Describes each skill and action as a tool for a model. No skill's code runs.
   *
   * @example
   * const tools = (await runtime.tools())
   *   .filter((tool) => tool.approved)
   *   .map(({ name, description, inputSchema }) => ({ name, description, input_schema: inputSchema }));
   */
  tools(): Promise<ToolDefinition[]>;
  /** Cancels the calls under way, and ends every process that the runtime started. */
  close(): Promise<void>;
}

/**
 * Creates a runtime. Reuse it for many calls, because it keeps sandboxes warm between them. It rejects, with a `code`,
 * if the workspace is not a folder or the configuration is invalid.
 *
 * @example
 * import { createRuntime } from "skillcell";
 *
 * const runtime = await createRuntime({ workspace: "." });
 * try {
 *   console.log(await runtime.run("count-todos", { path: "src" }));
 * } finally {
 *   await runtime.close();
 * }
 */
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
    openFile: async (runId, path, { caller = "" } = {}) => {
      const stored = new RunFiles(host.home, String(runId), caller);
      return stored.open(stored.get(String(path)));
    },
    list: async () => listSkills((await host.setup()).catalog),
    tools: async () => (await import("../inspect/tool-definitions.js")).toolDefinitions(host),
    close: () => host.close(),
  };
}
