import { type Action, type Body, type JsonSchema, kindOf } from "../contract/contract.js";
import type { Limits } from "../contract/limits.js";
import { distinctPermissions } from "../contract/permission.js";
import { findSchemaProblem } from "../contract/schema-compiler.js";
import { readDependencies } from "./dependencies.js";
import { readEngines } from "./engines.js";
import type { Section } from "./section.js";

function readSchema(section: Section, side: "input" | "output"): JsonSchema | undefined {
  const key = section.oneOf(side, `${side}_schema`, `${side}Schema`);
  const schema = key && section.keys[key];
  const problem = schema === undefined ? undefined : findSchemaProblem(schema);
  if (key && problem) {
    const hint = "Describe each field under `properties`, and list the needed ones under `required`.";
    section.error([key, ...problem.path], `\`${key}\` is not a valid JSON Schema: ${problem.message}.`, hint);
  }
  return schema;
}

function readLimits({ keys: { execution, sandbox, limits } }: Section): Partial<Limits> {
  const spelled = {
    timeout: execution?.timeout_ms,
    memory: sandbox?.memoryLimitMB,
    cpu: sandbox?.cpuTimeLimitMS,
    requestTimeout: sandbox?.networkTimeoutMS,
  };
  return { ...Object.fromEntries(Object.entries(spelled).filter(([, amount]) => amount !== undefined)), ...limits };
}

function readEnvironment(section: Section): Record<string, string> {
  const { environment = {} } = section.keys;
  for (const [name, value] of Object.entries(environment)) {
    if (/^[A-Za-z_]\w*$/.test(name) && !value.includes("\0")) continue;
    section.error(
      ["environment", name],
      `\`${name}\` cannot be a variable.`,
      "Use letters, digits and `_` in its name.",
    );
  }
  return environment;
}

/** Limits, variables and engines merge with the inherited ones. Any other key replaces what it would inherit. */
export function readAction(section: Section, body: Body, inherited: Action): Action {
  const { keys } = section;
  if (keys.isolation === "cell" && body.kind === "process") {
    section.error(["isolation"], "A `command` cannot run in a cell.", "Use `jail` or `gvisor`, or leave the key out.");
  }
  return {
    description: keys.description?.trim() ?? inherited.description,
    body,
    input: readSchema(section, "input") ?? inherited.input,
    output: readSchema(section, "output") ?? inherited.output,
    permissions: distinctPermissions(keys.permissions ?? inherited.permissions),
    limits: { ...inherited.limits, ...readLimits(section) },
    dependencies: readDependencies(section, kindOf(body)) ?? inherited.dependencies,
    requirements: keys.requirements ?? inherited.requirements,
    environment: { ...inherited.environment, ...readEnvironment(section) },
    engines: { ...inherited.engines, ...readEngines(section) },
    isolation: keys.isolation ?? inherited.isolation,
    writes: keys.writes ?? inherited.writes,
    confirm: keys.confirm ?? inherited.confirm,
    cacheMs: keys.cache ?? inherited.cacheMs,
  };
}
