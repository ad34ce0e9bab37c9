import type { Action, Body, Contract, Prompt } from "./contract.js";
import { DEFAULT_LIMITS } from "./limits.js";

export const PROMPT_LIMITS = { timeout: 300_000, turns: 25 };
export const POST_PROCESS = "post_process";
/** The action by which a model follows a skill's `SKILL.md`. */
export const ASK_ACTION = "ask";

export function promptOf({ body }: Pick<Action, "body">): Prompt | undefined {
  return body.kind === "prompt" ? body.prompt : undefined;
}

/** A prompt's commands and its handler. Each is a nested call that only the prompt can make, by the reference `:name`. */
export function partsOf(action: Action): Action[] {
  const { commands = [], post } = promptOf(action) ?? {};
  const part = (name: string, body: Body, timeout = DEFAULT_LIMITS.timeout): Action => ({
    ...action,
    name,
    body,
    limits: { ...action.limits, timeout },
    permissions: action.permissions.filter(({ kind }) => kind !== "llm" && kind !== "skill"),
    input: undefined,
    output: undefined,
    confirm: false,
    cacheMs: undefined,
  });
  const tools = commands.map(({ name, pipeline, input, timeoutMs }) => ({
    ...part(name, { kind: "process", command: [], pipeline, protocol: "text" }, timeoutMs),
    input,
  }));
  return post ? [...tools, part(POST_PROCESS, post.body, action.limits.timeout)] : tools;
}

function isInstructions({ instructionsFile, main }: Contract): boolean {
  return instructionsFile !== undefined && (!main || main.body.kind === "instructions");
}

/** The implicit `ask` action. Approvals do not show it, so it does not declare `llm`, and its caller must add that permission. */
export function askAction(contract: Contract): Action | undefined {
  if (!isInstructions(contract)) return undefined;
  const { instructionsFile: instructions = "", description, actions, main } = contract;
  const skills = actions.map(({ name }) => ({ skill: `${contract.name}:${name}`, name }));
  return {
    name: ASK_ACTION,
    description,
    body: { kind: "prompt", prompt: { source: { instructions }, skills, commands: [], attach: [] } },
    input: { type: "object", properties: { request: { type: "string" } }, required: ["request"] },
    output: { type: "string" },
    permissions: skills.map(({ skill }) => ({ kind: "skill", target: skill })),
    limits: PROMPT_LIMITS,
    dependencies: {},
    requirements: [],
    environment: {},
    engines: main?.engines ?? {},
    confirm: main?.confirm ?? false,
  };
}
