import { entryPoints, installPathOf, isMcp, type RemoteBody, type Skill } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import type { PinnedTool } from "../../contract/mcp.js";
import { shellWord } from "../../contract/shell-word.js";
import { fullPin, ToolPins } from "../../policy/tool-pins.js";

export interface Screened {
  allowed: PinnedTool[];
  /** The tools that wait for `approve`. */
  withheld: PinnedTool[];
}

/**
 * Compares the tools that a server lists with their pins, and stores what is new.
 *
 * - A tool that differs from its pin is withheld.
 * - A manifest that names its tools gets no others. Its pins cover no title or annotations.
 * - With `tools: all`, a new tool of a command is pinned as it is, because that code is locked or the user's own. A remote
 *   server can change at any time, so after its first listing a new tool is withheld too.
 */
export function screenTools(home: string, skill: Skill, listed: PinnedTool[], isFirst = false): Screened {
  const { name: own } = skill.contract;
  const bodies = entryPoints(skill.contract).flatMap(({ body }) => (isMcp(body) ? [body] : []));
  const { hasAllTools, url } = bodies[0] as RemoteBody;
  const pins = new ToolPins(home, installPathOf(skill));
  const stored = pins.read();
  const [accepted, known] = [new Set(stored?.accepted), new Set(stored?.tools.map(({ name }) => name))];
  const takesNew = url === undefined || isFirst || known.size === 0;
  const declaring = (tool: PinnedTool) => bodies.filter(({ method = own }) => method === tool.name);
  const isAllowed = (tool: PinnedTool) =>
    accepted.has(fullPin(tool)) ||
    (hasAllTools ? takesNew && !known.has(tool.name) : declaring(tool).every(({ pin = tool.pin }) => pin === tool.pin));
  const named = listed.filter((tool) => declaring(tool).length > 0);
  const offered = hasAllTools ? listed : named.map(({ title: _title, annotations: _annotations, ...tool }) => tool);
  const withheld = offered.filter((tool) => !isAllowed(tool));
  // A server could list two tools of one name, and run the one that is not pinned.
  const allowed = offered.filter(({ name }) => !withheld.some((tool) => tool.name === name));
  if (hasAllTools || withheld.length > 0) pins.note(hasAllTools ? allowed : [], withheld);
  return { allowed, withheld };
}

export function withheldError(skill: Skill, { name, pin }: PinnedTool): SkillcellError {
  const command = `skillcell approve ${shellWord(skill.contract.name)}`;
  return new SkillcellError("integrity", `The tool \`${name}\` has changed since it was approved, or is new.`, {
    hint: `A person can run \`${command}\`, which shows the change and accepts it.`,
    details: { found: pin },
  });
}
