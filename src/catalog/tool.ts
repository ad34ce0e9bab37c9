import { type Action, type Contract, qualifiedName } from "../contract/contract.js";
import { isRecord } from "../contract/json.js";
import { type Advertised, advertiseInput, advertiseOutput } from "../contract/object-schema.js";
import type { Permission } from "../contract/permission.js";
import { sha256 } from "../disk/files.js";

const MAX_NAME = 48;
const PLAIN = /^[A-Za-z0-9-]+(?:_[A-Za-z0-9-]+)*$/;

/** One entry point of a skill, as a model is shown it. */
export interface ToolSpec {
  /** At most 48 of `[A-Za-z0-9_-]`. */
  name: string;
  /** What to call: `name` or `name:action`. */
  skill: string;
  description: string;
  triggers: string[];
  input: Advertised;
  output: Advertised | undefined;
  /** Set if only a person may start the skill. No model is offered it. */
  isUserOnly?: true;
}

/**
 * A tool's name depends on no other skill, so it is stable when skills are added. The three forms cannot collide: a
 * plain name has no `__`, an action's has no `___`, and any other ends in `___` and a hash. Gemini refuses a name that
 * starts with a digit or `-`, so that gets a `_` before it, with which no other name starts.
 */
export function toolName(qualified: string): string {
  const parts = qualified.split(":");
  const joined = parts.join("__");
  const legal = (name: string) => name.replace(/^(?=[\d-])/, "_");
  if (legal(joined).length <= MAX_NAME && parts.every((part) => PLAIN.test(part))) return legal(joined);
  const stem = joined
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^A-Za-z0-9-]+/g, "_")
    .replace(/^_|_$/g, "");
  return `${legal(stem).slice(0, MAX_NAME - 15) || "skill"}___${sha256(qualified).slice(0, 12)}`;
}

export function toolOf(contract: Contract, action: Action): ToolSpec {
  const skill = qualifiedName(contract, action);
  return {
    name: toolName(skill),
    skill,
    description: action.description || contract.description || `Runs the skill ${skill}.`,
    triggers: contract.triggers,
    input: advertiseInput(action.input),
    output: advertiseOutput(action.output),
    isUserOnly: contract.invokedBy === "user" || undefined,
  };
}

/** The skill's input, from the arguments that a model gave. */
export function inputOf({ input: { wrapper } }: Pick<ToolSpec, "input">, args: unknown = {}): unknown {
  return wrapper && isRecord(args) && Object.hasOwn(args, wrapper) ? args[wrapper] : args;
}

/** Every kind is listed, so that a new one cannot pass as read-only. A request can delete as easily as read. */
const TRAITS: Record<Permission["kind"], { changes?: true; isOutside?: true }> = {
  "fs-read": {},
  "secret-files": {},
  "fs-write": { changes: true },
  network: { changes: true, isOutside: true },
  service: { changes: true, isOutside: true },
  dns: { isOutside: true },
  llm: { isOutside: true },
  env: {},
  secret: {},
  exec: {},
  skill: {},
};

/** MCP's tool annotations, derived from every permission that a call can reach. */
export function hintsOf(
  permissions: Permission[],
): Record<"readOnlyHint" | "destructiveHint" | "openWorldHint", boolean> {
  const has = (trait: "changes" | "isOutside") => permissions.some(({ kind }) => TRAITS[kind][trait]);
  return { readOnlyHint: !has("changes"), destructiveHint: has("changes"), openWorldHint: has("isOutside") };
}
