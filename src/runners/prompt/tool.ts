import type { ToolOffer } from "../../contract/model.js";

/** A tool that a prompt skill offers to its model. */
export interface PromptTool extends ToolOffer {
  /**
   * Set if the tool is a nested call. The call path then validates the input, against a schema that may be stricter.
   */
  isCall?: true;
  /** Set where the result is already one page. */
  isPaged?: true;
  use(input: Record<string, unknown>): Promise<string>;
}
