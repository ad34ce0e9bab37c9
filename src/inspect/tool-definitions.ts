import type { Host } from "../runtime/index.js";
import { currentOffer } from "./tool-offer.js";

/** A skill or an action, as a model is shown it. */
export interface ToolDefinition {
  /** At most 48 of `[A-Za-z0-9_-]`. The name stays the same when other skills change. */
  name: string;
  /** The reference to pass to `run`. */
  skill: string;
  description: string;
  /** JSON Schema 2020-12, of an object. */
  inputSchema: Record<string, unknown>;
  /** If the skill's input need not be an object, the field of `inputSchema` that wraps it. */
  inputField?: string;
  /** Whether the tool can run with no further approval. */
  approved: boolean;
}

export async function toolDefinitions(host: Host): Promise<ToolDefinition[]> {
  const { named, withheld } = await currentOffer(host);
  const waiting = new Set(withheld);
  return [...named.values()]
    .filter(({ isUserOnly }) => !isUserOnly)
    .map((tool) => {
      const { name, skill, description, input } = tool;
      return {
        name,
        skill,
        description,
        inputSchema: structuredClone(input.schema),
        inputField: input.wrapper,
        approved: !waiting.has(tool),
      };
    });
}
