import { join } from "node:path";
import type { Action, Body, Prompt } from "../../contract/contract.js";
import { SourceDocument } from "../../contract/document.js";
import { readShape } from "../../contract/document-shape.js";
import { listOf } from "../../contract/nearest.js";
import { distinctPermissions, type Permission } from "../../contract/permission.js";
import type { Findings } from "../../contract/problem.js";
import { PROMPT_LIMITS } from "../../contract/prompt.js";
import { fieldsOf } from "../../contract/schema-fields.js";
import { readDependencies } from "../dependencies.js";
import type { Section } from "../section.js";
import type { ActionKeys } from "../shape.js";
import type { SkillFiles } from "../skill-files.js";
import { toolsShape } from "./shape.js";

const TOOLS_RULES = { isLenient: () => false, isOpaque: () => true, hint: "See `docs/prompts.md`." };

function sourceOf(section: Section): Prompt["source"] {
  const { prompt = "prompt.md" } = section.keys;
  const isText = /\s|\{\{/.test(prompt) && !/^[^\n{]*\.(?:md|txt|liquid)$/i.test(prompt);
  return isText ? { text: prompt } : { file: section.ownFile("prompt", prompt) };
}

function handlerOf(file: string): Body {
  if (/\.[cm]?[jt]s$/.test(file)) return { kind: "js", entry: file, returnsErrors: false };
  return file.endsWith(".wasm")
    ? { kind: "wasm", entry: file }
    : { kind: "process", command: [`./${file}`], protocol: "json" };
}

function toolsBeside({ folder, tools }: SkillFiles, findings: Findings): ActionKeys["tools"] {
  if (!tools) return undefined;
  return readShape(new SourceDocument(join(folder, tools.name), tools.text, findings), toolsShape, TOOLS_RULES);
}

function impliedBy({ skills, commands }: Prompt): Permission[] {
  const programs = commands.flatMap(({ pipeline }) => pipeline.map(([program]) => String(program)));
  return [
    { kind: "llm" },
    ...skills.map(({ skill }): Permission => ({ kind: "skill", target: skill })),
    ...programs.map((each): Permission => ({ kind: "exec", target: each.replace(/^\{\{.*?\}\}/, ".") })),
  ];
}

/**
 * Fills in an action's prompt, with the permissions and limits that it implies. Each key comes from the first section
 * that has it.
 */
export function withPrompt(action: Action, sections: Section[], files: SkillFiles, findings: Findings): Action {
  if (action.body.kind !== "prompt") return action;
  const having = (key: keyof ActionKeys) =>
    sections.find(({ keys }) => keys[key] !== undefined) ?? (sections[0] as Section);
  const tools = having("tools").keys.tools ?? toolsBeside(files, findings) ?? [];
  const beside = files.companions.find((name) => name.startsWith("handlers/"));
  const { file = beside, answer, withInput = false } = having("post_process").keys.post_process ?? {};
  const handler = file === undefined ? undefined : having("post_process").ownFile("post_process", file);
  const prompt: Prompt = {
    source: sourceOf(having("prompt")),
    skills: tools.filter((tool) => "skill" in tool),
    commands: tools.filter((tool) => "pipeline" in tool),
    attach: having("attach").keys.attach ?? [],
    post: handler === undefined ? undefined : { file: handler, body: handlerOf(handler), answer, withInput },
  };
  const fields = fieldsOf(action.input ?? true).map(({ name }) => name);
  const unknown = prompt.attach.filter((name) => !fields.includes(name));
  if (unknown.length > 0)
    having("attach").error(["attach"], `The input has no ${listOf(unknown)}.`, "Name fields that hold paths.");
  return {
    ...action,
    body: { kind: "prompt", prompt },
    permissions: distinctPermissions([...action.permissions, ...impliedBy(prompt)]),
    limits: { ...PROMPT_LIMITS, ...action.limits },
    dependencies: readDependencies(having("dependencies"), prompt.post?.body.kind === "js" ? "js" : "process") ?? {},
  };
}
