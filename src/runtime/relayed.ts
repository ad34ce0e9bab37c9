import { CacheKind } from "../contract/caches.js";
import { type Action, type Contract, entryPoints, isMcp, type RemoteBody } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { asName } from "../contract/mcp.js";
import type { Resolution, Setup, Target } from "../resolution/resolver.js";

const TARGETS = new CacheKind<Resolution, Map<string, Target>>();
/** A client chooses the names, so only this many targets are cached. */
const MAX_TARGETS = 1000;

/** The entry points of a skill that lead to an MCP server. */
export function serverActions(contract: Contract): [Action, ...Action[]] {
  const [first, ...others] = entryPoints(contract).filter(({ body }) => isMcp(body));
  if (first) return [first, ...others];
  throw new SkillcellError("usage", `\`${contract.name}\` is not an MCP server.`, {
    hint: "`skillcell mcp`, with no name, serves every other kind of skill.",
  });
}

function makeTarget(contract: Contract, name: string, tool: string | undefined): Target {
  const actions = serverActions(contract);
  const [first] = actions;
  // The answer is the server's whole result, so no output schema or cache of the action applies.
  const raw = { output: undefined, cacheMs: undefined };
  if (tool === undefined)
    return { name: `${contract.name}:${name}`, action: { ...first, ...raw, input: undefined, confirm: false } };
  if ((first.body as RemoteBody).hasAllTools)
    return { name: `${contract.name}:${asName(tool)}`, action: { ...first, ...raw, input: undefined } };
  const action = actions.find(({ body }) => ((body as RemoteBody).method ?? contract.name) === tool);
  if (action) return { name: `${contract.name}:${action.name ?? asName(tool)}`, action: { ...action, ...raw } };
  throw new SkillcellError("not_found", `The manifest of \`${contract.name}\` has no tool \`${tool.slice(0, 100)}\`.`);
}

/** The entry point under which a client's request to a skill's MCP server is authorized and recorded. */
export function relayedTarget(
  { caches }: Setup,
  resolution: Resolution,
  { name, tool }: { name: string; tool?: string },
): Target {
  const targets = caches.remember(TARGETS, resolution, () => new Map());
  const key = tool === undefined ? `${name} ` : `:${tool}`;
  const target = targets.get(key) ?? makeTarget(resolution.skill.contract, name, tool);
  if (targets.size < MAX_TARGETS) targets.set(key, target);
  return target;
}
