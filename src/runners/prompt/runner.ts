import { type Action, entryPoints, type JsonSchema, type Prompt } from "../../contract/contract.js";
import { isRecord } from "../../contract/json.js";
import type { Answer } from "../../contract/model.js";
import { isFilePermission } from "../../contract/permission.js";
import { POST_PROCESS, partsOf, promptOf } from "../../contract/prompt.js";
import { fieldsOf, shapeOf, takesPath } from "../../contract/schema-fields.js";
import type { Validator } from "../../contract/schema-validator.js";
import { validatorFor } from "../../disk/validators.js";
import { type AnswerFormat, converse } from "../../effects/llm/conversation.js";
import type { Execution, Runner, RunnerLookup, Subject } from "../runner.js";
import { withinTimeout } from "../within-timeout.js";
import { commandTool, skillTools } from "./call-tools.js";
import { documentTools, readFileTool, readForModel } from "./file-tools.js";
import { PAGE, Pages } from "./pages.js";
import type { PromptTool } from "./tool.js";
import { Toolbox } from "./toolbox.js";
import { ownFileName, type Wording, wordingOf } from "./wording.js";

/** The total size of the attached files, in characters. */
const ATTACHED = 5 * PAGE;

interface Prepared {
  action: Action;
  prompt: Prompt;
  wording: Wording;
  form: AnswerFormat | undefined;
  documents: PromptTool[];
  /** The input fields whose paths must exist. */
  readPaths: string[];
  validator(schema: JsonSchema): Promise<Validator>;
}

function pathsIn(input: unknown, fields: string[]): string[] {
  return isRecord(input) ? [...new Set(fields.flatMap((field) => input[field] ?? []).map(String))] : [];
}

/**
 * Lists the path fields to check before the model runs. If the skill cannot write, each path must exist: a model that
 * is told of a missing log may report that it has no errors.
 */
function readPathsOf({ skill: { contract }, action }: Subject, { skills, attach }: Prompt): string[] {
  const { input = true, permissions } = action;
  const mayWrite =
    skills.some(({ skill }) => !skill.startsWith(`${contract.name}:`)) ||
    entryPoints(contract).some((each) => each.permissions.some(({ kind }) => kind === "fs-write"));
  if (mayWrite || !permissions.some(isFilePermission)) return [];
  return fieldsOf(input).flatMap((field) =>
    takesPath(input, field) && !attach.includes(field.name) ? field.name : [],
  );
}

async function attachments({ attach }: Prompt, { input, perform }: Execution, pages: Pages): Promise<string[]> {
  const paths = pathsIn(input, attach);
  const texts: string[] = [];
  let room = ATTACHED;
  for (const [at, path] of paths.entries()) {
    const text = pages.cut(await readForModel(perform, path), Math.max(500, Math.floor(room / (paths.length - at))));
    room -= text.length;
    texts.push(`The file ${JSON.stringify(path)}, with a number and a tab before each line:\n${text}`);
  }
  return texts;
}

async function answer(
  { action, prompt, wording, form, documents, readPaths, validator }: Prepared,
  execution: Execution,
) {
  const { input, perform, grant, progress } = execution;
  for (const path of pathsIn(input, readPaths)) await perform("fs.stat", { path });
  const pages = new Pages(execution.limits);
  const tools = prompt.commands.map((each) => commandTool(each, execution));
  for (const each of prompt.skills) tools.push(...(await skillTools(each, execution)));
  if ([...action.permissions, ...grant.permissions].some(isFilePermission)) tools.push(readFileTool(execution));
  const { value } = await converse({
    system: wording.system,
    prompt: [wording.prompt(input), ...(await attachments(prompt, execution, pages))].join("\n\n"),
    form,
    tools: new Toolbox([...tools, ...documents], pages, execution, validator),
    ask(turn) {
      progress({ done: 0, message: "Waiting for the model" });
      return perform("llm.turn", turn) as Promise<Answer>;
    },
  });
  if (!prompt.post) return value;
  return perform("call", {
    skill: `:${POST_PROCESS}`,
    input: prompt.post.withInput ? { input, answer: value } : value,
  });
}

/** Calls `question` with the runner of each part of a prompt, which are its commands and its handler. */
async function eachPart<Value>(
  runnerFor: RunnerLookup,
  subject: Omit<Subject, "borrowed">,
  question: (runner: Runner, part: Omit<Subject, "borrowed">) => Promise<Value> | undefined,
): Promise<Value[]> {
  const answers: Value[] = [];
  for (const action of partsOf(subject.action)) {
    const given = await question(await runnerFor(action.body.kind), { ...subject, action });
    if (given !== undefined) answers.push(given);
  }
  return answers;
}

function checkedWording(subject: Omit<Subject, "borrowed">): Wording {
  const prompt = promptOf(subject.action) as Prompt;
  if (prompt.post) ownFileName(subject, prompt.post.file);
  return wordingOf(subject, prompt);
}

/**
 * The prompt runner handles only text, in the host. Every turn, file read and tool is an effect, and the skill's code
 * runs in a sandbox.
 */
export const promptRunner = (runnerFor: RunnerLookup): Runner => ({
  findDependencies: async (subject, facilities) =>
    (await eachPart(runnerFor, subject, (runner, part) => runner.findDependencies?.(part, facilities))).flat(),
  findBorrowed: async (subject, facilities) =>
    Object.assign(
      {},
      ...(await eachPart(runnerFor, subject, (runner, part) => runner.findBorrowed?.(part, facilities))),
    ),

  async check(subject, facilities) {
    checkedWording(subject);
    return (await eachPart(runnerFor, subject, (runner, part) => runner.check?.(part, facilities)))[0];
  },

  async prepare(subject, { contentCache }) {
    const { action } = subject;
    const prompt = promptOf(action) as Prompt;
    const validator = (schema: JsonSchema) => validatorFor(schema, true, contentCache);
    const schema = prompt.post?.answer ?? action.output;
    const { types = [] } = schema === undefined ? {} : shapeOf(schema, schema);
    const prepared: Prepared = {
      action,
      prompt,
      validator,
      wording: checkedWording(subject),
      readPaths: readPathsOf(subject, prompt),
      form:
        schema === undefined
          ? undefined
          : { schema, isText: types.join() === "string", check: await validator(schema) },
      documents: "instructions" in prompt.source ? documentTools(subject, prompt.source.instructions) : [],
    };
    return (execution) => withinTimeout(execution, () => answer(prepared, execution));
  },
});
