import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const CACHE = "node_modules/.cache/skillcell-workflows";

/**
 * Temporal captures a stack for each promise, which is most of a step's cost in its isolate. Only a preload can disable
 * that.
 */
const NO_STACKS = "Error.stackTraceLimit = undefined;";

/** The packages that Temporal's bundler adds to our code. */
export const WORKFLOW_LIBRARIES = ["@temporalio/workflow", "@temporalio/common"].map((name) => `node_modules/${name}`);

/**
 * Wraps the workflow code with Temporal's own bundler, so that no worker has to. Bundling takes seconds, so the last
 * result is cached.
 */
export async function wrapWorkflows({ workflows, converter }, version, outfile) {
  const sources = JSON.stringify([version, workflows, converter, readFileSync(new URL(import.meta.url), "utf8")]);
  const cached = join(CACHE, `${createHash("sha256").update(sources).digest("hex")}.js`);
  if (!existsSync(cached)) {
    const { bundleWorkflowCode, DefaultLogger } = await import("@temporalio/worker");
    rmSync(CACHE, { recursive: true, force: true });
    mkdirSync(CACHE, { recursive: true });
    const written = (name, code) => {
      writeFileSync(join(CACHE, name), code);
      return resolve(CACHE, name);
    };
    const { code } = await bundleWorkflowCode({
      workflowsPath: written("workflows.js", workflows),
      payloadConverterPath: written("converter.js", converter),
      preloadModules: [written("preload.js", NO_STACKS)],
      logger: new DefaultLogger("WARN"),
      // The source map then holds no path of the machine that built it, and no copy of the sources.
      webpackConfigHook: (config) => ({
        ...config,
        devtool: "inline-nosources-cheap-source-map",
        output: { ...config.output, devtoolModuleFilenameTemplate: "[resource-path]" },
      }),
    });
    writeFileSync(cached, code);
  }
  copyFileSync(cached, outfile);
}
