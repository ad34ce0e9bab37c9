import type { JsonSchema } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import type { ToolCall, ToolOffer, ToolResult } from "../../contract/model.js";
import { listOf } from "../../contract/nearest.js";
import type { Validator } from "../../contract/schema-validator.js";
import type { Tools } from "../../effects/llm/conversation.js";
import { parseJson } from "../../effects/llm/json-in-text.js";
import type { Execution } from "../runner.js";
import type { Pages } from "./pages.js";
import type { PromptTool } from "./tool.js";

const MAX_CALLS_IN_A_TURN = 32;

/** The tools of one call. A tool's error is returned to the model as its result, unless the call itself has ended. */
export class Toolbox implements Tools {
  readonly #tools: PromptTool[];
  readonly #pages: Pages;
  readonly #execution: Execution;
  readonly #validatorFor: (schema: JsonSchema) => Promise<Validator>;

  constructor(
    tools: PromptTool[],
    pages: Pages,
    execution: Execution,
    validatorFor: (schema: JsonSchema) => Promise<Validator>,
  ) {
    // A duplicate name gets a numeric suffix.
    const taken = new Set(["read_more"]);
    this.#tools = tools.map((tool) => {
      let { name } = tool;
      for (let count = 2; taken.has(name); count++) name = `${tool.name}_${count}`;
      taken.add(name);
      return { ...tool, name };
    });
    this.#pages = pages;
    this.#execution = execution;
    this.#validatorFor = validatorFor;
  }

  offers(): ToolOffer[] {
    return this.#all().map(({ name, description, input }) => ({ name, description, input }));
  }

  /** Runs the tool calls in the model's order, because one may depend on what an earlier one wrote. */
  async use(calls: ToolCall[]): Promise<ToolResult[]> {
    const results: ToolResult[] = [];
    for (const [at, call] of calls.entries()) {
      const { id, name } = call;
      try {
        if (at >= MAX_CALLS_IN_A_TURN)
          throw new SkillcellError("usage", `A turn may make ${MAX_CALLS_IN_A_TURN} calls.`);
        results.push({ id, name, text: (await this.#use(call)) || "(no output)", isError: false });
      } catch (error) {
        this.#execution.cancellation.throwIfCancelled();
        if (!(error instanceof SkillcellError)) throw error;
        this.#execution.log({ level: "debug", message: `The tool \`${name}\` failed: ${error.message}` });
        const printed = typeof error.details.stdout === "string" ? `\n${error.details.stdout}`.trimEnd() : "";
        results.push({
          id,
          name,
          text: this.#pages.cut(`Error (${error.code}): ${error.message}${printed}`),
          isError: true,
        });
      }
    }
    return results;
  }

  #all(): PromptTool[] {
    const { tool } = this.#pages;
    return tool ? [...this.#tools, tool] : this.#tools;
  }

  async #use({ name, input }: ToolCall): Promise<string> {
    const tool = this.#all().find((each) => each.name === name);
    if (!tool) {
      const names = this.#all().map((each) => each.name);
      throw new SkillcellError("not_found", `There is no tool \`${name}\`. The tools are: ${listOf(names) || "none"}.`);
    }
    const { value, problem = "it is not an object" } = parseJson(input.trim() || "{}");
    if (!isRecord(value)) throw new SkillcellError("invalid_input", `The arguments are not a JSON object: ${problem}.`);
    const problems = tool.isCall ? [] : await (await this.#validatorFor(tool.input))(value, input.length);
    if (problems.length > 0)
      throw new SkillcellError("invalid_input", `${problems.map(({ message }) => message).join("; ")}.`);
    this.#execution.progress({ done: 0, message: `Using ${name}` });
    const text = await tool.use(value);
    return tool.isPaged ? text : this.#pages.cut(text);
  }
}
