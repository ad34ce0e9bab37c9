import { type Action, installPathOf, isMcp, type RemoteBody } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { asName, type PinnedTool } from "../contract/mcp.js";
import type { ContentCache } from "../disk/content-cache.js";
import type { Fingerprints } from "../disk/fingerprints.js";
import { ToolPins } from "../policy/tool-pins.js";
import type { CatalogEntry } from "./scan.js";

/** A tool with an invalid schema cannot be an action, and neither can a second tool with one name. */
async function callable(tools: PinnedTool[], cache: ContentCache): Promise<PinnedTool[]> {
  const isValid = await cache.remember(["tool schemas", tools.map(({ pin }) => pin)], async () => {
    const { findSchemaProblem } = await import("../contract/schema-compiler.js");
    return tools.map(
      ({ inputSchema, outputSchema = true }) => !findSchemaProblem(inputSchema) && !findSchemaProblem(outputSchema),
    );
  });
  const names = tools.map(({ name }) => asName(name));
  return tools.filter((_tool, at) => isValid[at] && names.indexOf(names[at] as string) === at);
}

/** Gives a skill with `tools: all` one action for each tool that is pinned in the home folder. */
export async function withServerTools(
  entry: CatalogEntry,
  home: string,
  cache: ContentCache,
  fingerprints: Fingerprints,
): Promise<CatalogEntry> {
  const { contract } = entry;
  const main = contract?.main;
  if (!main || !isMcp(main.body) || !main.body.hasAllTools) return entry;
  const pins = new ToolPins(home, installPathOf(entry));
  if (!fingerprints.add(pins.file)) return entry;
  try {
    const actions = (await callable(pins.read()?.tools ?? [], cache)).map(
      ({ name, description, inputSchema, outputSchema }): Action => ({
        ...main,
        name: asName(name),
        description: typeof description === "string" ? description : "",
        input: inputSchema,
        output: outputSchema,
        body: { ...(main.body as RemoteBody), method: name },
      }),
    );
    return { ...entry, contract: { ...contract, actions } };
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    return { ...entry, warnings: [...entry.warnings, { path: pins.file, message: error.message, hint: error.hint }] };
  }
}
