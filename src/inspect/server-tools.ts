import { entryPoints, installPathOf, isMcp, type Skill } from "../contract/contract.js";
import { fromFailure } from "../contract/errors.js";
import type { PinnedTool } from "../contract/mcp.js";
import { ToolPins, toolChangesInWords } from "../policy/tool-pins.js";
import { type CallOptions, type Host, runSkill } from "../runtime/index.js";

/**
 * Starts the server of a skill with `tools: all`, and returns every tool that it has for a client with all capabilities.
 * Nothing is pinned or withheld. With `dryRun`, a command has no network and its writes are discarded.
 * A failure has what the server was refused in `details.blocked`, in words.
 */
export async function listServerTools(host: Host, reference: string, options: CallOptions): Promise<PinnedTool[]> {
  const result = await runSkill(host, reference, {}, { ...options, onlyLists: true });
  if (!result.ok) {
    const blocked = result.run?.refused?.map(({ attempt }) => attempt);
    throw fromFailure({ ...result.error, details: { ...result.error.details, ...(blocked && { blocked }) } });
  }
  return (result.output as { tools: PinnedTool[] }).tools;
}

/** The changed tools of a skill's server that wait for a person: each change in words, and a function that accepts them. */
export function withheldTools(home: string, skill: Skill): { changes: string[]; accept(): void } | undefined {
  const declared = entryPoints(skill.contract).flatMap(({ body, description, input = true, output }): PinnedTool[] =>
    isMcp(body)
      ? [{ name: body.method ?? "", description, inputSchema: input, outputSchema: output, pin: body.pin ?? "" }]
      : [],
  );
  const pins = new ToolPins(home, installPathOf(skill));
  const { tools = [], pending = [] } = (declared.length > 0 && pins.read()) || {};
  if (pending.length === 0) return undefined;
  const before = pending.flatMap(({ name }) => [...tools, ...declared].find((each) => each.name === name) ?? []);
  return { changes: toolChangesInWords(before, pending), accept: () => pins.accept(pending) };
}
