import * as z from "zod";
import type { Path } from "../contract/document.js";
import { duration, limitsShape, mapping, megabytes, permissionList, share } from "../contract/document-shape.js";
import { MAX_WAIT_MS } from "../contract/limits.js";
import { postProcessShape, toolsShape } from "./prompt/shape.js";
import { isStepData, isStepText, stepShape } from "./workflow/shape.js";

const text = z.string();
const texts = z.array(text);
const textOrList = z.union([text.transform((one) => [one]), texts]);
const milliseconds = z.number().positive().max(MAX_WAIT_MS);
const schema = z
  .union([z.boolean(), z.record(text, z.unknown())], { error: "It must be a JSON Schema, such as `{ type: object }`." })
  .meta({ id: "jsonSchema" });
const dependencies = z.union([z.record(text, text), texts]);
const also = (key: string) => ({ description: `Another spelling of \`${key}\`.` });

const actionKeys = {
  description: text.describe("What the skill does, and when to use it."),
  entry: text.describe("The TypeScript, JavaScript or WebAssembly file to run."),
  command: z
    .array(z.union([text, texts]), { error: "It must be a list: the program, then one item for each argument." })
    .min(1)
    .describe("A program and its arguments, as templates. No shell is involved."),
  args: z
    .array(z.union([text, texts]), { error: "It must be a list, with one item for each argument." })
    .describe("The arguments of a WebAssembly `entry`, as templates."),
  protocol: z.enum(["json", "text", "jsonrpc"]).describe("How a program takes its input and gives its output."),
  stdin: text.describe("A template for a program's standard input, in place of the input as JSON."),
  prompt: text.describe("The prompt's file, or its text."),
  tools: toolsShape.describe("The skills and commands that a prompt may use."),
  attach: textOrList.describe("Input fields that name files to give the model with the prompt."),
  post_process: postProcessShape.describe("A handler that makes the output from the model's answer."),
  steps: z.array(stepShape).describe("A workflow's steps."),
  result: z.unknown().describe("A workflow's output."),
  url: text.describe("A JSON-RPC 2.0 endpoint."),
  method: text.describe("The JSON-RPC method. By default the action's name, or the skill's."),
  headers: z.record(text, text).describe("Sent to a `url`. `<secret:NAME>` stands for a secret."),
  mcp: z
    .preprocess(
      (given) => (typeof given === "string" ? { url: given } : Array.isArray(given) ? { command: given } : given),
      mapping({
        url: text,
        command: texts.min(1),
        tool: text,
        pin: text,
        tools: z.literal("all"),
        transport: z.literal("sse"),
        cwd: text,
        background: z.boolean(),
      }),
    )
    .describe("A tool of an MCP server, or all of its tools. The server is reached by `url` or started by `command`."),
  input: schema.describe("The input's JSON Schema: 2020-12, or draft-07 where it says so."),
  output: schema.describe("The output's JSON Schema."),
  permissions: permissionList("grant").describe("What the skill asks for. The user grants it."),
  limits: limitsShape.describe("A call that passes a limit is stopped."),
  requirements: z
    .array(mapping({ name: text, check: text, message: text }).required({ name: true }))
    .describe("Programs that must be installed."),
  dependencies: dependencies.describe("Registry packages and their version ranges."),
  engines: mapping({ skillcell: text, node: text }).describe("Version ranges that the skill works with."),
  environment: z.record(text, text).describe("Fixed variables."),
  writes: z.enum(["staged", "direct"]).describe("With `direct`, a program's writes are not staged."),
  isolation: z.enum(["cell", "jail", "gvisor"]).describe("The sandbox to run in."),
  confirm: z.boolean().describe("Ask a person before each call."),
  cache: duration.describe("How long a result may be reused for the same input."),

  input_schema: schema.meta(also("input")),
  inputSchema: schema.meta(also("input")),
  output_schema: schema.meta(also("output")),
  outputSchema: schema.meta(also("output")),
  runtime: text.meta(also("engines.node")),
  runtimeCompatibility: texts.meta(also("engines.skillcell")),
  execution: mapping({ language: text, runtime: text, timeout_ms: milliseconds, dependencies }).meta(also("entry")),
  sandbox: mapping({ memoryLimitMB: megabytes, cpuTimeLimitMS: milliseconds, networkTimeoutMS: milliseconds }).meta(
    also("limits"),
  ),
};

const actionShape = mapping(actionKeys);

export const MANIFEST_VERSION = 1;

export const manifestShape = mapping({
  $schema: text,
  manifestVersion: z.literal(MANIFEST_VERSION).describe("The version of this format."),
  name: text.describe("Text without `/`, `@` or `:`. By default the name in `SKILL.md`, or the folder's."),
  version: text.describe("A semantic version. Default: 0.0.0."),
  ...actionKeys,
  actions: z.record(text, actionShape).describe("Named entry points. Each inherits the keys that it leaves out."),
  uses: z.record(text, text).describe("Skills to install with this one, and their sources."),
  triggers: textOrList.describe("Phrases or patterns that select this skill."),
  priority: z.number().describe("Among matching triggers, the highest wins."),
  applies: z
    .union([
      textOrList.transform((names) => ({ files: names, packages: names })),
      mapping({ files: textOrList, packages: textOrList }).transform(({ files = [], packages = [] }) => ({
        files,
        packages,
      })),
    ])
    .describe("Files or packages that make the skill relevant to a project."),
  timezone: text,
  owner: text,
  cost: z
    .number()
    .nonnegative()
    .max(1e9)
    .describe("What one call costs, in a unit of your own. Stats and quotas add it up."),
  sla: z
    .preprocess(
      (given) => (typeof given === "string" ? { max: given } : given),
      mapping({ p50: duration, p95: duration, p99: duration, max: duration, errorRate: share }),
    )
    .describe("Bounds that `runs stats` checks. A bare time is `max`."),
  workflow: text.meta(also("name")),
  trigger: textOrList.meta(also("triggers")),
  protocolVersion: z.unknown().describe("Accepted and ignored."),
});

export type ActionKeys = z.output<typeof actionShape>;
export type ManifestKeys = z.output<typeof manifestShape>;

/** The same path whether it starts at the top or within an action. */
function withinAction(path: Path): Path {
  return path[0] === "actions" ? path.slice(2) : path;
}

const OPAQUE_KEYS = /^(?:(?:in|out)put(?:_schema|Schema)?|result|tools|post_process)$/;
const TEXT_KEYS =
  /^(?:name|workflow|version|description|owner|command|args|stdin|headers|mcp|engines|environment|dependencies|triggers?)$/;

export const MANIFEST_RULES = {
  isLenient: (path: Path): boolean =>
    !["limits", "sandbox", "mcp", "steps", "tools", "post_process"].includes(String(withinAction(path)[0])),
  isOpaque: (path: Path): boolean => OPAQUE_KEYS.test(String(withinAction(path)[0])) || isStepData(withinAction(path)),
  isText: (path: Path): boolean =>
    (TEXT_KEYS.test(String(withinAction(path)[0])) && withinAction(path).join() !== "mcp,background") ||
    isStepText(withinAction(path)),
  hint: "Every key is described in `docs/manifest.md`.",
};

/** The manifest's JSON Schema, for editors. */
export function manifestJsonSchema(): object {
  return { title: "Skillcell manifest", ...z.toJSONSchema(manifestShape, { io: "input", target: "draft-7" }) };
}
