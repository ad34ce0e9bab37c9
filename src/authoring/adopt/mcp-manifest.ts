import { Document } from "yaml";
import { SkillcellError } from "../../contract/errors.js";
import { asName, type PinnedTool } from "../../contract/mcp.js";
import { findSchemaProblem } from "../../contract/schema-compiler.js";
import type { ServerKeys } from "./mcp-server.js";

const HEADER =
  " Written by `skillcell adopt --mcp`. Each `pin` covers a tool's name, description and schemas.\n The server gets only the `permissions` here, so add what its tools need.";

/** For a server that lists no tools before a login. `skillcell login` then pins them in the home folder. */
export function manifestBeforeLogin(name: string, keys: ServerKeys): ReturnType<typeof mcpManifest> {
  const description = `The tools of the MCP server ${name}.`;
  const manifest = { name, version: "0.1.0", description, ...keys, mcp: { ...keys.mcp, tools: "all" } };
  return { text: new Document(manifest).toString({ lineWidth: 0 }), actions: [], skipped: [] };
}

/** Writes one action for each tool. A tool with an invalid schema is left out, and listed in `skipped`. */
export function mcpManifest(
  name: string,
  keys: ServerKeys,
  tools: PinnedTool[],
): { text: string; actions: string[]; skipped: { path: string; reason: string }[] } {
  const actions = new Map<string, object>();
  const skipped = [];
  for (const { name: tool, description, inputSchema: input, outputSchema: output, pin } of tools) {
    const problem = findSchemaProblem(input) ?? findSchemaProblem(output ?? true);
    const reason = problem?.message ?? (actions.has(asName(tool)) ? "another tool has its name" : undefined);
    if (reason) skipped.push({ path: tool, reason });
    else actions.set(asName(tool), { description, mcp: { tool, pin }, input, output });
  }
  if (actions.size === 0)
    throw new SkillcellError("not_found", "The server has no tool that can be adopted.", { details: { skipped } });
  const manifest = { name, version: "0.1.0", description: `The tools of the MCP server ${name}.`, ...keys, actions };
  const document = new Document(manifest, { aliasDuplicateObjects: false });
  document.commentBefore = HEADER;
  return { text: document.toString({ lineWidth: 0 }), actions: [...actions.keys()], skipped };
}
