import type { CallToolResult, Tool as McpTool } from "@modelcontextprotocol/server";
import type { SearchIndex } from "../../catalog/search.js";
import { CacheKind } from "../../contract/caches.js";
import { SkillcellError, toFailure } from "../../contract/errors.js";
import type { OfferedTool, ToolCatalog } from "../../inspect/tool-offer.js";
import { clip } from "../../runners/thrown.js";
import { failed } from "./results.js";
import type { McpTransport } from "./transport.js";

/* A catalog that is too large to list is offered as three tools instead: `search`, `describe` and `run`. */

const READS = { readOnlyHint: true, destructiveHint: false, openWorldHint: false };
const name = { type: "string", description: "The skill's name, as `search` gave it." };

export const FINDER_TOOLS: McpTool[] = [
  {
    name: "search",
    description: "Find the skills that can do a task. There are too many to list, so start here.",
    inputSchema: {
      type: "object",
      properties: {
        query: { type: "string", description: "A few words about the task." },
        limit: { type: "integer", minimum: 1, maximum: 50, default: 10 },
      },
      required: ["query"],
    },
    annotations: READS,
  },
  {
    name: "describe",
    description: "Show the input that a skill takes and the output that it gives.",
    inputSchema: { type: "object", properties: { name }, required: ["name"] },
    annotations: READS,
  },
  {
    name: "run",
    description: "Run a skill.",
    inputSchema: {
      type: "object",
      properties: { name, input: { type: "object", description: "What the `inputSchema` from `describe` asks for." } },
      required: ["name"],
      additionalProperties: false,
    },
    annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  },
];

export function definitionOf({ name, skill, description, input, output, hints }: OfferedTool): McpTool {
  return {
    name,
    title: skill,
    description,
    inputSchema: input.whole ?? input.schema,
    outputSchema: output?.schema,
    annotations: hints,
  };
}

export function missing(field: string): CallToolResult {
  return failed(toFailure(new SkillcellError("invalid_input", `\`${field}\` must be a string.`)));
}

const answer = (value: object): CallToolResult => ({
  content: [{ type: "text", text: JSON.stringify(value) }],
  structuredContent: { ...value },
});

const INDEXES = new CacheKind<ToolCatalog, SearchIndex<OfferedTool>>();

export async function search(
  transport: McpTransport,
  caller: string,
  { query, limit }: Record<string, unknown>,
): Promise<CallToolResult> {
  if (typeof query !== "string") return missing("query");
  const offer = await transport.refresh();
  const indexes = (await transport.host.setup()).caches.of(INDEXES);
  const index =
    indexes.get(offer) ??
    new (await import("../../catalog/search.js")).SearchIndex(
      offer.tools.map((tool) => ({ ...tool, name: tool.skill })),
    );
  indexes.set(offer, index);
  const allowed = new Set((await transport.toolsFor(caller)).map(({ skill }) => skill));
  const found = index.search(query).filter(({ item }) => allowed.has(item.skill));
  const best = found.slice(0, Math.min(50, Math.max(1, Number(limit) || 10)));
  return answer({ skills: best.map(({ item }) => ({ name: item.skill, description: clip(item.description, 400) })) });
}

export async function describe(
  transport: McpTransport,
  caller: string,
  { name }: Record<string, unknown>,
): Promise<CallToolResult> {
  if (typeof name !== "string") return missing("name");
  const found = await transport.find(name);
  const tool = (await transport.toolsFor(caller)).find((each) => each.name === found?.name);
  if (tool) return answer(definitionOf(tool));
  const hint = "`search` finds the skills here.";
  return failed(
    toFailure(new SkillcellError("not_found", `There is no skill named \`${clip(name, 300)}\`.`, { hint })),
  );
}
