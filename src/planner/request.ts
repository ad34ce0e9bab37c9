import type { Setup } from "../resolution/resolver.js";
import type { Host } from "../runtime/index.js";

/*
 * The planner is behind `skillcell ask`. It chooses a skill for a request in words (`choose.ts`), fills in that skill's input
 * (`fill.ts`), or has a model draft a workflow (`draft.ts`). It prints nothing, and reaches the person through this interface.
 */

export interface UserRequest {
  host: Host;
  setup: Setup;
  /** The request, in the person's words. */
  request: string;
  hasModel: boolean;
  /** Whether a drafted plan will be saved as a skill, so that its name must be free. */
  isSaved: boolean;
  /** Returns the model's answer, which fits the schema. */
  askModel<Answer>(system: string, prompt: string, schema: object): Promise<Answer>;
  /** Returns the index of the person's choice, or nothing if nobody can be asked. */
  askWhich(question: string, choices: string[]): Promise<number | undefined>;
  /** Returns what the person types for a field, or nothing if nobody can be asked. */
  askForField(name: string): Promise<string | undefined>;
  readText(path: string, format: string | undefined): Promise<string>;
}
