import type { ToolDefinition } from "../api/runtime.js";
import type { Host } from "../runtime/host.js";
import { currentOffer } from "./tool-offer.js";

export async function toolDefinitions(host: Host): Promise<ToolDefinition[]> {
  const { named, withheld } = await currentOffer(host);
  const waiting = new Set(withheld);
  return Array.from(named.values(), (tool) => {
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
