import type { JsonSchema } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { NotJson, toJson } from "../../contract/json.js";
import { MAX_VALUE_DEPTH } from "../../contract/limits.js";
import type { Answer, Message, ToolCall, ToolOffer, ToolResult, Turn } from "../../contract/model.js";
import type { Validator } from "../../contract/schema-validator.js";
import { jsonCandidates, parseJson, withoutThinking } from "./json-in-text.js";

const CORRECTIONS = 2;

export interface Tools {
  offers(): ToolOffer[];
  use(calls: ToolCall[]): Promise<ToolResult[]>;
}

/** The required format of an answer. With `isText`, the text is validated as it is, and not parsed as JSON. */
export interface AnswerFormat {
  schema: JsonSchema;
  isText: boolean;
  check: Validator;
}

interface Conversation {
  system: string;
  prompt: string;
  form?: AnswerFormat;
  tools?: Tools;
  ask(turn: Turn): Promise<Answer>;
}

async function problemsIn(value: unknown, size: number, { check }: AnswerFormat): Promise<string[]> {
  try {
    toJson(value, { depth: MAX_VALUE_DEPTH, size: Number.POSITIVE_INFINITY });
  } catch (error) {
    if (error instanceof NotJson) return [error.message];
    throw error;
  }
  return (await check(value, size)).map(({ message }) => message);
}

async function read(
  text: string,
  form: AnswerFormat | undefined,
): Promise<{ value: unknown } | { problems: string[] }> {
  if (text === "") return { problems: ["it is empty"] };
  if (!form) return { value: text };
  let first: string[] | undefined;
  for (const candidate of form.isText ? [text] : jsonCandidates(text)) {
    const { value, problem } = form.isText ? { value: text, problem: undefined } : parseJson(candidate);
    const problems = problem ? [`it is not valid JSON: ${problem}`] : await problemsIn(value, candidate.length, form);
    if (problems.length === 0) return { value };
    first ??= problems;
  }
  return { problems: first ?? ["it holds no JSON"] };
}

function instructionOf({ schema, isText }: AnswerFormat): string {
  const shown = JSON.stringify(schema);
  if (!isText) return `Your final answer is one JSON value that fits this JSON Schema, and nothing else:\n${shown}`;
  return shown === '{"type":"string"}'
    ? ""
    : `Your final answer is plain text, without quotes, that fits this:\n${shown}`;
}

/** Runs turns until the model answers in the required format. `ask` enforces the limit on turns. */
export async function converse({
  system,
  prompt,
  form,
  tools,
  ask,
}: Conversation): Promise<{ text: string; value: unknown }> {
  const fixed = {
    system: [system, form && instructionOf(form)].filter(Boolean).join("\n\n"),
    ...(form && !form.isText && { schema: form.schema }),
  };
  let messages: Message[] = [{ user: prompt }];
  for (let corrections = 0; ; ) {
    const answer = await ask({ ...fixed, messages, tools: tools?.offers() ?? [], isCorrection: corrections > 0 });
    if (tools && answer.calls.length > 0) {
      messages = [...messages, { model: answer }, { results: await tools.use(answer.calls) }];
      continue;
    }
    const text = withoutThinking(answer.text);
    const outcome = await read(text, form);
    if ("value" in outcome) return { text, value: outcome.value };
    const problems = outcome.problems.join("; ");
    if (corrections++ === CORRECTIONS) {
      throw new SkillcellError(
        "invalid_output",
        `The model gave no fitting answer in ${corrections} tries: ${problems}.`,
        {
          hint: "Try a stronger model, or a simpler schema.",
          details: { faults: outcome.problems, text: text.slice(0, 1000) },
        },
      );
    }
    const user = `That answer cannot be used: ${problems}. Give the whole answer again, corrected.`;
    messages = [...messages, { model: { ...answer, calls: [] } }, { user }];
  }
}
