import { SkillcellError } from "../../contract/errors.js";
import { type Limits, limitExceeded } from "../../contract/limits.js";
import type { PromptTool } from "./tool.js";

/** The size of a page, in characters. */
export const PAGE = 12_000;

const INPUT = {
  type: "object",
  properties: { handle: { type: "string" }, offset: { type: "integer", minimum: 0 } },
  required: ["handle", "offset"],
};

/** Holds long texts back, and gives them to the model a page at a time. */
export class Pages {
  readonly #texts = new Map<string, string>();
  readonly #limits: Limits;
  #heldBytes = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** The `read_more` tool, which is offered only after a text has been truncated. */
  get tool(): PromptTool | undefined {
    if (this.#texts.size === 0) return undefined;
    return {
      name: "read_more",
      description: "Read on in a text that was cut. The mark at the cut gives the handle and the offset.",
      input: INPUT,
      isPaged: true,
      use: async ({ handle, offset }) => this.#page(String(handle), Number(offset), PAGE),
    };
  }

  cut(text: string, size = PAGE): string {
    if (text.length <= size) return text;
    this.#heldBytes += 2 * text.length;
    if (this.#heldBytes > this.#limits.memory) throw limitExceeded("memory", this.#limits);
    const handle = `text-${this.#texts.size + 1}`;
    this.#texts.set(handle, text);
    return this.#page(handle, 0, size);
  }

  #page(handle: string, offset: number, size: number): string {
    const text = this.#texts.get(handle);
    if (text === undefined) throw new SkillcellError("not_found", `No text has the handle \`${handle}\`.`);
    if (offset + size >= text.length) return text.slice(offset) || `The text ends at ${text.length}.`;
    const most = text.slice(offset, offset + size).replace(/[\ud800-\udbff]$/, "");
    const lineEnd = most.lastIndexOf("\n") + 1;
    const page = lineEnd > size / 2 ? most.slice(0, lineEnd) : most;
    const next = { handle, offset: offset + page.length };
    return `${page}\n[Cut at ${next.offset} of ${text.length} characters. For more, call read_more with ${JSON.stringify(next)}]`;
  }
}
